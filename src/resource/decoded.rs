//! The plain texels that shaders read in place of a compressed texture's blocks.
//!
//! They take up to eight times the memory, and a game never draws with much of what it loads. So they have pages of their
//! own, which stay untouched until the texture has a view.

use std::ops::Range;

use parking_lot::Mutex;

use super::{BufferSlice, LevelLayout, Texture};
use crate::Error;
use crate::format::Aspect;

#[derive(Debug)]
pub(super) struct DecodedCopy {
    memory: BufferSlice,
    state: Mutex<State>,
}

#[derive(Debug, PartialEq)]
enum State {
    Unwritten,
    /// Blocks have been written, and not decoded.
    Stale,
    /// Each write decodes its blocks.
    Kept,
}

impl DecodedCopy {
    pub fn new(bytes: usize) -> Result<Self, Error> {
        Ok(Self { memory: BufferSlice::allocate(bytes)?, state: Mutex::new(State::Unwritten) })
    }
}

impl Texture {
    /// Due after a level's blocks are written. If the decoded copy is kept, the writer must refresh it with this.
    pub(crate) fn note_written_blocks(&self, level: u32) -> Option<LevelDecoder<'_>> {
        let copy = self.decoded.as_ref()?;
        let mut state = copy.state.lock();
        if *state != State::Kept {
            *state = State::Stale;
        }
        (*state == State::Kept).then(|| LevelDecoder::new(self, copy, level))
    }

    /// The decoded copy, which writers keep fresh from now on. One that is under way waits here, and so has the last word.
    pub(super) fn keep_decoded(&self) -> Option<&BufferSlice> {
        let copy = self.decoded.as_ref()?;
        let mut state = copy.state.lock();
        if std::mem::replace(&mut *state, State::Kept) == State::Stale {
            (0..self.shape().levels).for_each(|level| LevelDecoder::new(self, copy, level).decode_all());
        }
        Some(&copy.memory)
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

    fn decode_all(&self) {
        let [columns, rows, slices] = self.blocks.size;
        for slice in 0..slices {
            (0..rows).for_each(|row| self.decode(0..columns, row, slice));
        }
    }

    /// Some of one row of blocks.
    pub fn decode(&self, columns: Range<u32>, row: u32, slice: u32) {
        let Self { blocks, texels, .. } = self;
        assert!(columns.end <= blocks.size[0] && row < blocks.size[1] && slice < blocks.size[2]);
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
