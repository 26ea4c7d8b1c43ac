//! Builds the passes of glslViewer's pyramids and floods, and has the shaders for those that bring no algorithm.

use std::sync::Arc;

use crate::scene::cascade::{Cascade, Step};
use crate::scene::dialect::{FLOOD_INPUTS, PYRAMID_INPUTS};
use crate::scene::plan::{Filter, Input, Pass, Sampling, Source, Target};
use crate::scene::program::Program;
use crate::scene::size::Size;

/// The macro with which a shader gives its own steps, and the shader that is used otherwise.
pub fn algorithm(cascade: Cascade) -> (&'static str, &'static str) {
    match cascade {
        Cascade::Pyramid(_) => ("PYRAMID_ALGORITHM", include_str!("cascade/fill.frag")),
        Cascade::Flood(_) => ("FLOOD_ALGORITHM", include_str!("cascade/nearest.frag")),
    }
}

pub fn sampling(step: Step) -> Sampling {
    match step {
        Step::Down(_) | Step::Up(_) => Sampling::clamped(Filter::Nearest),
        Step::Seed | Step::Jump(_) => Sampling::repeating(Filter::Linear),
    }
}

/// The passes after the seed, which has this size.
pub fn passes(cascade: Cascade, size: &Size, algorithm: Arc<Program>) -> impl Iterator<Item = Pass> {
    let samplers = if matches!(cascade, Cascade::Pyramid(_)) { &PYRAMID_INPUTS[..] } else { &FLOOD_INPUTS };
    let input = move |read| Input { source: Source::Pass(Target::Cascade(cascade, read)), sampling: sampling(read) };
    cascade.steps().into_iter().map(move |(step, reads)| {
        let mut pass = Pass::of(Target::Cascade(cascade, step), algorithm.clone());
        let draw = &mut pass.draws[0];
        // On the way down, a sampler that the step has no use for must still have a picture.
        draw.inputs.extend(samplers.iter().zip(reads.iter().cycle()).map(|(&name, &read)| (name.into(), input(read))));
        draw.set("u_pyramidUpscaling", [matches!(step, Step::Up(_))]);
        Pass { size: Size::Halved(size.clone().into(), step.level()), ..pass }
    })
}
