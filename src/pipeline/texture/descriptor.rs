//! What texture code reads when it runs: the addresses, sizes and numbers that its keys leave out.

use super::BlankNotes;

/// The longest side of a texture, in texels.
pub const MAX_SIZE: u32 = 16384;
pub const MAX_LEVELS: usize = MAX_SIZE.ilog2() as usize + 1;

/// It is loaded four words at a time, and most samples need only the first eight.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct LevelDescriptor {
    /// The width and height, 16 bits each.
    pub(super) extent: u32,
    /// From a texel to the next one across and down, 16 bits each, in bytes; or in texels in a wide image.
    pub(super) steps: u32,
    /// Where the view's first layer starts, from the image's address.
    pub(super) offset: u32,
    pub(super) slice_pitch: u32,
    /// The size once more, since a sample would have to wait for its conversion.
    pub(super) lengths: [f32; 3],
    pub(super) row_pitch: u32,
    /// In full, for texel buffers.
    pub(super) width: u32,
    /// The depth, or the number of layers.
    pub(super) slices: u32,
}

impl LevelDescriptor {
    /// The pitches are those of a texel, a row and a slice.
    pub const fn new(
        [width, height, slices]: [u32; 3],
        offset: u32,
        [bytes, row_pitch, slice_pitch]: [u32; 3],
    ) -> Self {
        let extent = width & 0xffff | height << 16;
        let steps = bytes | row_pitch << 16;
        let lengths = [width as f32, height as f32, slices as f32];
        Self { extent, steps, offset, slice_pitch, lengths, row_pitch, width, slices }
    }

    /// Whether the row pitch is too long for a step, which is signed.
    pub(super) fn is_wide(&self) -> bool {
        self.row_pitch > i16::MAX as u32
    }

    fn with_steps_in_texels(self) -> Self {
        Self { steps: 1 | (self.row_pitch / (self.steps & 0xffff)) << 16, ..self }
    }
}

#[derive(Debug)]
#[repr(C)]
pub struct ImageDescriptor {
    pub(super) address: *mut u8,
    pub(super) level_count: u32,
    pub(super) samples: u32,
    pub(super) sample_pitch: u32,
    /// In a Y'CbCr image.
    pub(super) next_plane: *const ImageDescriptor,
    /// Null unless the key says that it `notes_blanks`.
    pub(super) blank_notes: BlankNotes,
    /// The last level fills the rest.
    pub(super) levels: [LevelDescriptor; MAX_LEVELS + 1],
}

// SAFETY: a descriptor is never changed, and only generated code follows its addresses.
unsafe impl Send for ImageDescriptor {}
// SAFETY: as above.
unsafe impl Sync for ImageDescriptor {}

impl ImageDescriptor {
    pub const NULL: Self = Self {
        address: std::ptr::null_mut(),
        level_count: 0,
        samples: 0,
        sample_pitch: 0,
        next_plane: std::ptr::null(),
        blank_notes: BlankNotes { first: std::ptr::null(), columns: 0 },
        levels: [LevelDescriptor::new([0; 3], 0, [0; 3]); _],
    };

    pub fn new(address: *mut u8, levels: &[LevelDescriptor], samples: u32, sample_pitch: u32) -> Self {
        let level_count = levels.len() as u32;
        let stepped = |level: LevelDescriptor| if levels[0].is_wide() { level.with_steps_in_texels() } else { level };
        let levels = std::array::from_fn(|level| stepped(levels[level.min(levels.len() - 1)]));
        Self { address, level_count, samples, sample_pitch, levels, ..Self::NULL }
    }

    pub fn with_blank_notes(self, blank_notes: BlankNotes) -> Self {
        Self { blank_notes, ..self }
    }

    pub fn followed_by(self, next_plane: *const Self) -> Self {
        Self { next_plane, ..self }
    }

    /// The size of the first level.
    pub fn size(&self) -> [u32; 3] {
        [self.levels[0].width, self.levels[0].extent >> 16, self.levels[0].slices]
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
