//! Copies, fills, clears, blits and resolves: the commands that move data without a shader of the program's.

mod convert;
mod copy;
mod host;

use std::sync::Arc;

use crate::Error;
use crate::format::Aspect;
use crate::pipeline::texture::Filter;
use crate::resource::{BufferSlice, Texture};
use crate::runtime::{Runtime, Worker};
use convert::{Input, convert};
use copy::Blocks;
pub use host::HostRows;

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
    /// Refreshes the decoded copy of compressed blocks that were written through a plain view.
    Decode {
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

/// Calls `job` with each number below `count`: on this thread alone, unless there is enough work to pay for waking
/// others. One job costs about as much as copying `bytes`.
fn spread(
    runtime: &Runtime,
    count: usize,
    bytes: usize,
    job: impl Fn(usize, &mut Worker) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    const BATCH_BYTES: usize = 256 << 10;
    let batch = BATCH_BYTES.div_ceil(bytes);
    let batch = if count <= 2 * batch { 2 * batch } else { batch };
    runtime.pool.for_each(count.div_ceil(batch), |at, worker| {
        (at * batch..count.min((at + 1) * batch)).try_for_each(|at| job(at, worker))
    })
}

impl Transfer {
    pub(crate) fn run(&self, runtime: &Runtime) -> Result<(), Error> {
        match self {
            Self::CopyBuffer { source, target } => copy::copy_buffer(runtime, source, target),
            Self::FillBuffer { target, value } => copy::fill_buffer(runtime, target, *value),
            Self::UpdateBuffer { target, data } => copy::update_buffer(runtime, target, data),
            Self::BufferToTexture { source, target } => {
                Blocks::of(target).map_or(Ok(()), |to| to.upload(Some(runtime), source.into()))
            }
            Self::TextureToBuffer { source, target } => {
                Blocks::of(source).map_or(Ok(()), |from| from.download(Some(runtime), target.into()))
            }
            Self::CopyTexture { source, target } => {
                Blocks::of(source).map_or(Ok(()), |from| from.copy_to(Some(runtime), target))
            }
            Self::Decode { target } => Blocks::of(target).map_or(Ok(()), |blocks| blocks.refresh(Some(runtime))),
            Self::Clear { target, value } => convert(runtime, Input::Constant(*value), target),
            &Self::Blit { ref source, ref target, mirrored, filter } => {
                convert(runtime, Input::Filtered { region: source, mirrored, filter }, target)
            }
            Self::Resolve { source, target } => convert(runtime, Input::Samples(source), target),
        }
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
