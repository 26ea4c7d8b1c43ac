//! A tile in a worker's cache: its layout, and the routines that clear, load, resolve and store it.
//!
//! An attachment has a *plane* for each word of each sample. A plane holds rows of quads, so that a quad is one
//! 128-bit access, and a 4x4 window two of 256 bits.

use super::args::read;
use crate::format::Format;
use crate::ir::{Builder, Memory, Routine, U32, Unit};

/// The side of a tile, in pixels.
pub const TILE: u32 = 64;
pub const QUAD_ROW_BYTES: u32 = TILE / 2 * 16;
/// The padding spreads the planes over the cache's sets.
pub const PLANE_BYTES: u32 = TILE / 2 * QUAD_ROW_BYTES + 320;
/// Loads and stores move pieces of up to this many pixels by two.
pub const PIECE: u32 = 32;

/// Where a plane holds the quad whose top left pixel is at an even `x` and `y`.
pub fn quad_offset<'f>(x: U32<'f>, y: U32<'f>) -> U32<'f> {
    y * (QUAD_ROW_BYTES / 2) + x * 8
}

/// The x and y in its tile of the pixel that a plane holds at `offset`.
fn pixel_at(offset: U32<'_>) -> [U32<'_>; 2] {
    [(offset >> 3 & (TILE - 2)) | (offset >> 2 & 1), (offset >> 8 & (TILE - 2)) | (offset >> 3 & 1)]
}

/// The plane of one word of one sample.
pub fn plane<'f>(attachment: Memory<'f>, format: Format, sample: U32<'f>, word: usize) -> Memory<'f> {
    attachment.at(sample * (format.words() as u32 * PLANE_BYTES)).at(word as u32 * PLANE_BYTES)
}

#[repr(C)]
pub struct ClearArgs {
    pub planes: *mut u8,
    pub samples: u32,
    pub value: [u32; 4],
    /// The first and the last pixel, each as x and y.
    pub bounds: [[u32; 2]; 2],
}

/// Unless it is `bounded`, it clears the whole tile.
pub fn clear(format: Format, bounded: bool, lanes: u32) -> Routine {
    Builder::build("clear", lanes, |f| {
        let texel = format.encode(read!(f.args(), ClearArgs.value).map(U32::word));
        let [[left, top], [right, bottom]] = read!(f.args(), ClearArgs.bounds);
        f.count(0, read!(f.args(), ClearArgs.samples), 1, |sample| {
            let plane = |word| plane(read!(f.args(), ClearArgs.planes), format, sample, word);
            f.count(0, TILE * TILE * 4, lanes * 4, |first| {
                let offset = first + f.lane() * 4;
                let [x, y] = pixel_at(offset);
                let is_cleared = ((x - left).le(right - left) & (y - top).le(bottom - top)) | !bounded;
                f.when(is_cleared, || texel.iter().enumerate().for_each(|(at, &word)| plane(at).store(offset, word)));
            });
        });
    })
}

/// Replaces the first sample of four by their mean. It takes the address of the attachment's planes.
pub fn resolve(format: Format, lanes: u32) -> Routine {
    Builder::build("resolve", lanes, |f| {
        let plane = |sample: u32, word| plane(read!(f.args(), MoveArgs.planes), format, f.constant(sample), word);
        f.count(0, TILE * TILE * 4, lanes * 4, |first| {
            let offset = first + f.lane() * 4;
            let texel = |sample| (0..format.words()).map(|word| plane(sample, word).load(offset)).collect();
            for (word, value) in format.resolve(&[0, 1, 2, 3].map(texel)).into_iter().enumerate() {
                plane(0, word).store(offset, value);
            }
        });
    })
}

#[repr(C)]
pub struct MoveArgs {
    /// The planes of one sample.
    pub planes: *mut u8,
    pub rows: *mut u8,
    pub row_pitch: u32,
    /// A multiple of [`PIECE`], and an even number.
    pub size: [u32; 2],
}

/// Calls `body` for each piece, with each lane's quad in the planes and its pair of pixels in the two rows.
fn each_piece<'f>(f: &'f Builder, bytes: u32, body: impl FnOnce(U32<'f>, [Memory<'f>; 2], U32<'f>)) {
    let ([width, height], pitch) = (read!(f.args(), MoveArgs.size), read!(f.args(), MoveArgs.row_pitch));
    f.count(0, height, 2, |y| {
        let rows = [y, y + 1].map(|y| read!(f.args(), MoveArgs.rows).at(y * pitch));
        f.count(0, width, 2 * f.lanes(), |left| {
            let x = left + f.lane() * 2;
            body(quad_offset(x, y), rows, x * bytes);
        });
    });
}

/// What holds two texels that are smaller than a word.
fn pair_unit(bytes: u32) -> Unit {
    if bytes == 1 { Unit::Half } else { Unit::Word }
}

pub fn load(bytes: u32, lanes: u32) -> Routine {
    Builder::build("load", lanes, |f| {
        let words = bytes.div_ceil(4);
        each_piece(f, bytes, |quad, rows, pair| {
            let pixels = rows.map(|row| match bytes {
                1 | 2 => {
                    [0, 8 * bytes].map(|first| row.load_unit(pair, pair_unit(bytes)).field(first, 8 * bytes)).to_vec()
                }
                _ => row.load_words(pair, 2 * words),
            });
            for word in 0..words {
                let values: Vec<_> = pixels.concat().into_iter().skip(word as usize).step_by(words as usize).collect();
                read!(f.args(), MoveArgs.planes).at(word * PLANE_BYTES).store_words(quad, &values);
            }
        });
    })
}

pub fn store(bytes: u32, lanes: u32) -> Routine {
    Builder::build("store", lanes, |f| {
        each_piece(f, bytes, |quad, rows, pair| {
            let plane = |word| read!(f.args(), MoveArgs.planes).at(word * PLANE_BYTES).load_words(quad, 4);
            let planes: Vec<_> = (0..bytes.div_ceil(4)).map(plane).collect();
            for (row, pixels) in rows.into_iter().zip([[0, 1], [2, 3]]) {
                let words: Vec<_> =
                    pixels.iter().flat_map(|&pixel| planes.iter().map(move |plane| plane[pixel])).collect();
                match bytes {
                    1 | 2 => row.store_unit(pair, pair_unit(bytes), words[0] | words[1] << (8 * bytes)),
                    _ => row.store_words(pair, &words),
                }
            }
        });
    })
}
