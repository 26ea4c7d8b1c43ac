//! Which partition a texel is in. Each has a sawtooth that a hash of the block's seed gives, and the highest wins.

use super::bits;

pub struct Partitioning {
    count: usize,
    /// For each partition: its slopes along x and y, and its start.
    sawtooths: [[u32; 3]; 4],
}

fn hash(mut x: u32) -> u32 {
    x ^= x >> 15;
    x = x.wrapping_mul(0xEEDE_0891);
    x ^= x >> 5;
    x = x.wrapping_mul(0x1_0001);
    x ^= x >> 7;
    x ^= x >> 3;
    x ^= x << 6;
    x ^ x >> 17
}

impl Partitioning {
    pub fn new(seed: u32, count: u32, texels: usize) -> Self {
        let random = hash(seed + 1024 * (count - 1));
        let mut shifts = [if count == 3 { 6 } else { 5 }, 5 - bits(seed, 1, 1)];
        shifts.rotate_left(seed as usize % 2);
        let scale = if texels < 31 { 2 } else { 1 };
        let sawtooth = |at: u32| {
            let slope = |axis: u32| scale * (bits(random, 8 * at + 4 * axis, 4).pow(2) >> shifts[axis as usize]);
            [slope(0), slope(1), random >> (14 - 4 * at)]
        };
        Self { count: count as usize, sawtooths: [0, 1, 2, 3].map(sawtooth) }
    }

    pub fn at(&self, x: u32, y: u32) -> usize {
        let height = |&partition: &usize| {
            let [across, down, start] = self.sawtooths[partition];
            (across * x + down * y + start) % 64
        };
        // Backwards, so that the first wins a tie.
        (0..self.count).rev().max_by_key(height).expect("there is a partition")
    }
}
