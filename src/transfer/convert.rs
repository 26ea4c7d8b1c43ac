//! Clears, blits and resolves, which run a generated routine on each row of their target.

use std::sync::Arc;

use super::copy::Blocks;
use super::{TextureRegion, spread};
use crate::Error;
use crate::pipeline::texture::convert::{Conversion, RowArgs, Source};
use crate::pipeline::texture::{Filter, ViewDimension};
use crate::resource::{Sampler, SamplerState, TextureView, ViewRange};
use crate::runtime::Runtime;

/// What a conversion reads.
pub(super) enum Input<'a> {
    Constant([u32; 4]),
    Filtered { region: &'a TextureRegion, mirrored: [bool; 3], filter: Filter },
    Samples(&'a TextureRegion),
}

fn view_of(region: &TextureRegion) -> Arc<TextureView> {
    let shape = region.texture.shape();
    let dimension = if shape.size[2] > 1 { ViewDimension::D3 } else { ViewDimension::D2Array };
    let levels = region.level..region.level.saturating_add(1);
    TextureView::new(
        &region.texture,
        &ViewRange { aspect: region.aspect, levels, ..ViewRange::whole(shape, dimension) },
    )
}

pub(super) fn convert(runtime: &Runtime, input: Input, target: &TextureRegion) -> Result<(), Error> {
    let Some(blocks) = Blocks::of(target) else { return Ok(()) };
    if blocks.format().decoded().is_some() {
        return Err(Error::Unsupported(format!("cannot write texels of {:?}", blocks.format())));
    }
    let (region, mirrored, filter, constant) = match input {
        Input::Constant(value) => (target, [false; 3], Filter::Nearest, value),
        Input::Filtered { region, mirrored, filter } => (region, mirrored, filter, [0; 4]),
        Input::Samples(region) => (region, [false; 3], Filter::Nearest, [0; 4]),
    };
    target.texture.forget_blank_tiles();
    let view = view_of(region);
    let state = SamplerState { magnify: filter, minify: filter, unnormalized: true, ..SamplerState::default() };
    let sampler = Sampler::new(&state);
    let source = match input {
        Input::Constant(_) => Source::Constant,
        Input::Filtered { .. } => Source::Filtered(view.key(), sampler.key()),
        Input::Samples(_) => Source::Samples(view.key(), view.samples()),
    };
    let routine = runtime.compiler.fixed(Conversion { source, target: blocks.format() });

    let step =
        |axis: usize| region.size[axis] as f32 / target.size[axis] as f32 * if mirrored[axis] { -1.0 } else { 1.0 };
    let centre = |axis: usize, index: usize| {
        let start = region.origin[axis] as f32 + if mirrored[axis] { region.size[axis] as f32 } else { 0.0 };
        start + (index as f32 + 0.5) * step(axis)
    };
    let rows = blocks.rows();
    let [bytes, height, slices] = blocks.extent();
    let samples = target.texture.shape().samples as usize;
    spread(runtime, height * slices, bytes * 4, |at, worker| {
        let y = at % height;
        let slice = at / height;
        let Some(target) = rows.row(y, slice, bytes) else { return Ok(()) };
        let image = view.descriptor();
        let sampler = sampler.descriptor();
        let start = [centre(0, 0), centre(1, y), centre(2, slice / samples)];
        let args = RowArgs { target, width: blocks.count[0], constant, image, sampler, start, step: step(0) };
        // SAFETY: the row lies within its texture, and the descriptors are those of the routine's keys.
        unsafe { routine.call(&args, &mut worker.scratch) }
    })
}
