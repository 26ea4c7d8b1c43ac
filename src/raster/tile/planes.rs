//! The planes of a tile's attachments, in a worker's memory.

use std::slice;

use super::point::AttachmentPoint;
use super::rows::TEXEL_BYTES;
use crate::limits;
use crate::pipeline::tile::{PLANE_BYTES, QUAD_BYTES, QUAD_ROW_BYTES, TILE, TileContext};
use crate::raster::Rect;

/// A tile has room for the largest attachment at each point, so no pipeline can reach outside it. What is not used is
/// never touched, and so costs nothing.
const ATTACHMENT_BYTES: usize = limits::SAMPLES as usize * (TEXEL_BYTES / 4) * PLANE_BYTES as usize + 1024;
/// The attachments are followed by rows for a tile that the area cuts.
const STAGING: usize = (AttachmentPoint::Stencil.index() + 1) * ATTACHMENT_BYTES;
pub const PLANES_BYTES: usize = STAGING + (TILE * TILE) as usize * TEXEL_BYTES;

/// A tile in a worker's memory.
pub struct Tile {
    memory: *mut u8,
    /// The pixels that are loaded and stored. Where tiles are only cleared, they may go on through further ones.
    pub area: Rect,
    pub layer: u32,
}

impl Tile {
    /// # Safety
    ///
    /// `memory` has [`PLANES_BYTES`] for the tile alone, and the `area` lies within the pass's and is no other
    /// thread's.
    pub unsafe fn new(memory: *mut u8, area: Rect, layer: u32) -> Self {
        Self { memory, area, layer }
    }

    pub fn origin(&self) -> [u32; 2] {
        [self.area.x, self.area.y].map(|at| at / TILE * TILE)
    }

    pub fn planes(&self, point: AttachmentPoint) -> *mut u8 {
        self.memory.wrapping_add(point.index() * ATTACHMENT_BYTES)
    }

    pub fn context(&self, records: *const u8, batch: *mut u8) -> TileContext {
        TileContext {
            records,
            origin: self.origin(),
            batch,
            colors: std::array::from_fn(|target| self.planes(AttachmentPoint::Color(target))),
            depth: self.planes(AttachmentPoint::Depth),
            stencil: self.planes(AttachmentPoint::Stencil),
        }
    }

    /// Rows for a whole tile of any format.
    pub fn staging(&self) -> *mut u8 {
        self.memory.wrapping_add(STAGING)
    }

    /// The x, y and layer of its first pixel.
    pub fn place(&self) -> [u32; 3] {
        let [x, y] = self.origin();
        [x, y, self.layer]
    }

    /// The texel that the area's first samples all hold, if they agree and it has no more than eight `bytes`.
    pub fn only_texel(&self, point: AttachmentPoint, bytes: u32, samples: u32) -> Option<u64> {
        let words = (bytes <= 8).then_some(bytes.div_ceil(4))?;
        let ([x, y], Rect { x: left, y: top, width, height }) = (self.origin(), self.area);
        let quads = |first: u32, count: u32| first / 2..(first + count).div_ceil(2);
        let (columns, rows) = (quads(left - x, width), quads(top - y, height));
        let row = |plane: u32, row: u32| {
            let offset = plane * PLANE_BYTES + row * QUAD_ROW_BYTES + columns.start * QUAD_BYTES;
            // SAFETY: the planes are this tile's, and have room for the most samples of the largest texel.
            unsafe { slice::from_raw_parts(self.planes(point).add(offset as usize).cast::<u32>(), 4 * columns.len()) }
        };
        let first_row = |plane: u32| row(plane % words, rows.start);
        let is_uniform = |row: &[u32]| row[1..] == row[..row.len() - 1];
        let planes_agree = |at: u32| (0..samples * words).all(|plane| row(plane, at) == first_row(plane));
        // What is drawn mostly reaches the first row or the last.
        let agrees = (0..words).all(|word| is_uniform(first_row(word))) && rows.clone().rev().all(planes_agree);
        agrees.then(|| (0..words).map(|word| u64::from(first_row(word)[0]) << (32 * word)).sum())
    }
}
