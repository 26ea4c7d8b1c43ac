//! Textures: where each texel lies in the memory that a texture is bound to.
//!
//! A texture is a run of planes: one for each aspect, and one more for the decoded copy of a compressed format. A
//! plane is a run of mip levels, a level of slices (array layers, or the depths of a 3D texture), a slice of samples,
//! and a sample of plain rows. All of it is under 4 GiB, so generated code addresses it with 32-bit offsets.

use std::ops::Range;
use std::sync::Arc;

use super::{BufferSlice, Memory};
use crate::Error;
use crate::format::{Aspect, Format};
use crate::pipeline::texture::{MAX_LEVELS, MAX_SIZE};

/// All that decides a texture's layout. A 1D texture has a height of 1, and only a 3D one has a depth over 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureShape {
    pub format: Format,
    pub size: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
}

/// One mip level of one plane. Offsets and pitches are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelLayout {
    pub format: Format,
    /// Width and height in blocks (texels, unless `format` is compressed), and the number of slices.
    pub size: [u32; 3],
    pub offset: u64,
    pub row_pitch: u64,
    pub sample_pitch: u64,
    pub slice_pitch: u64,
}

impl LevelLayout {
    pub fn bytes(&self) -> u64 {
        self.slice_pitch.saturating_mul(self.size[2].into())
    }

    /// Where the block at `[x, y, slice]` starts.
    pub fn offset_of(&self, [x, y, slice]: [u32; 3]) -> u64 {
        let across = u64::from(x) * u64::from(self.format.bytes());
        self.offset + u64::from(slice) * self.slice_pitch + u64::from(y) * self.row_pitch + across
    }

    fn end(&self) -> u64 {
        self.offset.saturating_add(self.bytes())
    }
}

impl TextureShape {
    /// The most memory that one texture may take. The offsets of a vector that runs past its end do not wrap.
    pub const MAX_BYTES: u64 = u32::MAX as u64 - 1024;

    /// A 2D texture of one level, layer and sample.
    pub fn flat(format: Format, width: u32, height: u32) -> Self {
        Self { format, size: [width, height, 1], layers: 1, levels: 1, samples: 1 }
    }

    /// Width, height and depth of a mip level, in texels.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.size.map(|size| size.unbounded_shr(level).max(1))
    }

    /// How much memory the texture needs. That includes a spare row, which filters may load and give no weight.
    pub fn bytes(&self) -> u64 {
        self.layouts().map(|level| level.end().saturating_add(level.row_pitch)).max().unwrap_or(0)
    }

    /// The layout of a level as a program sees it in copies and in mapped memory.
    ///
    /// # Panics
    /// If the texture has no such aspect or level.
    pub fn layout(&self, aspect: Aspect, level: u32) -> LevelLayout {
        self.plane_layout(self.format.plane(aspect).expect("the format has the aspect"), level)
    }

    /// The layout of a level as shaders see it, which for a compressed format is the decoded copy.
    pub(crate) fn sampled_layout(&self, aspect: Aspect, level: u32) -> LevelLayout {
        self.format.decoded().map_or_else(|| self.layout(aspect, level), |plane| self.plane_layout(plane, level))
    }

    fn plane_layout(&self, plane: Format, level: u32) -> LevelLayout {
        self.layouts().filter(|layout| layout.format == plane).nth(level as usize).expect("the level exists")
    }

    fn layouts(&self) -> impl Iterator<Item = LevelLayout> {
        let planes = self.format.aspects().iter().filter_map(|&aspect| self.format.plane(aspect));
        let levels = planes.chain(self.format.decoded()).flat_map(|plane| (0..self.levels).map(move |at| (plane, at)));
        levels.scan(0, |offset, (format, level)| {
            let [width, height, depth] = self.level_size(level);
            let [block_width, block_height] = format.block_size();
            let size = [width.div_ceil(block_width), height.div_ceil(block_height), depth.saturating_mul(self.layers)];
            let row_pitch = row_pitch(u64::from(size[0]) * u64::from(format.bytes()));
            let sample_pitch = row_pitch.saturating_mul(size[1].into());
            let slice_pitch = sample_pitch.saturating_mul(self.samples.into());
            let layout = LevelLayout { format, size, offset: *offset, row_pitch, sample_pitch, slice_pitch };
            *offset = layout.end().checked_next_multiple_of(Memory::ALIGNMENT as u64).unwrap_or(u64::MAX);
            Some(layout)
        })
    }
}

/// Rows a multiple of 1 KiB apart would put a column of texels into a few sets of the cache, so those get a line more.
fn row_pitch(bytes: u64) -> u64 {
    let pitch = bytes.next_multiple_of(16);
    if pitch.is_multiple_of(1024) { pitch + 64 } else { pitch }
}

/// A shape, bound to memory that holds all of it.
#[derive(Debug)]
pub struct Texture {
    shape: TextureShape,
    memory: BufferSlice,
    bytes: usize,
}

impl Texture {
    /// A zeroed texture with memory of its own.
    pub fn allocate(shape: TextureShape) -> Result<Arc<Self>, Error> {
        Self::bind(shape, BufferSlice::allocate(Self::checked_bytes(&shape)?)?)
    }

    /// A texture at the start of `memory`.
    pub fn bind(shape: TextureShape, memory: BufferSlice) -> Result<Arc<Self>, Error> {
        let bytes = Self::checked_bytes(&shape)?;
        if memory.size() < bytes {
            return Err(Error::OutOfMemory { bytes });
        }
        Ok(Arc::new(Self { shape, memory, bytes }))
    }

    fn checked_bytes(shape: &TextureShape) -> Result<usize, Error> {
        let mut extents = shape.size.iter().chain([&shape.layers, &shape.samples]);
        let possible = extents.all(|extent| (1..=MAX_SIZE).contains(extent))
            && (1..=MAX_LEVELS as u32).contains(&shape.levels)
            && shape.format.capabilities().sampled;
        if !possible {
            return Err(Error::Unsupported(format!("cannot make a texture of {shape:?}")));
        }
        match shape.bytes() {
            bytes @ ..=TextureShape::MAX_BYTES => Ok(bytes as usize),
            bytes => Err(Error::OutOfMemory { bytes: bytes as usize }),
        }
    }

    pub fn shape(&self) -> &TextureShape {
        &self.shape
    }

    pub fn memory(&self) -> &BufferSlice {
        &self.memory
    }

    /// The addresses of its own part of the memory.
    pub(crate) fn span(&self) -> Range<usize> {
        self.address(0).addr()..self.address(0).addr() + self.bytes
    }

    pub(crate) fn address(&self, offset: u64) -> *mut u8 {
        self.memory.as_ptr().wrapping_add(offset as usize)
    }
}
