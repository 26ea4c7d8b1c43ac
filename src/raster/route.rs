//! The way of a draw's fragments through a tile: its fixed stages, and the shortcuts that it may take.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::draw_state::Counters;
use super::pipeline::{PackedStages, Packings, RenderPipeline};
use crate::pipeline::cover::CoverArgs;
use crate::pipeline::shading::Shading;
use crate::runtime::{Compiled, Runtime};

pub struct Route<'a> {
    pub cover: &'a Compiled<CoverArgs>,
    /// Nothing if the draw shades no fragments.
    pub for_quads: Option<&'a PackedStages>,
    pub for_pixels: Option<&'a PackedStages>,
    /// Whether it overwrites all colours of the samples that pass.
    pub is_opaque: bool,
    /// Whether its fragments may be skipped where an opaque draw overwrites them.
    pub is_hideable: bool,
    /// If it takes the fragments to be solid: whether one has turned out not to be.
    pub is_refuted: Option<&'a AtomicBool>,
}

/// The route that is always right, and one that is quicker while fragments are solid.
pub struct Routes<'a> {
    pub sure: Route<'a>,
    solid: Option<Box<Route<'a>>>,
}

impl<'a> Routes<'a> {
    /// `color_targets` has a bit for each colour attachment. A draw that `is_large` pays for compiling further stages.
    pub fn new(
        runtime: &Runtime,
        pipeline: &'a RenderPipeline,
        counters: Counters,
        color_targets: u32,
        is_large: bool,
    ) -> Self {
        let has_shortcuts = !runtime.settings.no_shortcuts;
        let route = |cover, stages: Option<(&Shading, &'a Packings)>| {
            let quick = stages.filter(|_| has_shortcuts);
            let opaque = quick.filter(|(shading, _)| shading.replaces == color_targets);
            // A query counts the fragments that pass the early tests.
            let is_hideable = quick.is_some_and(|(shading, _)| shading.hideable) && counters.statistics.is_none();
            let splitting = opaque.filter(|(shading, _)| shading.splits && is_hideable && is_large);
            Route {
                cover,
                for_quads: stages.map(|(_, packings)| &packings.for_quads),
                for_pixels: splitting.map(|(shading, packings)| packings.for_pixels(runtime, shading)),
                is_opaque: opaque.is_some(),
                is_hideable,
                is_refuted: None,
            }
        };
        let stages = pipeline.plan.shading.as_ref().zip(pipeline.fragment.as_ref().map(|stages| &stages.packings));
        let solid = if has_shortcuts && is_large { pipeline.solid_stages(runtime) } else { None };
        Self {
            sure: route(pipeline.cover(runtime, counters.samples.is_some()), stages),
            solid: solid.map(|solid| {
                let route = route(&solid.cover, Some((&solid.shading, &solid.packings)));
                Box::new(Route { is_refuted: Some(&solid.is_refuted), ..route })
            }),
        }
    }

    /// For a tile that may be drawn again, should a fragment not be solid.
    pub fn quickest(&self) -> &Route<'a> {
        let holds = |route: &&Route| route.is_refuted.is_none_or(|is_refuted| !is_refuted.load(Relaxed));
        self.solid.as_deref().filter(holds).unwrap_or(&self.sure)
    }
}
