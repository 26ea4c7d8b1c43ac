//! The depth and stencil tests, on a tile's planes. They run before the shader where they can, and otherwise after.

use super::args::read;
use super::constants::DrawConstants;
use super::pack::TileArgs;
use super::state::{Compare, DepthStencilState, Faces, StencilFace, StencilOp};
use super::tile::PLANE_BYTES;
use crate::format::Aspect;
use crate::ir::{Bool, F32, Memory, U32};

/// The depth of a sample, from its triangle's plane and its pixel's centre as seen from the plane's origin. Both tests
/// and the shader get the same bits from here.
pub fn depth_at<'f>([start, along_x, along_y]: [F32<'f>; 3], [x, y]: [F32<'f>; 2], sample: [i32; 2]) -> F32<'f> {
    let centre = x.mul_add(along_x, y.mul_add(along_y, start));
    let [right, down] = sample.map(|sixteenths| sixteenths as f32 / 16.0);
    if sample == [0, 0] { centre } else { centre + along_x.mul_add(right, along_y * down) }
}

/// Depths are compared as their bits, so no negative zero may be stored.
pub fn ordered_depth(depth: f32) -> f32 {
    depth + 0.0
}

pub fn clamp_depth(depth: F32<'_>) -> F32<'_> {
    let [least, greatest] = read!(read!(depth.builder().args(), TileArgs.draw), DrawConstants.depth_range);
    depth.clamp(least, greatest)
}

/// One sample of a vector of pixels.
#[derive(Clone, Copy)]
pub struct Samples<'f> {
    pub sample: u32,
    /// In a plane.
    pub offset: U32<'f>,
    /// Whether no two lanes have one offset.
    pub is_distinct: bool,
    pub covered: Bool<'f>,
    pub depth: F32<'f>,
    pub front: Bool<'f>,
}

impl DepthStencilState {
    pub fn writes_stencil(&self) -> bool {
        let writes = |face: StencilFace| [face.fail, face.depth_fail, face.pass] != [StencilOp::Keep; 3];
        self.stencil.is_some_and(|Faces { front, back }| writes(front) || writes(back))
    }

    /// Updates the planes, and gives the lanes that pass.
    pub(super) fn test<'f>(&self, samples: Samples<'f>) -> Bool<'f> {
        let Samples { sample, offset, is_distinct, covered, depth, front } = samples;
        // A whole store needs no branch, and the next window can load from it at once.
        let update = |plane: Memory<'f>, changes: Bool<'f>, new: U32<'f>, old: U32<'f>| match is_distinct {
            true => plane.store(offset, changes.select(new, old)),
            false => offset.builder().when(changes, || plane.store(offset, new)),
        };
        let args = offset.builder().args();
        let [depths, stencils] =
            [read!(args, TileArgs.depth), read!(args, TileArgs.stencil)].map(|planes| planes.at(sample * PLANE_BYTES));
        // Depths are not negative, so their bits are in order.
        let new =
            self.format.plane(Aspect::Depth).map(|format| format.encode([clamp_depth(depth).word(); 4])[0].signed());
        let new = new.filter(|_| self.depth_compare != Compare::Always || self.depth_write);
        // A copy may have left anything in the spare byte of a 24-bit depth.
        let used = if self.format.channel(0).0.bits == 24 { 0xFF_FFFF } else { -1 };
        let old = new.map(|_| depths.load::<i32>(offset) & used);
        let near = new.zip(old).map_or(args.builder().constant(true), |(new, old)| self.depth_compare.test(new, old));

        let mut passes = covered & near;
        if let Some(faces) = self.stencil {
            let (stored, [for_front, for_back]) =
                (stencils.load(offset), read!(read!(args, TileArgs.draw), DrawConstants.stencil));
            let numbers = front.pick(for_front, for_back);
            let [of_front, of_back] = [faces.front, faces.back].map(|face| face.apply(stored, numbers, near));
            let (matches, changed) = front.pick(of_front, of_back);
            passes = passes & matches;
            if self.writes_stencil() {
                update(stencils, covered, changed, stored);
            }
        }
        if let Some((new, old)) = new.zip(old).filter(|_| self.depth_write) {
            update(depths, passes, new.unsigned(), old.unsigned());
        }
        passes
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
