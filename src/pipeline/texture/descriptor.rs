//! What texture code reads when it runs: the addresses, sizes and numbers that its keys leave out.

/// The longest side of a texture, in texels.
pub const MAX_SIZE: u32 = 16384;
pub const MAX_LEVELS: usize = MAX_SIZE.ilog2() as usize + 1;

/// The first four words are all that a 2D sample needs, and come in one load.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(32))]
pub struct LevelDescriptor {
    pub(super) width: u32,
    pub(super) height: u32,
    /// Where the view's first layer starts, from the image's address.
    pub(super) offset: u32,
    pub(super) row_pitch: u32,
    /// The depth, or the number of layers.
    pub(super) slices: u32,
    pub(super) slice_pitch: u32,
}

impl LevelDescriptor {
    pub const fn new([width, height, slices]: [u32; 3], offset: u32, [row_pitch, slice_pitch]: [u32; 2]) -> Self {
        Self { width, height, offset, row_pitch, slices, slice_pitch }
    }
}

#[derive(Debug)]
#[repr(C)]
pub struct ImageDescriptor {
    pub(super) address: *mut u8,
    pub(super) level_count: u32,
    pub(super) samples: u32,
    pub(super) sample_pitch: u32,
    /// The last level fills the rest.
    pub(super) levels: [LevelDescriptor; MAX_LEVELS + 1],
}

// SAFETY: a descriptor is never changed, and only generated code follows its address.
unsafe impl Send for ImageDescriptor {}
// SAFETY: as above.
unsafe impl Sync for ImageDescriptor {}

impl ImageDescriptor {
    pub const NULL: Self = Self {
        address: std::ptr::null_mut(),
        level_count: 0,
        samples: 0,
        sample_pitch: 0,
        levels: [LevelDescriptor::new([0; 3], 0, [0; 2]); _],
    };

    pub fn new(address: *mut u8, levels: &[LevelDescriptor], samples: u32, sample_pitch: u32) -> Self {
        let level_count = levels.len() as u32;
        let levels = std::array::from_fn(|level| levels[level.min(levels.len() - 1)]);
        Self { address, level_count, samples, sample_pitch, levels }
    }

    /// The size of the first level.
    pub fn size(&self) -> [u32; 3] {
        [self.levels[0].width, self.levels[0].height, self.levels[0].slices]
    }
}

#[derive(Debug)]
#[repr(C)]
pub struct SamplerDescriptor {
    pub border: [u32; 4],
    pub lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    pub max_anisotropy: f32,
}
