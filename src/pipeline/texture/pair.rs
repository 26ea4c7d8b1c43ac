//! Two neighbouring texels, which are loaded and filtered together.

use crate::format::{Field, Format};
use crate::ir::{Bundle, U32, Word, ZERO_BYTE};

#[derive(Clone)]
pub struct Pair<'f> {
    words: Vec<U32<'f>>,
    bytes: u32,
    /// Whether each word holds the same 16 bits of both texels. Otherwise they are as they lie in memory.
    zipped: bool,
}

impl<'f> Bundle<'f> for Pair<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.words.each(visit);
    }
}

/// The low halves of two words, and their high halves. It undoes itself.
fn zip<'f>(a: U32<'f>, b: U32<'f>) -> [U32<'f>; 2] {
    [a.bytes(b, [0, 1, 4, 5]), a.bytes(b, [2, 3, 6, 7])]
}

impl<'f> Pair<'f> {
    pub fn new(format: Format, words: Vec<U32<'f>>) -> Self {
        Self { words, bytes: format.bytes(), zipped: false }
    }

    /// The words that two texels would make in memory.
    pub fn join(format: Format, [left, right]: [Vec<U32<'f>>; 2]) -> Vec<U32<'f>> {
        match format.bytes() {
            1 => vec![left[0].bytes(right[0], [0, 4, ZERO_BYTE, ZERO_BYTE])],
            2 => vec![zip(left[0], right[0])[0]],
            _ => [left, right].concat(),
        }
    }

    /// Zips texels of whole words. Done straight after the load, it merges with the load's own shuffles.
    pub fn zipped(self) -> Self {
        if self.bytes < 4 {
            return self;
        }
        let [left, right] = self.texels();
        let words = left.into_iter().zip(right).flat_map(|(left, right)| zip(left, right)).collect();
        Self { words, zipped: true, ..self }
    }

    pub fn texels(&self) -> [Vec<U32<'f>>; 2] {
        [0, 1].map(|side| match self.bytes {
            1 | 2 => vec![self.words[0] >> (8 * self.bytes * side as u32)],
            _ if self.zipped => self.words.chunks(2).map(|halves| zip(halves[0], halves[1])[side]).collect(),
            bytes => self.words.chunks(bytes as usize / 4).nth(side).expect("a pair has two texels").to_vec(),
        })
    }

    /// The left texel's field in the low half of a word, and the right one's in the high half.
    pub fn halves(&self, field: Field) -> U32<'f> {
        match field.bits {
            8 => self.spread(field, |left, right| [left, ZERO_BYTE, right, ZERO_BYTE]),
            16 => self.words[usize::from(field.offset / 16)],
            bits => {
                let [left, right] = self.texels().map(|texel| texel[0].field(field.shift(), bits.into()));
                left | right << 16
            }
        }
    }

    /// Like [`Self::halves`], for a field of one byte that goes to the top of its half.
    pub fn high_bytes(&self, field: Field) -> U32<'f> {
        self.spread(field, |left, right| [ZERO_BYTE, left, ZERO_BYTE, right])
    }

    fn spread(&self, field: Field, picks: impl Fn(u8, u8) -> [u8; 4]) -> U32<'f> {
        let byte = field.offset / 8 % 2;
        self.words[usize::from(field.offset / 16)].bytes(0, picks(byte, byte + self.bytes.min(2) as u8))
    }
}
