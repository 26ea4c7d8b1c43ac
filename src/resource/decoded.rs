//! The plain texels that shaders read in place of a compressed texture's blocks.
//!
//! They take up to eight times the memory, and have their own, so that it can stay untouched until the texture has a view.

use std::ops::Range;

use parking_lot::Mutex;

use super::{BufferSlice, LevelLayout, Texture};
use crate::Error;
use crate::float_mode::StandardFloats;
use crate::format::Aspect;

#[derive(Debug)]
pub(super) struct DecodedCopy {
    memory: BufferSlice,
    /// What is not decoded yet, while that is put off.
    backlog: Mutex<Option<Backlog>>,
}

#[derive(Debug, Default)]
struct Backlog {
    /// Blocks that were never written stay zeros, as they do when nothing is put off.
    written: Vec<BlockBox>,
    bytes: u64,
}

/// Columns, rows and slices of one level's blocks.
#[derive(Clone, Debug)]
pub(crate) struct BlockBox {
    pub level: u32,
    pub ranges: [Range<u32>; 3],
}

impl DecodedCopy {
    pub fn new(bytes: usize) -> Result<Self, Error> {
        Ok(Self { memory: BufferSlice::allocate(bytes)?, backlog: Mutex::default() })
    }
}

impl Texture {
    /// For a new texture that may never be sampled. Its first view decodes what has been written, on one thread.
    pub fn put_off_decoding(&self) {
        self.decoded.iter().for_each(|copy| *copy.backlog.lock() = Some(Backlog::default()));
    }

    /// For a new texture whose memory holds blocks already.
    pub fn inherit_blocks(&self) {
        let whole =
            |level| BlockBox { level, ranges: self.shape().layout(Aspect::Color, level).size.map(|end| 0..end) };
        let backlog =
            || Backlog { written: (0..self.shape().levels).map(whole).collect(), bytes: self.shape().bytes() };
        self.decoded.iter().for_each(|copy| *copy.backlog.lock() = Some(backlog()));
    }

    /// For a texture that will not be used again, though something may hold it for long.
    pub fn discard_decoded(&self) {
        self.decoded.iter().for_each(|copy| copy.memory.memory().discard());
    }

    /// Due after blocks are written. Unless that is put off, the writer must decode them with this.
    pub(crate) fn note_written(&self, blocks: &BlockBox) -> Option<LevelDecoder<'_>> {
        let copy = self.decoded.as_ref()?;
        let mut backlog = copy.backlog.lock();
        let Some(Backlog { written, bytes }) = &mut *backlog else {
            return Some(LevelDecoder::new(self, copy, blocks.level));
        };
        written.push(blocks.clone());
        *bytes += blocks.ranges.iter().map(|range| range.len() as u64).product::<u64>()
            * u64::from(self.shape().format.bytes());
        // The list would grow for ever.
        if *bytes > 2 * self.shape().bytes() {
            self.catch_up(copy, &mut backlog);
        }
        None
    }

    /// The decoded copy, which writers keep fresh from now on. One that is under way waits, and so has the last word.
    pub(super) fn keep_decoded(&self) -> Option<&BufferSlice> {
        let copy = self.decoded.as_ref()?;
        self.catch_up(copy, &mut copy.backlog.lock());
        Some(&copy.memory)
    }

    fn catch_up(&self, copy: &DecodedCopy, backlog: &mut Option<Backlog>) {
        for BlockBox { level, ranges: [columns, rows, slices] } in backlog.take().unwrap_or_default().written {
            let decoder = LevelDecoder::new(self, copy, level);
            for slice in slices {
                rows.clone().for_each(|row| decoder.decode(columns.clone(), row, slice));
            }
        }
    }
}

pub(crate) struct LevelDecoder<'a> {
    texture: &'a Texture,
    copy: &'a DecodedCopy,
    blocks: LevelLayout,
    texels: LevelLayout,
}

impl<'a> LevelDecoder<'a> {
    fn new(texture: &'a Texture, copy: &'a DecodedCopy, level: u32) -> Self {
        let [blocks, texels] = [*texture.shape(), texture.shape().sampled()].map(|it| it.layout(Aspect::Color, level));
        Self { texture, copy, blocks, texels }
    }

    /// Some of one row of blocks.
    pub fn decode(&self, columns: Range<u32>, row: u32, slice: u32) {
        let Self { blocks, texels, .. } = self;
        assert!(columns.end <= blocks.size[0] && row < blocks.size[1] && slice < blocks.size[2]);
        // This may be the program's own thread.
        let _floats = StandardFloats::enter();
        let [width, height] = blocks.format.block_size();
        let texel_bytes = texels.format.bytes();
        let mut decoded = [0; _];
        let mut block = [0; 16];
        let block = &mut block[..blocks.format.bytes() as usize];
        for column in columns.clone() {
            let source = self.texture.address(blocks.offset_of([column, row, slice]));
            let mut next = [0; 16];
            // SAFETY: the block is inside the texture's memory, and none has more than 16 bytes.
            unsafe { next.as_mut_ptr().copy_from_nonoverlapping(source, block.len()) };
            // Clears and flat areas repeat their blocks.
            if column == columns.start || *block != next[..block.len()] {
                block.copy_from_slice(&next[..block.len()]);
                blocks.format.decode_block(block, &mut decoded);
            }
            let x = column * width;
            let bytes = (width.min(texels.size[0] - x) * texel_bytes) as usize;
            let lines = bytemuck::cast_slice::<_, u8>(&decoded).chunks((width * texel_bytes) as usize);
            for (line, y) in lines.zip(row * height..texels.size[1].min((row + 1) * height)) {
                let target = self.copy.memory.as_ptr().wrapping_add(texels.offset_of([x, y, slice]) as usize);
                // SAFETY: these texels are inside the copy's level, and the line has at least as many.
                unsafe { target.copy_from_nonoverlapping(line.as_ptr(), bytes) };
            }
        }
    }
}
