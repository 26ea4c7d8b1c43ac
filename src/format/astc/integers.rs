//! Integer sequences, in which each value is some bits below a trit or a quint, and what those values stand for.

use super::bits;

/// How many values an integer can have: `digit << bits`, where the digit's base is 1, 3 or 5.
#[derive(Clone, Copy)]
pub struct Levels {
    base: u32,
    bits: u32,
}

/// Weights have one of the first twelve.
const COUNTS: [u32; 21] = [2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256];

impl Levels {
    pub fn numbered(index: usize) -> Self {
        let bits = COUNTS[index].trailing_zeros();
        Self { base: COUNTS[index] >> bits, bits }
    }

    /// The finest, from six up, at which `count` integers fit.
    pub fn most_for_colors(count: u32, room: u32) -> Option<Self> {
        (4..COUNTS.len()).rev().map(Self::numbered).find(|levels| levels.length(count) <= room)
    }

    /// In bits.
    pub fn length(self, count: u32) -> u32 {
        let digits = match self.base {
            3 => (8 * count).div_ceil(5),
            5 => (7 * count).div_ceil(3),
            _ => 0,
        };
        self.bits * count + digits
    }

    /// Fills `values` with the `meaning` of each integer's digit and low bits.
    pub fn read(self, source: u128, values: &mut [u8], meaning: impl Fn(Self, u32, u32) -> u32) {
        let mut source = source & !(u128::MAX << self.length(values.len() as u32));
        let mut take = |count: u32| {
            let taken = bits(source, 0, count);
            source >>= count;
            taken
        };
        // A group's digits share one code, of which a piece follows each integer's low bits.
        let (pieces, digits): (&[u32], fn(_) -> _) = match self.base {
            3 => (&[2, 2, 1, 2, 1], trits),
            5 => (&[3, 2, 2], quints),
            _ => (&[0; 5], |_| [0; 5]),
        };
        for group in values.chunks_mut(pieces.len()) {
            let mut lows = [0; 5];
            let mut code = 0;
            let mut filled = 0;
            for (low, &piece) in lows.iter_mut().zip(pieces) {
                *low = take(self.bits);
                code |= take(piece) << filled;
                filled += piece;
            }
            for ((value, digit), low) in group.iter_mut().zip(digits(code)).zip(lows) {
                *value = meaning(self, digit, low) as u8;
            }
        }
    }

    /// From 0 to 255.
    pub fn color(self, digit: u32, low: u32) -> u32 {
        let x = low >> 1;
        let (step, offset) = match (self.base, self.bits) {
            (1, _) => return replicate(low, self.bits, 8),
            (3, 1) => (204, 0),
            (3, 2) => (93, x * 0x116),
            (3, 3) => (44, x * 0x85),
            (3, 4) => (22, x * 0x41),
            (3, 5) => (11, x << 5 | x >> 2),
            (3, _) => (5, x << 4 | x >> 4),
            (_, 1) => (113, 0),
            (_, 2) => (54, x * 0x10C),
            (_, 3) => (26, x << 7 | x << 1 | x >> 1),
            (_, 4) => (13, x << 6 | x >> 1),
            (_, _) => (6, x << 5 | x >> 3),
        };
        mirrored(digit * step + offset, low, 255)
    }

    /// From 0 to 64.
    pub fn weight(self, digit: u32, low: u32) -> u32 {
        let spread = |step: u32, offset: u32| mirrored(digit * step + (low >> 1) * offset, low, 63);
        let weight = match (self.base, self.bits) {
            (1, _) => replicate(low, self.bits, 6),
            (_, 0) => return digit * 64 / (self.base - 1),
            (3, 1) => spread(50, 0),
            (3, 2) => spread(23, 0x45),
            (3, _) => spread(11, 0x21),
            (_, 1) => spread(28, 0),
            (_, _) => spread(13, 0x42),
        };
        weight + u32::from(weight > 32)
    }
}

/// The lowest bit says from which end of the range these quarters count.
fn mirrored(quarters: u32, low: u32, greatest: u32) -> u32 {
    if low & 1 == 1 { greatest - quarters / 4 } else { quarters / 4 }
}

fn replicate(value: u32, from: u32, to: u32) -> u32 {
    let top = value << (to - from);
    (0..to).step_by(from as usize).fold(0, |all, shift| all | top >> shift)
}

fn trits(code: u32) -> [u32; 5] {
    let (rest, [fourth, fifth]) = match (bits(code, 2, 3), bits(code, 5, 2)) {
        (7, _) => (bits(code, 5, 3) << 2 | bits(code, 0, 2), [2, 2]),
        (_, 3) => (code, [bits(code, 7, 1), 2]),
        (_, fourth) => (code, [fourth, bits(code, 7, 1)]),
    };
    match (bits(rest, 0, 2), bits(rest, 2, 2), bits(rest, 4, 1)) {
        (3, first, second) => [first.min(2), second, 2, fourth, fifth],
        (first, 3, _) => [first, 2, 2, fourth, fifth],
        (first, second, third) => [first, second, third, fourth, fifth],
    }
}

fn quints(code: u32) -> [u32; 5] {
    let middle = bits(code, 3, 2);
    let (low, third) = match (bits(code, 1, 2), bits(code, 5, 2)) {
        (3, 0) => return [4, 4, if code & 1 == 1 { 4 } else { middle }, 0, 0],
        (3, top) => ((3 - top) << 1 | code & 1, 4),
        (_, third) => (bits(code, 0, 3), third),
    };
    if low == 5 { [middle, 4, third, 0, 0] } else { [low, middle, third, 0, 0] }
}
