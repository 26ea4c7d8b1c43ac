//! The rows of an attachment's memory, where Rust moves them itself.

use crate::pipeline::tile::TILE;
use crate::raster::Rect;
use crate::resource::AttachmentRows;

/// The largest texel. The others' sizes divide it.
pub const TEXEL_BYTES: usize = 16;

/// One texel, over and over.
pub struct Pattern([[u8; TEXEL_BYTES]; 64]);

impl Pattern {
    pub fn new(texels: [u8; TEXEL_BYTES]) -> Self {
        Self([texels; _])
    }

    /// A texel of this many bytes as one number, if it fits.
    fn texel(&self, bytes: u32) -> Option<u64> {
        let mut number = [0; 8];
        number.get_mut(..bytes as usize)?.copy_from_slice(&self.0[0][..bytes as usize]);
        Some(u64::from_le_bytes(number))
    }
}

#[derive(Clone, Copy)]
pub struct Rows {
    pub start: *mut u8,
    pub pitch: u32,
}

impl Rows {
    /// Of one sample, from the texel at x, y and a layer on.
    pub fn at(memory: &AttachmentRows, texel: [u32; 3], sample: u32) -> Self {
        Self { start: memory.texel(texel, sample), pitch: memory.row_pitch }
    }

    fn row(self, row: u32) -> *mut u8 {
        self.start.wrapping_add(row as usize * self.pitch as usize)
    }

    /// # Safety
    ///
    /// Both have `count` rows of `bytes`, and do not overlap.
    pub unsafe fn copy_from(self, source: Rows, bytes: u32, count: u32) {
        // SAFETY: the caller's promise.
        (0..count).for_each(|row| unsafe { self.row(row).copy_from_nonoverlapping(source.row(row), bytes as usize) });
    }

    /// Writes only what differs. A background mostly stays from frame to frame, and what is only read is not written back.
    ///
    /// # Safety
    ///
    /// It has `count` rows of `bytes`, which are whole texels and this thread's.
    unsafe fn fill(self, pattern: &Pattern, bytes: u32, count: u32) {
        let pattern = pattern.0.as_flattened();
        for row in (0..count).map(|row| self.row(row)) {
            // SAFETY: the caller's promise.
            let row = unsafe {
                // Linux splits a fresh huge page that is read before it is written.
                [0, bytes as usize - 1]
                    .into_iter()
                    .for_each(|end| row.add(end).write_volatile(pattern[end % TEXEL_BYTES]));
                std::slice::from_raw_parts_mut(row, bytes as usize)
            };
            for piece in row.chunks_mut(pattern.len()).filter(|piece| **piece != pattern[..piece.len()]) {
                piece.copy_from_slice(&pattern[..piece.len()]);
            }
        }
    }
}

/// Whether an area within one tile is all that the attachment has of it.
pub fn covers_tile(memory: &AttachmentRows, Rect { x, y, width, height }: Rect) -> bool {
    let spans = |start: u32, length: u32, size: u32| start.is_multiple_of(TILE) && length == TILE.min(size - start);
    spans(x, width, memory.size[0]) && spans(y, height, memory.size[1])
}

/// Fills every sample of an area within one row of tiles, apart from the tiles that are known to hold the pattern.
///
/// # Safety
///
/// The area lies inside the attachment, and its tiles are this thread's.
pub unsafe fn fill_tiles(memory: &AttachmentRows, pattern: &Pattern, area: Rect, layer: u32) {
    let bytes = memory.format.bytes();
    let fill = |Rect { x, y, width, height }| {
        for rows in (0..memory.samples).map(|sample| Rows::at(memory, [x, y, layer], sample)) {
            // SAFETY: the caller's promise.
            unsafe { rows.fill(pattern, width * bytes, height) };
        }
    };
    let Some(blank_tiles) = &memory.blank_tiles else { return fill(area) };
    let texel = pattern.texel(bytes);
    let y = area.y / TILE * TILE;
    let mut run: Option<Rect> = None;
    for x in (area.x / TILE * TILE..area.x + area.width).step_by(TILE as usize) {
        if blank_tiles.holds([x, y, layer], texel) {
            run.take().into_iter().for_each(fill);
            continue;
        }
        let inside = Rect { x, y, width: TILE, height: TILE }.intersect(area);
        blank_tiles.note([x, y, layer], texel.filter(|_| covers_tile(memory, inside)));
        run = Some(run.map_or(inside, |run| Rect { width: run.width + inside.width, ..run }));
    }
    run.into_iter().for_each(fill);
}
