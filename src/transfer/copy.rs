//! Copies of rows between buffers and textures, and the refresh of a compressed texture's decoded copy.

use std::marker::PhantomData;

use super::{BufferRows, HostRows, TextureRegion, spread};
use crate::Error;
use crate::format::Format;
use crate::resource::{BlockBox, BufferSlice, LevelLayout};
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
    pub fn rows(&self) -> Rows<'a> {
        let memory = self.region.texture.memory().tail(self.layout.offset_of(self.origin));
        Rows::new(&memory, self.layout.row_pitch, self.layout.sample_pitch)
    }

    /// The bytes of a row, the rows of a sample, and the samples of all slices.
    pub fn extent(&self) -> [usize; 3] {
        let [width, height, slices] = self.count.map(|count| count as usize);
        [width * self.layout.format.bytes() as usize, height, slices * self.region.texture.shape().samples as usize]
    }

    pub fn upload(&self, helpers: Helpers, source: Rows) -> Result<(), Error> {
        self.region.texture.forget_blank_tiles();
        copy_rows(helpers, source, self.rows(), self.extent())?;
        if self.format() == Format::Depth24Unorm {
            self.clear_spare_bytes(helpers)?;
        }
        self.refresh(helpers)
    }

    /// A program may leave anything in the fourth byte of a 24-bit depth, and the depth test compares whole words.
    fn clear_spare_bytes(&self, helpers: Helpers) -> Result<(), Error> {
        let (rows, extent @ [bytes, ..]) = (self.rows(), self.extent());
        for_each_row(helpers, extent, |row, slice| {
            let start = rows.row(row, slice, bytes).expect("the blocks lie inside their level");
            // SAFETY: the row is inside live memory.
            (3..bytes).step_by(4).for_each(|at| unsafe { start.add(at).write(0) });
        })
    }

    pub fn download(&self, helpers: Helpers, target: Rows) -> Result<(), Error> {
        copy_rows(helpers, self.rows(), target, self.extent())
    }

    pub fn copy_to(&self, helpers: Helpers, target: &TextureRegion) -> Result<(), Error> {
        let rest = TextureRegion { size: [u32::MAX; 3], ..target.clone() };
        let Some(mut target) = Blocks::of(&rest) else { return Ok(()) };
        target.count = [0, 1, 2].map(|axis| target.count[axis].min(self.count[axis]));
        target.upload(helpers, self.rows())
    }

    /// Brings the decoded copy of these blocks up to date, if there is one and that is not put off.
    pub fn refresh(&self, helpers: Helpers) -> Result<(), Error> {
        let ranges = [0, 1, 2].map(|axis| self.origin[axis]..self.origin[axis] + self.count[axis]);
        let written = BlockBox { level: self.region.level, ranges };
        let Some(decoder) = self.region.texture.note_written(&written) else { return Ok(()) };
        let [_, top, front] = self.origin;
        let [row_bytes, rows, slices] = self.extent();
        // Decoding a byte takes far longer than copying one.
        for_each_row(helpers, [row_bytes * 64, rows, slices], |row, slice| {
            decoder.decode(written.ranges[0].clone(), top + row as u32, front + slice as u32);
        })
    }
}

/// Rows in memory that lives for `'a`.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    place: HostRows,
    /// How many bytes there are from the start.
    size: usize,
    memory: PhantomData<&'a ()>,
}

// SAFETY: it only gives out pointers, to memory that threads may share.
unsafe impl Sync for Rows<'_> {}

impl<'a> From<&'a BufferRows> for Rows<'a> {
    fn from(rows: &'a BufferRows) -> Self {
        Self::new(&rows.buffer, rows.row_pitch, rows.slice_pitch)
    }
}

impl Rows<'_> {
    fn new(buffer: &BufferSlice, row_pitch: u64, slice_pitch: u64) -> Self {
        Self {
            place: HostRows { start: buffer.as_ptr(), row_pitch, slice_pitch },
            size: buffer.size(),
            memory: PhantomData,
        }
    }

    /// # Safety
    /// Every row that is asked for must be there.
    pub unsafe fn unchecked(place: HostRows) -> Self {
        Self { place, size: usize::MAX, memory: PhantomData }
    }

    /// The start of a row, if its first `bytes` are inside the memory.
    pub fn row(&self, row: usize, slice: usize, bytes: usize) -> Option<*mut u8> {
        let HostRows { start, row_pitch, slice_pitch } = self.place;
        let offset = row as u128 * u128::from(row_pitch) + slice as u128 * u128::from(slice_pitch);
        (offset + bytes as u128 <= self.size as u128).then(|| start.wrapping_add(offset as usize))
    }
}

/// The runtime whose threads may help. Without one, the calling thread works alone.
type Helpers<'a> = Option<&'a Runtime>;

/// Calls `job` with each row and slice. One job costs about as much as copying `bytes`.
fn for_each_row(
    helpers: Helpers,
    [bytes, rows, slices]: [usize; 3],
    job: impl Fn(usize, usize) + Sync,
) -> Result<(), Error> {
    let job = |at| {
        job(at % rows, at / rows);
        Ok(())
    };
    match helpers {
        Some(runtime) => spread(runtime, rows * slices, bytes, |at, _| job(at)),
        None => (0..rows * slices).try_for_each(job),
    }
}

fn copy_rows(helpers: Helpers, source: Rows, target: Rows, extent @ [bytes, ..]: [usize; 3]) -> Result<(), Error> {
    for_each_row(helpers, extent, |row, slice| {
        if let (Some(source), Some(target)) = (source.row(row, slice, bytes), target.row(row, slice, bytes)) {
            // SAFETY: both rows are inside live memory.
            unsafe { target.copy_from(source, bytes) }
        }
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
