//! Textures: where each texel lies in the memory that a texture is bound to.
//!
//! A texture is a run of planes, one for each aspect. A plane is a run of mip levels, a level of slices (array layers, or
//! the depths of a 3D texture), a slice of samples, and a sample of plain rows. All of it is under 4 GiB, so generated code
//! addresses it with 32-bit offsets. A compressed texture's [decoded copy](super::decoded) is laid out as a texture of its own.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::decoded::DecodedCopy;
use super::{BlankSlices, BlankTiles, BufferSlice, Memory};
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

    /// An attachment of this size does not stay in the last cache from one frame to the next.
    pub const LEAST_UNCACHED_BYTES: u64 = 12 << 20;

    /// A smaller attachment stays in a core's own cache, and is cleared in microseconds.
    const LEAST_TRACKED_BYTES: u64 = 1 << 20;

    /// Whether it pays to note which of its tiles are blank.
    pub fn is_worth_tracking(&self) -> bool {
        self.format.capabilities().attachment && self.bytes() >= Self::LEAST_TRACKED_BYTES
    }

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

    /// Whether it and its decoded copy are within [`Self::MAX_BYTES`].
    pub fn fits(&self) -> bool {
        self.bytes().max(self.sampled().bytes()) <= Self::MAX_BYTES
    }

    /// What shaders see, which for a compressed format is the decoded copy.
    pub(crate) fn sampled(&self) -> Self {
        Self { format: self.format.decoded().unwrap_or(self.format), ..*self }
    }

    /// The layout of a level as a program sees it in copies and in mapped memory.
    ///
    /// # Panics
    /// If the texture has no such aspect or level.
    pub fn layout(&self, aspect: Aspect, level: u32) -> LevelLayout {
        let plane = self.format.plane(aspect).expect("the format has the aspect");
        self.layouts().filter(|layout| layout.format == plane).nth(level as usize).expect("the level exists")
    }

    fn layouts(&self) -> impl Iterator<Item = LevelLayout> {
        let planes = self.format.aspects().iter().filter_map(|&aspect| self.format.plane(aspect));
        let levels = planes.flat_map(|plane| (0..self.levels).map(move |at| (plane, at)));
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
    pub(super) decoded: Option<DecodedCopy>,
    blank_tiles: OnceLock<Arc<BlankTiles>>,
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
        let decoded = shape.format.decoded().map(|_| DecodedCopy::new(shape.sampled().bytes() as usize)).transpose()?;
        Ok(Arc::new(Self { shape, memory, bytes, decoded, blank_tiles: OnceLock::new() }))
    }

    fn checked_bytes(shape: &TextureShape) -> Result<usize, Error> {
        let mut extents = shape.size.iter().chain([&shape.layers, &shape.samples]);
        let possible = extents.all(|extent| (1..=MAX_SIZE).contains(extent))
            && (1..=MAX_LEVELS as u32).contains(&shape.levels)
            && shape.format.capabilities().sampled;
        if !possible {
            return Err(Error::Unsupported(format!("cannot make a texture of {shape:?}")));
        }
        let bytes = shape.bytes() as usize;
        if shape.fits() {
            Ok(bytes)
        } else {
            Err(Error::OutOfMemory { bytes: bytes.max(shape.sampled().bytes() as usize) })
        }
    }

    /// For a texture that only passes and transfers will write, before it has views.
    pub fn track_blank_tiles(&self) {
        if self.shape.is_worth_tracking() {
            self.blank_tiles.get_or_init(|| Arc::new(BlankTiles::new(&self.shape)));
        }
    }

    /// For when something else may write it after all.
    pub fn stop_tracking_blank_tiles(&self) {
        self.blank_tiles.get().inspect(|tiles| tiles.distrust());
    }

    pub(crate) fn has_blank_notes(&self) -> bool {
        self.blank_tiles.get().is_some()
    }

    pub(crate) fn forget_blank_tiles(&self) {
        self.blank_tiles.get().inspect(|tiles| tiles.forget_all());
    }

    pub(super) fn blank_slices(&self, aspect: Aspect, level: u32, first: u32) -> Option<BlankSlices> {
        self.blank_tiles.get().filter(|_| level == 0).map(|tiles| tiles.slices(&self.shape, aspect, first))
    }

    pub fn shape(&self) -> &TextureShape {
        &self.shape
    }

    pub fn memory(&self) -> &BufferSlice {
        &self.memory
    }

    /// The addresses of its own part of the memory.
    pub fn span(&self) -> Range<usize> {
        self.address(0).addr()..self.address(0).addr() + self.bytes
    }

    pub(crate) fn address(&self, offset: u64) -> *mut u8 {
        self.memory.as_ptr().wrapping_add(offset as usize)
    }
}
