//! A tile in a worker's cache: its layout, and the routines that clear, load, resolve and store it.
//!
//! An attachment has a *plane* for each word of each sample. A plane holds rows of quads, so that a quad is one
//! 128-bit access, and a block of 4x4 pixels two of 256 bits.
//!
//! ```text
//!  the words of a plane      0   1 │   4   5 │ ... │ 124 125
//!                            2   3 │   6   7 │     │ 126 127
//!                          ────────┼─────────┼─────┼────────
//!                          128 129 │ 132 133 │ ...
//!                          130 131 │ 134 135 │
//! ```

use super::FixedStage;
use super::args::read;
use super::state::MAX_COLOR_TARGETS;
use crate::format::Format;
use crate::ir::{Builder, Memory, Routine, U32, Unit};

/// The side of a tile, in pixels.
pub const TILE: u32 = 64;
/// In one plane.
pub const PIXEL_BYTES: u32 = 4;
pub const QUAD_BYTES: u32 = 4 * PIXEL_BYTES;
pub const QUAD_ROW_BYTES: u32 = TILE / 2 * QUAD_BYTES;
/// The padding spreads the planes over the cache's sets.
pub const PLANE_BYTES: u32 = TILE / 2 * QUAD_ROW_BYTES + 320;
/// Loads and stores move spans of up to this many pixels, in two rows.
pub const SPAN: u32 = 32;

/// What every stage that works on a tile's triangles knows of it.
#[repr(C)]
pub struct TileContext {
    /// The start of the arena.
    pub records: *const u8,
    /// The tile's first pixel.
    pub origin: [u32; 2],
    /// The rows of a [batch](super::batch).
    pub batch: *mut u8,
    /// The first plane of each attachment.
    pub colors: [*mut u8; MAX_COLOR_TARGETS],
    pub depth: *mut u8,
    pub stencil: *mut u8,
}

/// Where a plane holds the quad whose top left pixel is at an even `x` and `y`.
pub fn quad_offset<'f>(x: U32<'f>, y: U32<'f>) -> U32<'f> {
    y * (QUAD_ROW_BYTES / 2) + x * (QUAD_BYTES / 2)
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Clear {
    pub format: Format,
    /// Unless it is, it clears the whole tile.
    pub bounded: bool,
}

impl FixedStage for Clear {
    type Args = ClearArgs;

    fn routine(&self, lanes: u32) -> Routine {
        clear(self.format, self.bounded, lanes)
    }
}

fn clear(format: Format, bounded: bool, lanes: u32) -> Routine {
    Builder::build("clear", lanes, |f| {
        let texel = format.encode(read!(f.args(), ClearArgs.value).map(U32::word));
        let [[left, top], [right, bottom]] = read!(f.args(), ClearArgs.bounds);
        f.count(0, read!(f.args(), ClearArgs.samples), 1, |sample| {
            let plane = |word| plane(read!(f.args(), ClearArgs.planes), format, sample, word);
            f.count(0, TILE * TILE * 4, lanes * 4, |first| {
                let offset = first + f.lane() * 4;
                let store = || texel.iter().enumerate().for_each(|(at, &word)| plane(at).store(offset, word));
                if !bounded {
                    return store();
                }
                let [x, y] = pixel_at(offset);
                f.when((x - left).le(right - left) & (y - top).le(bottom - top), store);
            });
        });
    })
}

/// Replaces each pixel's first sample by the mean of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resolve {
    pub format: Format,
    pub samples: u32,
}

#[repr(C)]
pub struct ResolveArgs {
    pub planes: *mut u8,
}

impl FixedStage for Resolve {
    type Args = ResolveArgs;

    fn routine(&self, lanes: u32) -> Routine {
        let format = self.format;
        Builder::build("resolve", lanes, |f| {
            let plane =
                |sample: u32, word| plane(read!(f.args(), ResolveArgs.planes), format, f.constant(sample), word);
            f.count(0, TILE * TILE * 4, lanes * 4, |first| {
                let offset = first + f.lane() * 4;
                let texel = |sample| (0..format.words()).map(|word| plane(sample, word).load(offset)).collect();
                let texels: Vec<_> = (0..self.samples).map(texel).collect();
                for (word, value) in format.resolve(&texels).into_iter().enumerate() {
                    plane(0, word).store(offset, value);
                }
            });
        })
    }
}

/// Moves texels of this many bytes between rows in memory and the planes of one sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Move {
    Load(u32),
    Store(u32),
    /// Stores past the caches, if [`Move::can_stream`].
    Stream(u32),
}

impl Move {
    /// Whether each span of these rows is whole lines of the cache, and is stored from whole registers.
    pub fn can_stream(bytes: u32, rows: *const u8, pitches: [u32; 3]) -> bool {
        matches!(bytes, 2 | 4) && rows.addr().is_multiple_of(64) && pitches.iter().all(|pitch| pitch.is_multiple_of(64))
    }
}

impl FixedStage for Move {
    type Args = MoveArgs;

    fn routine(&self, lanes: u32) -> Routine {
        match *self {
            Self::Load(bytes) => load(bytes, lanes),
            Self::Store(bytes) => store(bytes, lanes, |row| row),
            Self::Stream(bytes) => store(bytes, lanes, |row| row.streamed()),
        }
    }
}

#[repr(C)]
pub struct MoveArgs {
    /// The planes of one sample.
    pub planes: *mut u8,
    pub rows: *mut u8,
    pub row_pitch: u32,
    /// A multiple of [`SPAN`], and an even number.
    pub size: [u32; 2],
}

/// Calls `body` for each span, with each lane's quad in the planes and its pair of pixels in the two rows.
fn each_span<'f>(f: &'f Builder, bytes: u32, body: impl FnOnce(U32<'f>, [Memory<'f>; 2], U32<'f>)) {
    let [width, height] = read!(f.args(), MoveArgs.size);
    let pitch = read!(f.args(), MoveArgs.row_pitch);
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

fn load(bytes: u32, lanes: u32) -> Routine {
    Builder::build("load", lanes, |f| {
        let words = bytes.div_ceil(4);
        each_span(f, bytes, |quad, rows, pair| {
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

fn store(bytes: u32, lanes: u32, hinted: fn(Memory) -> Memory) -> Routine {
    Builder::build("store", lanes, |f| {
        each_span(f, bytes, |quad, rows, pair| {
            let plane = |word| read!(f.args(), MoveArgs.planes).at(word * PLANE_BYTES).load_words(quad, 4);
            let planes: Vec<_> = (0..bytes.div_ceil(4)).map(plane).collect();
            for (row, pixels) in rows.map(hinted).into_iter().zip([[0, 1], [2, 3]]) {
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
