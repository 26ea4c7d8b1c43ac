//! A block's grid of weights, which is stretched over its texels.

use super::bits;
use super::integers::Levels;

const MOST_WEIGHTS: usize = 64;

pub struct Grid {
    size: [u32; 2],
    /// With two, one channel has weights of its own.
    pub planes: u32,
    /// How many it takes of the block's.
    pub bits: u32,
    /// From one texel to the next, in 1,024ths of the block.
    steps: [u32; 2],
    /// The planes are interleaved.
    weights: [u8; MOST_WEIGHTS],
}

/// The grid's size that a block mode gives, and its two flags: for finer levels, and for a second plane.
fn layout(mode: u32) -> Option<([u32; 2], u32)> {
    let a = bits(mode, 5, 2);
    let b = bits(mode, 7, 2);
    let flags = bits(mode, 9, 2);
    let size = match (bits(mode, 0, 2), bits(mode, 2, 2), b) {
        (0, 0, _) => return None,
        (0, _, 0) => [12, a + 2],
        (0, _, 1) => [a + 2, 12],
        (0, _, 2) => return Some(([a + 6, flags + 6], 0)),
        (0, _, _) => *[[6, 10], [10, 6]].get(a as usize)?,
        (_, 0, _) => [b + 4, a + 2],
        (_, 1, _) => [b + 8, a + 2],
        (_, 2, _) => [a + 2, b + 8],
        (_, _, 0 | 1) => [a + 2, b + 6],
        (_, _, _) => [b, a + 2],
    };
    Some((size, flags))
}

impl Grid {
    /// Nothing if the block is illegal.
    pub fn new(block: u128, block_size: [u32; 2]) -> Option<Self> {
        let mode = bits(block, 0, 11);
        let (size, flags) = layout(mode)?;
        let planes = 1 + flags / 2;
        let range = 2 * bits(mode, if mode.is_multiple_of(4) { 2 } else { 0 }, 2) + bits(mode, 4, 1);
        let levels = Levels::numbered((range - 2 + 6 * (flags % 2)) as usize);
        let count = size[0] * size[1] * planes;
        let length = levels.length(count);
        if size[0] > block_size[0] || size[1] > block_size[1] || !(24..=96).contains(&length) {
            return None;
        }
        let mut weights = [0; MOST_WEIGHTS];
        levels.read(block.reverse_bits(), weights.get_mut(..count as usize)?, Levels::weight);
        let steps = block_size.map(|side| (1024 + side / 2) / (side - 1));
        Some(Self { size, planes, bits: length, steps, weights })
    }

    /// A texel's weight in each plane, from 0 to 64.
    pub fn at(&self, x: u32, y: u32) -> [u32; 2] {
        let sixteenths = |axis: usize, texel: u32| (self.steps[axis] * texel * (self.size[axis] - 1) + 32) / 64;
        let column = sixteenths(0, x);
        let row = sixteenths(1, y);
        let [right, down] = [column % 16, row % 16];
        let both = (right * down + 8) / 16;
        let width = self.size[0];
        let corners = [(0, 16 + both - right - down), (1, right - both), (width, down - both), (width + 1, both)];
        let first = row / 16 * width + column / 16;
        // A corner past the grid has no share.
        let weight = |at: u32| u32::from(self.weights[at as usize % MOST_WEIGHTS]);
        let in_plane = |plane: u32| {
            let shares = corners.map(|(offset, share)| weight((first + offset) * self.planes + plane) * share);
            (shares.iter().sum::<u32>() + 8) / 16
        };
        [in_plane(0), if self.planes == 2 { in_plane(1) } else { 0 }]
    }
}
