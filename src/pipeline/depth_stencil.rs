//! The depth and stencil tests, on a tile's planes. They run before the shader where they can, and otherwise after.

use super::args::read;
use super::constants::DrawConstants;
use super::samples::{SampleLocation, SamplePattern, in_pixels};
use super::state::{Compare, DepthStencilState, Faces, StencilFace, StencilOp};
use super::tile::{PLANE_BYTES, TileContext};
use crate::format::{Aspect, Format};
use crate::ir::{Bool, F32, I32, Memory, U32};

/// The depth of a sample, from its triangle's plane and its pixel's centre as seen from the plane's origin. Both tests
/// and the shader get the same bits from here.
pub fn depth_at<'f>(plane: [F32<'f>; 3], [x, y]: [F32<'f>; 2], sample: SampleLocation) -> F32<'f> {
    let [start, along_x, along_y] = plane;
    let centre = x.mul_add(along_x, y.mul_add(along_y, start));
    let [right, down] = sample.map(in_pixels);
    if sample == SamplePattern::CENTRE { centre } else { centre + along_x.mul_add(right, along_y * down) }
}

/// Depths are compared as their bits, so no negative zero may be stored.
pub fn ordered_depth(depth: f32) -> f32 {
    depth + 0.0
}

/// What a plane holds for a depth. Depths are not negative, so these bits are in order.
fn encode_depth(format: Format, depth: F32<'_>) -> I32<'_> {
    format.encode([depth.word(); 4])[0].signed()
}

/// One sample of a vector of pixels.
#[derive(Clone, Copy)]
pub struct Samples<'f> {
    pub sample: u32,
    /// In a plane.
    pub offset: U32<'f>,
    /// Whether no two lanes have one offset.
    pub is_distinct: bool,
    /// Whether nothing asks which of them have passed, as in a shadow map. They must then be distinct.
    pub is_final: bool,
    pub covered: Bool<'f>,
    pub depth: F32<'f>,
    pub front: Bool<'f>,
    /// The shader's, in place of the draw's.
    pub stencil_reference: Option<U32<'f>>,
}

impl<'f> Samples<'f> {
    /// They face the front, have the draw's stencil reference, and may share offsets.
    pub fn new(sample: u32, offset: U32<'f>, covered: Bool<'f>, depth: F32<'f>) -> Self {
        let front = offset.builder().constant(true);
        Self { sample, offset, is_distinct: false, is_final: false, covered, depth, front, stencil_reference: None }
    }

    fn update(self, plane: Memory<'f>, changes: Bool<'f>, new: U32<'f>, old: U32<'f>) {
        if self.is_distinct {
            // A whole store needs no branch, and the next block can load from it at once.
            plane.store(self.offset, changes.select(new, old));
        } else {
            plane.builder().when(changes, || plane.store(self.offset, new));
        }
    }
}

impl DepthStencilState {
    pub fn writes_stencil(&self) -> bool {
        let writes = |face: StencilFace| [face.fail, face.depth_fail, face.pass] != [StencilOp::Keep; 3];
        self.stencil.is_some_and(|Faces { front, back }| writes(front) || writes(back))
    }

    pub fn uses_depth(&self) -> bool {
        self.depth_compare != Compare::Always || self.depth_write || self.bounds
    }

    /// Updates the planes of a [`TileContext`] under some [`DrawConstants`], and gives the lanes that pass.
    pub(super) fn test<'f>(&self, tile: Memory<'f>, draw: Memory<'f>, mut samples: Samples<'f>) -> Bool<'f> {
        let Some(format) = self.format.plane(Aspect::Depth).filter(|_| self.uses_depth()) else {
            return self.test_stencil(tile, draw, samples, tile.builder().constant(true));
        };
        let plane = read!(tile, TileContext.depth).at(samples.sample * PLANE_BYTES);
        // Within the format's own range, so that encoding need not clamp again.
        let held = |bound: F32<'f>| format.normalized_range().map_or(bound, |(low, high)| bound.clamp(low, high));
        let [least, greatest] = read!(draw, DrawConstants.depth_range).map(held);
        let new = encode_depth(format, samples.depth.clamp(least, greatest));
        let old = plane.load::<i32>(samples.offset);
        if self.bounds {
            let [least, greatest] = read!(draw, DrawConstants.depth_bounds).map(|bound| encode_depth(format, bound));
            samples.covered = samples.covered & old.ge(least) & old.le(greatest);
        }
        let passes = self.test_stencil(tile, draw, samples, self.depth_compare.test(new, old));
        let only_keeps_nearest = samples.is_final && self.stencil.is_none();
        match self.depth_compare {
            _ if !self.depth_write => {}
            Compare::Less | Compare::LessEqual if only_keeps_nearest => {
                plane.store(samples.offset, samples.covered.select(new, i32::MAX).min(old));
            }
            Compare::Greater | Compare::GreaterEqual if only_keeps_nearest => {
                plane.store(samples.offset, samples.covered.select(new, i32::MIN).max(old));
            }
            _ => samples.update(plane, passes, new.unsigned(), old.unsigned()),
        }
        passes
    }

    /// Gives the lanes that pass both tests, if those that are `near` pass the depth test.
    fn test_stencil<'f>(&self, tile: Memory<'f>, draw: Memory<'f>, samples: Samples<'f>, near: Bool<'f>) -> Bool<'f> {
        let passes = samples.covered & near;
        let Some(faces) = self.stencil else { return passes };
        let plane = read!(tile, TileContext.stencil).at(samples.sample * PLANE_BYTES);
        let stored = plane.load(samples.offset);
        let [for_front, for_back] = read!(draw, DrawConstants.stencil);
        let [reference, read_mask, write_mask] = samples.front.pick(for_front, for_back);
        let numbers = [samples.stencil_reference.unwrap_or(reference), read_mask, write_mask];
        let [of_front, of_back] = [faces.front, faces.back].map(|face| face.apply(stored, numbers, near));
        let (matches, changed) = samples.front.pick(of_front, of_back);
        if self.writes_stencil() {
            samples.update(plane, samples.covered, changed, stored);
        }
        passes & matches
    }
}

impl StencilFace {
    /// Whether the test passes, and the new stencil value.
    fn apply<'f>(self, stored: U32<'f>, [reference, read, write]: [U32<'f>; 3], near: Bool<'f>) -> (Bool<'f>, U32<'f>) {
        let matches = self.compare.test((reference & read).signed(), (stored & read).signed());
        let [fail, depth_fail, pass] = [self.fail, self.depth_fail, self.pass].map(|op| match op {
            StencilOp::Keep => stored,
            StencilOp::Zero => stored.builder().constant(0),
            StencilOp::Replace => reference,
            StencilOp::IncrementClamp => (stored + 1).min(255),
            StencilOp::DecrementClamp => stored.max(1) - 1,
            StencilOp::Invert => !stored,
            StencilOp::IncrementWrap => stored + 1,
            StencilOp::DecrementWrap => stored - 1,
        });
        (matches, stored ^ ((stored ^ matches.select(near.select(pass, depth_fail), fail)) & write))
    }
}
