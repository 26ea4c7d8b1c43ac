//! Copies of rows between buffers and textures, and the refresh of a compressed texture's decoded copy.

use super::{BufferRows, TextureRegion, spread};
use crate::Error;
use crate::format::Format;
use crate::resource::{BufferSlice, LevelLayout};
use crate::runtime::Runtime;

/// The blocks of a region that lie inside its level.
pub(super) struct Blocks<'a> {
    region: &'a TextureRegion,
    layout: LevelLayout,
    origin: [u32; 3],
    pub count: [u32; 3],
}

impl<'a> Blocks<'a> {
    pub fn of(region: &'a TextureRegion) -> Option<Self> {
        let shape = region.texture.shape();
        if region.level >= shape.levels || !shape.format.aspects().contains(&region.aspect) {
            return None;
        }
        let layout = shape.layout(region.aspect, region.level);
        let [width, height] = layout.format.block_size();
        let block = [width, height, 1];
        let origin = [0, 1, 2].map(|axis| (region.origin[axis] / block[axis]).min(layout.size[axis]));
        let count = [0, 1, 2].map(|axis| region.size[axis].div_ceil(block[axis]).min(layout.size[axis] - origin[axis]));
        (!count.contains(&0)).then_some(Self { region, layout, origin, count })
    }

    pub fn format(&self) -> Format {
        self.layout.format
    }

    /// The rows of each sample of each slice.
    pub fn rows(&self) -> BufferRows {
        rows_at(self.region, &self.layout, self.origin)
    }

    /// The bytes of a row, the rows of a sample, and the samples of all slices.
    pub fn extent(&self) -> [usize; 3] {
        let [width, height, slices] = self.count.map(|count| count as usize);
        [width * self.layout.format.bytes() as usize, height, slices * self.region.texture.shape().samples as usize]
    }

    pub fn upload(&self, runtime: &Runtime, source: &BufferRows) -> Result<(), Error> {
        copy_rows(runtime, source, &self.rows(), self.extent())?;
        self.decode(runtime)
    }

    pub fn download(&self, runtime: &Runtime, target: &BufferRows) -> Result<(), Error> {
        copy_rows(runtime, &self.rows(), target, self.extent())
    }

    pub fn copy_to(&self, runtime: &Runtime, target: &TextureRegion) -> Result<(), Error> {
        let rest = TextureRegion { size: [u32::MAX; 3], ..target.clone() };
        let Some(mut target) = Blocks::of(&rest) else { return Ok(()) };
        target.count = [0, 1, 2].map(|axis| target.count[axis].min(self.count[axis]));
        target.upload(runtime, &self.rows())
    }

    /// Brings the decoded copy of these blocks up to date, if there is one.
    fn decode(&self, runtime: &Runtime) -> Result<(), Error> {
        let (region, format) = (self.region, self.layout.format);
        let Some(plain) = format.decoded() else { return Ok(()) };
        let layout = region.texture.shape().sampled_layout(region.aspect, region.level);
        let ([block_width, block_height], [left, top, front]) = (format.block_size(), self.origin);
        let (blocks, texels) = (self.rows(), rows_at(region, &layout, [left * block_width, top * block_height, front]));
        let [row_bytes, rows, slices] = self.extent();
        let block_pitch = (block_width * plain.bytes()) as usize;
        let texel_row_bytes = ((layout.size[0] - left * block_width) * plain.bytes()) as usize;
        let texel_rows = (layout.size[1] - top * block_height) as usize;
        // Decoding a byte takes far longer than copying one.
        spread(runtime, rows * slices, row_bytes * 64, |at, _| {
            let (row, slice) = (at % rows, at / rows);
            let Some(source) = blocks.row(row, slice, row_bytes) else { return Ok(()) };
            let (mut decoded, mut previous) = ([0; _], &[][..]);
            // SAFETY: the row is inside the texture's memory, and nothing writes its blocks during a transfer.
            let source = unsafe { std::slice::from_raw_parts(source, row_bytes) };
            for (block, x) in source.chunks(format.bytes() as usize).zip((0..).step_by(block_pitch)) {
                // Clears and flat areas repeat their blocks.
                if std::mem::replace(&mut previous, block) != block {
                    format.decode_block(block, &mut decoded);
                }
                let bytes = block_pitch.min(texel_row_bytes - x);
                let lines = bytemuck::cast_slice::<_, u8>(&decoded).chunks(block_pitch).take(block_height as usize);
                for (line, y) in lines.zip(row * block_height as usize..texel_rows) {
                    if let Some(target) = texels.row(y, slice, x + bytes) {
                        // SAFETY: the target row has `x + bytes` bytes, and the line has at least `bytes`.
                        unsafe { target.add(x).copy_from_nonoverlapping(line.as_ptr(), bytes) }
                    }
                }
            }
            Ok(())
        })
    }
}

