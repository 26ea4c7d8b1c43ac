//! Decodes ASTC's two-dimensional LDR blocks to 8 bits a channel.
//!
//! sRGB texels are specified to the bit, and the crates that decode ASTC miss some of them by one.
//!
//! ```text
//!  bit 0  │ mode │ partitions │ endpoint modes │ endpoints ─►   │ channel │ more modes │   ◄─ weights │  127
//! ```

mod endpoints;
mod integers;
mod partitions;
mod weights;

use integers::Levels;
use partitions::Partitioning;
use weights::Grid;

/// The colour of an illegal block, and of a partition with HDR endpoints.
const MAGENTA: [u8; 4] = [255, 0, 255, 255];

/// `count` bits of `source`, from bit `first` up.
fn bits(source: impl Into<u128>, first: u32, count: u32) -> u32 {
    (source.into() >> first) as u32 & !(u32::MAX << count)
}

/// Fills `texels`, which are `size[0]` to a row.
pub fn decode(block: u128, size: [u32; 2], texels: &mut [[u8; 4]]) {
    const VOID_EXTENT: u32 = 0x1FC;
    if bits(block, 0, 9) == VOID_EXTENT {
        texels.fill(constant_color(block).unwrap_or(MAGENTA));
    } else if interpolate(block, size, texels).is_none() {
        texels.fill(MAGENTA);
    }
}

fn constant_color(block: u128) -> Option<[u8; 4]> {
    let [left, right, top, bottom] = [12, 25, 38, 51].map(|first| bits(block, first, 13));
    let has_legal_extent = (left < right && top < bottom) || left & right & top & bottom == 0x1FFF;
    let is_ldr = bits(block, 9, 3) == 0b110;
    (is_ldr && has_legal_extent).then(|| [72, 88, 104, 120].map(|first| bits(block, first, 8) as u8))
}

/// The endpoint mode of each partition, and the bits that are left between them and the weights.
fn endpoint_modes(block: u128, partitions: u32, weights_end: u32) -> ([u32; 4], std::ops::Range<u32>) {
    match (partitions, bits(block, 23, 2)) {
        (1, _) => ([bits(block, 13, 4); 4], 17..weights_end),
        (_, 0) => ([bits(block, 25, 4); 4], 29..weights_end),
        (_, class) => {
            let end = weights_end - (3 * partitions - 4);
            let fields = bits(block, 25, 4) | bits(block, end, weights_end - end) << 4;
            let mode = |at| 4 * (class - 1 + bits(fields, at, 1)) + bits(fields, partitions + 2 * at, 2);
            ([0, 1, 2, 3].map(mode), 29..end)
        }
    }
}

/// Gives nothing for an illegal block.
fn interpolate(block: u128, size: [u32; 2], texels: &mut [[u8; 4]]) -> Option<()> {
    const MOST_VALUES: usize = 18;
    let grid = Grid::new(block, size)?;
    let partitions = bits(block, 11, 2) + 1;
    let (modes, mut room) = endpoint_modes(block, partitions, u128::BITS - grid.bits);
    let modes = &modes[..partitions as usize];
    let second_channel = (grid.planes == 2).then(|| {
        room.end -= 2;
        bits(block, room.end, 2) as usize
    });
    let count: usize = modes.iter().map(|&mode| endpoints::value_count(mode)).sum();
    if count > MOST_VALUES || (second_channel.is_some() && partitions == 4) {
        return None;
    }

    let levels = Levels::most_for_colors(count as u32, room.len() as u32)?;
    let mut values = [0; MOST_VALUES];
    levels.read(block >> room.start, &mut values[..count], Levels::color);
    let mut rest = &values[..];
    let mut pairs = [[MAGENTA; 2]; 4];
    for (pair, &mode) in pairs.iter_mut().zip(modes) {
        *pair = endpoints::decode(mode, rest).unwrap_or([MAGENTA; 2]);
        rest = &rest[endpoints::value_count(mode)..];
    }

    let partitioning = Partitioning::new(bits(block, 13, 10), partitions, texels.len());
    for (y, row) in (0..).zip(texels.chunks_exact_mut(size[0] as usize)) {
        for (x, texel) in (0..).zip(row) {
            let [low, high] = pairs[partitioning.at(x, y)];
            let weights = grid.at(x, y);
            *texel = std::array::from_fn(|channel| {
                let weight = weights[usize::from(second_channel == Some(channel))];
                ((u32::from(low[channel]) * (64 - weight) + u32::from(high[channel]) * weight + 32) / 64) as u8
            });
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The crate that decodes ETC2 has ASTC too, but takes illegal blocks for granted and rounds halves down.
    #[test]
    fn legal_blocks_decode_as_in_another_decoder() {
        let mut block = 1u128;
        let mut compared = 0;
        for size in [[4, 4], [5, 5], [8, 6], [10, 5], [12, 12]].into_iter().cycle().take(40_000) {
            block = block.wrapping_mul(0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645).wrapping_add(1).rotate_left(64);
            let count = (size[0] * size[1]) as usize;
            let mut ours = vec![[0; 4]; count];
            decode(block, size, &mut ours);
            if ours.contains(&MAGENTA) {
                continue;
            }
            let mut theirs = vec![0; count];
            texture2ddecoder::decode_astc_block(&block.to_le_bytes(), size[0] as usize, size[1] as usize, &mut theirs);
            for (ours, [blue, green, red, alpha]) in ours.iter().zip(theirs.into_iter().map(u32::to_le_bytes)) {
                let is_close = ours.iter().zip([red, green, blue, alpha]).all(|(a, b)| a.wrapping_sub(b) <= 1);
                assert!(is_close, "{block:#x} at {size:?}");
            }
            compared += 1;
        }
        assert!(compared > 2000, "{compared}");
    }

    #[test]
    fn a_texel_halfway_between_two_codes_takes_the_greater() {
        // Greys 0 and 1, and sixteen weights of three levels, of which the first is the middle one.
        let mut texels = [[9; 4]; 16];
        decode(0x51 | 1 << 25 | 1 << 127, [4, 4], &mut texels);
        assert_eq!(texels[..2], [[1, 1, 1, 255], [0, 0, 0, 255]]);
    }
}
