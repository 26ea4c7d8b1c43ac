//! Which tiles of a large attachment hold nothing but one value. They need no load, no store or clear of that value, and a
//! shader that reads their samples need not touch them.
//!
//! Most of a shadow map or a plot is background, frame after frame.

use std::sync::Arc;
use std::sync::atomic::{
    AtomicBool, AtomicU64,
    Ordering::{Relaxed, SeqCst},
};

use super::TextureShape;
use crate::format::Aspect;
use crate::pipeline::texture::{BlankNotes, NOT_BLANK};
use crate::pipeline::tile::TILE;

/// For each tile of each slice and aspect of a texture's first level, the texel that all its samples hold.
#[derive(Debug)]
pub struct BlankTiles {
    texels: Box<[AtomicU64]>,
    /// The columns, rows and slices of one aspect.
    size: [usize; 3],
    is_trusted: AtomicBool,
}

/// Those of one aspect, from a slice on.
#[derive(Clone, Debug)]
pub struct BlankSlices {
    tiles: Arc<BlankTiles>,
    first: usize,
}

impl BlankTiles {
    pub(super) fn new(shape: &TextureShape) -> Self {
        let [width, height, depth] = shape.size;
        let size = [width.div_ceil(TILE), height.div_ceil(TILE), depth * shape.layers].map(|count| count as usize);
        let count = size.iter().product::<usize>() * shape.format.aspects().len();
        Self { texels: (0..count).map(|_| NOT_BLANK.into()).collect(), size, is_trusted: true.into() }
    }

    pub(super) fn forget_all(&self) {
        self.texels.iter().for_each(|texel| texel.store(NOT_BLANK, Relaxed));
    }

    pub(super) fn distrust(&self) {
        self.is_trusted.store(false, SeqCst);
        self.texels.iter().for_each(|texel| texel.store(NOT_BLANK, SeqCst));
    }

    pub(super) fn slices(self: &Arc<Self>, shape: &TextureShape, aspect: Aspect, first: u32) -> BlankSlices {
        let plane = shape.format.aspects().iter().take_while(|&&other| other != aspect).count();
        BlankSlices { tiles: self.clone(), first: plane * self.size[2] + first as usize }
    }
}

/// A tile is named by the x, y and layer of any of its pixels. A texel is its bytes as a little-endian number.
impl BlankSlices {
    fn tile(&self, [x, y, layer]: [u32; 3]) -> &AtomicU64 {
        let [columns, rows, _] = self.tiles.size;
        let row = (self.first + layer as usize) * rows + (y / TILE) as usize;
        &self.tiles.texels[row * columns + (x / TILE) as usize]
    }

    /// Once they are not, no tile is noted as blank.
    pub fn are_trusted(&self) -> bool {
        self.tiles.is_trusted.load(Relaxed)
    }

    /// Nothing unless the tile is known to be blank.
    pub fn texel(&self, tile: [u32; 3]) -> Option<u64> {
        Some(self.tile(tile).load(Relaxed)).filter(|&note| note != NOT_BLANK)
    }

    pub fn holds(&self, tile: [u32; 3], texel: Option<u64>) -> bool {
        texel.is_some() && self.texel(tile) == texel
    }

    /// Due with any write: with the texel if it fills all of the tile.
    pub fn note(&self, tile: [u32; 3], texel: Option<u64>) {
        let note = self.tile(tile);
        if let Some(texel) = texel {
            note.store(texel, SeqCst);
            // Afterwards, since the program's thread may end the trust at any moment.
            if self.tiles.is_trusted.load(SeqCst) {
                return;
            }
        }
        note.store(NOT_BLANK, Relaxed);
    }

    /// Those of the first slice, for shaders. They live as long as the texture.
    pub(super) fn notes(&self) -> BlankNotes {
        BlankNotes { first: self.tile([0; 3]).as_ptr(), columns: self.tiles.size[0] as u32 }
    }
}