fn rows_at(region: &TextureRegion, layout: &LevelLayout, origin: [u32; 3]) -> BufferRows {
    let buffer = region.texture.memory().tail(layout.offset_of(origin));
    BufferRows { buffer, row_pitch: layout.row_pitch, slice_pitch: layout.sample_pitch }
}

impl BufferRows {
    /// The start of a row, if its first `bytes` are inside the buffer.
    pub(super) fn row(&self, row: usize, slice: usize, bytes: usize) -> Option<*mut u8> {
        let start = row as u128 * u128::from(self.row_pitch) + slice as u128 * u128::from(self.slice_pitch);
        (start + bytes as u128 <= self.buffer.size() as u128).then(|| self.buffer.as_ptr().wrapping_add(start as usize))
    }
}

fn copy_rows(
    runtime: &Runtime,
    source: &BufferRows,
    target: &BufferRows,
    [bytes, rows, slices]: [usize; 3],
) -> Result<(), Error> {
    spread(runtime, rows * slices, bytes, |at, _| {
        let (row, slice) = (at % rows, at / rows);
        if let (Some(source), Some(target)) = (source.row(row, slice, bytes), target.row(row, slice, bytes)) {
            // SAFETY: both rows are inside live memory.
            unsafe { target.copy_from(source, bytes) }
        }
        Ok(())
    })
}

/// Calls `work` with the offset and length of each piece of a run of bytes.
fn in_pieces(runtime: &Runtime, bytes: usize, work: impl Fn(usize, usize) + Sync) -> Result<(), Error> {
    const PIECE: usize = 64 << 10;
    spread(runtime, bytes.div_ceil(PIECE), PIECE, |piece, _| {
        work(piece * PIECE, PIECE.min(bytes - piece * PIECE));
        Ok(())
    })
}

pub(super) fn copy_buffer(runtime: &Runtime, source: &BufferSlice, target: &BufferSlice) -> Result<(), Error> {
    in_pieces(runtime, source.size().min(target.size()), |offset, bytes| {
        // SAFETY: the piece is inside both buffers.
        unsafe { target.as_ptr().add(offset).copy_from(source.as_ptr().add(offset), bytes) }
    })
}

pub(super) fn update_buffer(runtime: &Runtime, target: &BufferSlice, data: &[u8]) -> Result<(), Error> {
    in_pieces(runtime, data.len().min(target.size()), |offset, bytes| {
        // SAFETY: the piece is inside the buffer and the data.
        unsafe { target.as_ptr().add(offset).copy_from(data[offset..].as_ptr(), bytes) }
    })
}

pub(super) fn fill_buffer(runtime: &Runtime, target: &BufferSlice, value: u32) -> Result<(), Error> {
    const RUN: usize = 4096;
    let pattern = [value; RUN / 4];
    in_pieces(runtime, target.size(), |offset, bytes| {
        for done in (0..bytes).step_by(RUN) {
            // SAFETY: the run is inside the piece, and no longer than the pattern.
            unsafe { target.as_ptr().add(offset + done).copy_from(pattern.as_ptr().cast(), RUN.min(bytes - done)) }
        }
    })
}
