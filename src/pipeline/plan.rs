//! Decides, from a pipeline's state and its shaders' interfaces, which stages it has and what each does.

use super::cover::Cover;
use super::fragment::FragmentStage;
use super::interpolate::{Interpolate, Row};
use super::output::Output;
use super::state::{
    Blend, BlendEquation, BlendOperand, ColorTarget, Compare, DepthStencilState, PolygonMode, RenderState, Topology,
};
use super::vertex::{Captured, Stream, VertexLayout, VertexStage};
use crate::shader::{BuiltIn, Interface, Interpolation, Sampling, Varying};

pub struct Plan {
    pub vertex: VertexStage,
    pub cover: Cover,
    /// `None` where running the fragment shader would change nothing.
    pub shading: Option<Shading>,
}

pub struct Shading {
    pub interpolate: Interpolate,
    pub fragment: FragmentStage,
    pub output: Output,
    /// A bit for each target whose old contents never show through.
    pub replaces: u32,
    /// Whether a fragment that will be overwritten may be skipped.
    pub hideable: bool,
    /// Whether lanes may hold pixels rather than quads.
    pub splits: bool,
}

impl Plan {
    pub fn new(state: &RenderState, vertex: &Interface, fragment: Option<&Interface>) -> Self {
        let test = state
            .depth_stencil
            .filter(|test| test.depth_compare != Compare::Always || test.depth_write || test.stencil.is_some());
        let samples = state.multisample.samples;
        let mut cover =
            Cover { samples, sample_mask: state.multisample.mask & ((1 << samples) - 1), test, lists: false };
        let shading = fragment.and_then(|fragment| Shading::new(state, fragment, &mut cover));

        let inputs = fragment.filter(|_| shading.is_some()).map_or(&[][..], |fragment| &fragment.inputs);
        let source = |input: &Varying| {
            let is_source = |output: &Varying| (output.location, output.component) == (input.location, input.component);
            Some((vertex.outputs.iter().position(is_source)?, input.interpolation))
        };
        let captures = Captured::all(vertex);
        let layout = VertexLayout {
            captured: captures.len() as u32,
            varyings: shading.as_ref().map_or(0, |shading| shading.interpolate.varyings.len() as u32),
            clip_distances: vertex.clip_distances,
            cull_distances: vertex.cull_distances,
            point_size: draws_points(state) && vertex.writes(BuiltIn::PointSize),
        };
        let is_read = |location| vertex.inputs.iter().any(|input| input.location == location);
        let attributes: Vec<_> =
            state.attributes.iter().copied().filter(|attribute| is_read(attribute.location)).collect();
        let vertex = VertexStage {
            streams: Stream::all(&attributes),
            attributes,
            layout,
            varyings: inputs.iter().map(source).collect(),
            captures,
            unclipped_depth: state.primitive.unclipped_depth,
        };
        Plan { vertex, cover, shading }
    }
}

fn draws_points(state: &RenderState) -> bool {
    state.primitive.topology == Topology::Points || state.primitive.polygon_mode == PolygonMode::Point
}

/// The part of a test that may also run before the shader: it writes nothing, and fails only what would fail later.
fn preliminary(test: DepthStencilState) -> Option<DepthStencilState> {
    let may_pass_later = test.depth_write && test.depth_compare == Compare::NotEqual;
    (!test.writes_stencil() && !may_pass_later).then_some(DepthStencilState { depth_write: false, ..test })
}

impl Shading {
    /// Moves from `cover` what has to wait for the shader.
    fn new(state: &RenderState, shader: &Interface, cover: &mut Cover) -> Option<Self> {
        const REPLACE: Blend = Blend { color: BlendEquation::REPLACE, alpha: BlendEquation::REPLACE };
        let mut targets = state.targets;
        for (location, slot) in (0..).zip(&mut targets) {
            let is_written = |target: &ColorTarget| {
                target.write_mask[..target.format.channels()].contains(&true)
                    && shader.outputs.iter().any(|output| output.location == location)
            };
            let blend = |target: ColorTarget| {
                target.blend.filter(|blend| *blend != REPLACE && target.format.capabilities().blended)
            };
            *slot = slot.filter(is_written).map(|target| ColorTarget { blend: blend(target), ..target });
        }
        let written = || (0u32..).zip(targets).filter_map(|(index, target)| Some((index, target?)));
        let second_source =
            written().any(|(_, target)| target.blend.is_some_and(|blend| blend.reads(BlendOperand::SecondSource)));
        let second_source = written().take(second_source.into()).map(|(_, target)| (Row::SECOND_SOURCE, target));
        let fragment = FragmentStage {
            multisample: state.multisample,
            colors: written().chain(second_source).map(|(index, target)| (index, target.format)).collect(),
            point_coord: draws_points(state) && shader.reads(BuiltIn::PointCoord),
        };

        let samples = cover.samples;
        let shader_depth = shader.writes(BuiltIn::FragDepth) && !shader.early_fragment_tests;
        let narrows = fragment.narrows_coverage(shader);
        if fragment.colors.is_empty() && !shader_depth && !narrows && !shader.side_effects {
            return None;
        }
        // What the shader sees of coverage must not depend on what is tested or hidden first.
        let sees_coverage = samples > 1
            && (shader.reads(BuiltIn::SampleMask)
                || shader.chooses_places
                || shader.inputs.iter().any(|input| input.sampling == Sampling::Centroid));
        let shades_all = shader_depth || shader.side_effects || sees_coverage;
        let late = !shader.early_fragment_tests && (shades_all || narrows);
        let output = Output { samples, late, test: cover.test.filter(|_| late), shader_depth, targets };
        cover.lists = true;
        if late {
            cover.test = cover.test.filter(|_| !shades_all).and_then(preliminary);
        }

        let mut rows: Vec<_> =
            (0..4).filter(|&component| shader.frag_coord[component as usize]).map(Row::FragCoord).collect();
        if shader.reads(BuiltIn::FrontFacing) || output.test.is_some_and(|test| test.stencil.is_some()) {
            rows.push(Row::Back);
        }
        if output.test.is_some() && !shader_depth {
            rows.extend((0..samples).map(Row::Depth));
        }
        let mut varyings: Vec<_> = shader.inputs.iter().map(|input| (input.interpolation, input.sampling)).collect();
        if fragment.point_coord {
            varyings.extend([(Interpolation::Linear, Sampling::Center); 2]);
        }
        if state.multisample.sample_shading {
            varyings.iter_mut().for_each(|(_, sampling)| *sampling = Sampling::Sample);
        }
        let per_sample = samples > 1 && (shader.per_sample || state.multisample.sample_shading);

        let replaces = written().filter(|(_, target)| !late && !narrows && !target.combines() && target.writes_all());
        Some(Shading {
            replaces: replaces.map(|(index, _)| 1 << index).sum(),
            hideable: !late && !shader.side_effects && !sees_coverage,
            splits: !shader.derivatives && !shader.chooses_places && !output.reads_tile() && !late,
            interpolate: Interpolate { samples, per_sample, varyings, rows },
            fragment,
            output,
        })
    }
}
