//! Copies, fills, clears, blits and resolves: the commands that move data without a shader of the program's.

mod convert;
mod copy;

use std::sync::Arc;

use super::{BufferSlice, Error, Texture};
use crate::format::Aspect;
use crate::pipeline::texture::Filter;
use crate::pipeline::texture::convert::{Conversion, RowArgs};
use convert::{Input, convert};
use copy::Blocks;

/// Whatever lies outside a buffer or texture is left out, so no transfer touches other memory.
#[derive(Clone, Debug)]
pub enum Transfer {
    /// Copies as many bytes as both have.
    CopyBuffer {
        source: BufferSlice,
        target: BufferSlice,
    },
    FillBuffer {
        target: BufferSlice,
        value: u32,
    },
    UpdateBuffer {
        target: BufferSlice,
        data: Arc<[u8]>,
    },
    BufferToTexture {
        source: BufferRows,
        target: TextureRegion,
    },
    TextureToBuffer {
        source: TextureRegion,
        target: BufferRows,
    },
    /// Copies the source's blocks and samples, unconverted, to the target's origin.
    CopyTexture {
        source: TextureRegion,
        target: TextureRegion,
    },
    /// The value is the bits of four floats or integers, as the format has them. Depth or stencil is the first.
    Clear {
        target: TextureRegion,
        value: [u32; 4],
    },
    /// Scales one region onto the other and converts its format, reversing the axes that are `mirrored`.
    Blit {
        source: TextureRegion,
        target: TextureRegion,
        mirrored: [bool; 3],
        filter: Filter,
    },
    /// Averages the samples of a float colour format, and takes the first of any other.
    Resolve {
        source: TextureRegion,
        target: TextureRegion,
    },
}

pub type RowWriter<'a> = Box<dyn Fn(&RowArgs) + Sync + 'a>;

/// What transfers need of the device that runs them.
pub trait Workers {
    /// Calls `job` with each number below `count`, on all threads.
    fn for_each(&self, count: usize, job: &(dyn Fn(usize) + Sync));

    /// The compiled [`Conversion::routine`].
    fn routine(&self, conversion: Conversion) -> Result<RowWriter<'_>, Error>;
}

/// Calls `job` with each number below `count`: on this thread alone, unless there is enough work to pay for waking
/// others. One job costs about as much as copying `bytes`.
fn spread(workers: &dyn Workers, count: usize, bytes: usize, job: impl Fn(usize) + Sync) {
    const BATCH_BYTES: usize = 256 << 10;
    let batch = BATCH_BYTES.div_ceil(bytes);
    if count <= 2 * batch {
        return (0..count).for_each(job);
    }
    workers.for_each(count.div_ceil(batch), &|at| (at * batch..count.min((at + 1) * batch)).for_each(&job));
}

impl Transfer {
    pub fn run(&self, workers: &dyn Workers) -> Result<(), Error> {
        match self {
            Self::CopyBuffer { source, target } => copy::copy_buffer(source, target, workers),
            Self::FillBuffer { target, value } => copy::fill_buffer(target, *value, workers),
            Self::UpdateBuffer { target, data } => copy::update_buffer(target, data),
            Self::BufferToTexture { source, target } => {
                Blocks::of(target).iter().for_each(|to| to.upload(source, workers))
            }
            Self::TextureToBuffer { source, target } => {
                Blocks::of(source).iter().for_each(|from| from.download(target, workers))
            }
            Self::CopyTexture { source, target } => {
                Blocks::of(source).iter().for_each(|from| from.copy_to(target, workers))
            }
            Self::Clear { target, value } => convert(Input::Constant(*value), target, workers)?,
            &Self::Blit { ref source, ref target, mirrored, filter } => {
                convert(Input::Filtered { region: source, mirrored, filter }, target, workers)?;
            }
            Self::Resolve { source, target } => convert(Input::Samples(source), target, workers)?,
        }
        Ok(())
    }
}

/// A box of texels in one level of one plane. The third axis counts array layers, or depths in a 3D texture.
#[derive(Clone, Debug)]
pub struct TextureRegion {
    pub texture: Arc<Texture>,
    pub aspect: Aspect,
    pub level: u32,
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

impl TextureRegion {
    /// All of a level.
    pub fn level(texture: &Arc<Texture>, aspect: Aspect, level: u32) -> Self {
        let [width, height, depth] = texture.shape().level_size(level);
        let size = [width, height, depth * texture.shape().layers];
        Self { texture: texture.clone(), aspect, level, origin: [0; 3], size }
    }
}

/// Rows of blocks in a buffer, from its start. Pitches are in bytes.
#[derive(Clone, Debug)]
pub struct BufferRows {
    pub buffer: BufferSlice,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}
