//! Reads of a large multisampled image that need not touch it: a tile that holds only one value has that noted.

use super::image::Image;
use crate::ir::{Bool, U32};
use crate::pipeline::tile::TILE;
use crate::shader::Texel;

/// The note of a tile whose texels may differ. Any other note is the texel that all its samples hold.
pub const NOT_BLANK: u64 = u64::MAX;

/// The notes of one slice, row by row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BlankNotes {
    pub first: *const u64,
    pub columns: u32,
}

impl<'f> Image<'f> {
    /// Whether all lanes read one blank tile, and its texel's words if so. Only lanes that are `inside` the image count.
    pub fn read_blank(&self, texel: Texel<'f>, inside: Bool<'f>) -> Option<(Bool<'f>, Vec<U32<'f>>)> {
        if !self.key.notes_blanks {
            return None;
        }
        let [x, y] = [0, 1].map(|axis| inside.select(texel.coordinates[axis].unsigned(), 0));
        let [first_x, first_y] = [x, y].map(|at| at.in_lane(0));
        let (notes, columns) = self.blank_notes();
        let tile = (first_y >> TILE.ilog2()) * columns + (first_x >> TILE.ilog2());
        let note = notes.load::<i64>(tile * size_of::<u64>() as u32);
        let is_elsewhere = ((x ^ first_x) | (y ^ first_y)).ge(TILE).in_any_lane();
        let words = [note, note >> 32].map(|word| word.narrow().unsigned());
        Some((note.ne(NOT_BLANK as i64) & !is_elsewhere, words[..self.format.words()].to_vec()))
    }
}
