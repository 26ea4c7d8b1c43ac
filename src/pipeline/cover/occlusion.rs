//! Passes over the blocks in which a triangle lies behind all that the tile holds, with no look at its edges.
//!
//! Every step from a pixel's place to its stored depth is monotonic, rounding included. So within a band, a triangle's plane
//! is nearest in one of the corner blocks, and a block that passes none of those depths passes none of its own. No coarse
//! copy of the depths is kept: the search ends at the first block that may show, so what is in view pays for one.

use super::block::{BAND, Block, LANES, pixel_offsets};
use super::{Cover, Walk};
use crate::ir::{F32, I64, U32, Var};
use crate::pipeline::args::read;
use crate::pipeline::depth_stencil::{Samples, depth_at};
use crate::pipeline::edges::TileTriangle;
use crate::pipeline::samples::SamplePattern;
use crate::pipeline::setup::Record;
use crate::pipeline::state::{Compare, DepthStencilState};

impl Cover {
    /// A test that writes nothing and passes whatever the real one does, and the sign of a step towards the viewer.
    fn occlusion_test(&self) -> Option<(DepthStencilState, f32)> {
        // A shadow map's blocks are drawn as quickly as they are searched.
        let test = self.test.filter(|test| self.skips_occluded && !self.is_final() && !test.writes_stencil())?;
        let nearer = match test.depth_compare {
            Compare::Less | Compare::LessEqual => -1.0,
            Compare::Greater | Compare::GreaterEqual => 1.0,
            _ => return None,
        };
        Some((DepthStencilState { depth_write: false, bounds: false, stencil: None, ..test }, nearer))
    }
}

impl<'f> Walk<'_, 'f> {
    /// Takes blocks out of those that are `touched` in a band, up to the first that may show.
    pub(super) fn skip_occluded(&self, triangle: &TileTriangle<'f>, band: U32<'f>, touched: Var<'f, I64<'f>>) {
        let Some((test, nearer)) = self.cover.occlusion_test() else { return };
        let f = band.builder();
        let depth = self.nearest_depths(triangle, band, nearer);
        f.repeat(|done| {
            let left = touched.get();
            f.exit_if(left.eq(0), done);
            let offset = pixel_offsets(Block { band, index: left.trailing_zeros() }.offset(triangle));
            let passes =
                |sample| test.test(self.tile, self.draw, Samples::new(sample, offset, f.constant(true), depth));
            let may_show = (0..self.cover.samples.count()).map(passes).reduce(|a, b| a | b);
            f.exit_if(may_show.expect("there are samples").in_any_lane(), done);
            touched.set(left & (left - 1));
        });
    }

    /// For each lane, a depth that is at least as near as any sample of its pixel in any block of the band.
    fn nearest_depths(&self, triangle: &TileTriangle<'f>, band: U32<'f>, nearer: f32) -> F32<'f> {
        let record = self.record(triangle.record);
        let plane @ [_, along_x, along_y] = read!(record, Record.depth);
        let nearest = |slope: F32<'f>, blocks: U32<'f>| (slope * nearer).gt(0.0).select(blocks - 1, 0);
        let row = nearest(along_y, (triangle.rows - band).min(BAND));
        let corner = Block { band, index: row * LANES + nearest(along_x, triangle.columns.count_ones()) };
        let at_centres =
            depth_at(plane, corner.centres_from(triangle, read!(record, Record.origin)), SamplePattern::CENTRE);
        let reach = nearer * self.cover.samples.reach();
        if reach == 0.0 { at_centres } else { at_centres + along_x.abs().mul_add(reach, along_y.abs() * reach) }
    }
}
