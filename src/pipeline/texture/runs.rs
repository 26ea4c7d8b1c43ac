//! Texels that lie in runs of four, as they do when a pass reads around the pixel that it writes. A run is one load.

use super::image::Image;
use crate::ir::{Bool, Memory, U32};
use crate::shader::Arrangement;

/// The lanes' texels, if they lie so.
#[derive(Clone, Copy)]
pub struct Runs<'f> {
    /// In the order of the rows.
    pub offsets: U32<'f>,
    /// The lanes, in that order, whose texel is somewhere else.
    pub strays: Bool<'f>,
    arrangement: Arrangement,
    words: u32,
}

/// From two quads to their two rows, and back.
fn reorder(word: U32<'_>, arrangement: Arrangement) -> U32<'_> {
    let sources = word.builder().per_lane(|lane| [0, 1, 4, 5, 2, 3, 6, 7][lane as usize % 8]);
    if arrangement == Arrangement::Quads { word.word().shuffle(8, sources).typed() } else { word }
}

impl<'f> Runs<'f> {
    /// Nothing where runs are unlikely or gain nothing: larger texels are as quickly transposed, and two quads need
    /// eight lanes.
    pub fn new(image: &Image<'f>, arrangement: Arrangement, offsets: U32<'f>) -> Option<Self> {
        let bytes = image.format.bytes();
        (arrangement != Arrangement::Scattered && matches!(bytes, 4 | 8) && image.f.lanes() >= 8).then(|| {
            let wanted = reorder(offsets, arrangement);
            // The padding after any memory keeps these valid.
            let offsets = wanted.quad([0; 4]) + image.f.per_lane(|lane| lane % 4 * bytes);
            Self { offsets, strays: wanted.ne(offsets), arrangement, words: bytes / 4 }
        })
    }

    pub fn load(self, texels: Memory<'f>) -> Vec<U32<'f>> {
        texels.load_words(self.offsets, self.words).into_iter().map(|word| reorder(word, self.arrangement)).collect()
    }
}
