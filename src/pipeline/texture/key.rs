//! What texture code is specialised on. Keys hold modes alone, so that few variants serve many textures.

use super::{ImageDescriptor, YcbcrKey};
use crate::format::Format;
use crate::pipeline::state::Compare;
use crate::shader::Dimension;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViewDimension {
    D1,
    D1Array,
    D2,
    D2Array,
    Cube,
    CubeArray,
    D3,
    Buffer,
}

impl ViewDimension {
    /// The dimension that a shader declares for such a view.
    pub fn declared(self) -> Dimension {
        match self {
            Self::D1 | Self::D1Array => Dimension::D1,
            Self::D2 | Self::D2Array => Dimension::D2,
            Self::Cube | Self::CubeArray => Dimension::Cube,
            Self::D3 => Dimension::D3,
            Self::Buffer => Dimension::Buffer,
        }
    }
}

/// Where one channel of a view comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Swizzle {
    Red,
    Green,
    Blue,
    Alpha,
    Zero,
    One,
}

impl Swizzle {
    pub const IDENTITY: [Swizzle; 4] = [Self::Red, Self::Green, Self::Blue, Self::Alpha];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    Nearest,
    Linear,
}

/// What a filter makes of the texels that have weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    WeightedAverage,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressMode {
    Repeat,
    MirrorRepeat,
    ClampToEdge,
    ClampToBorder,
    MirrorClampToEdge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageKey {
    /// A plain format, or none for a null view.
    pub format: Option<Format>,
    pub dimension: Dimension,
    pub swizzle: [Swizzle; 4],
    /// Whether the view has more than one level.
    pub mipmapped: bool,
    /// Whether its rows are 32 KiB or more apart.
    pub wide: bool,
    /// Whether it has mip levels that would not all stay in a core's cache.
    pub large: bool,
    /// Whether it is one multisampled slice, with a note of each tile that is blank.
    pub notes_blanks: bool,
    /// If it is the luma plane of a video frame.
    pub ycbcr: Option<YcbcrKey>,
}

impl ImageKey {
    pub const NULL: Self = Self {
        format: None,
        dimension: Dimension::D2,
        swizzle: Swizzle::IDENTITY,
        mipmapped: false,
        wide: false,
        large: false,
        notes_blanks: false,
        ycbcr: None,
    };

    pub fn new(format: Format, dimension: ViewDimension, swizzle: [Swizzle; 4], image: &ImageDescriptor) -> Self {
        let [width, height, slices] = image.size();
        let dimension = match dimension.declared() {
            Dimension::Cube if width != height || slices < 6 => Dimension::D2,
            dimension => dimension,
        };
        let mipmapped = image.level_count > 1;
        let large = mipmapped && image.levels[0].slice_pitch >= 512 << 10;
        Self {
            format: Some(format),
            dimension,
            swizzle,
            mipmapped,
            large,
            notes_blanks: !image.blank_notes.first.is_null(),
            wide: image.levels[0].is_wide(),
            ycbcr: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SamplerKey {
    pub address: [AddressMode; 3],
    pub magnify: Filter,
    pub minify: Filter,
    pub mipmap: Filter,
    pub compare: Option<Compare>,
    pub reduction: Reduction,
    pub seamless: bool,
    pub anisotropic: bool,
    pub unnormalized: bool,
}

impl SamplerKey {
    /// Whether the level of detail matters even to an image with one level.
    pub fn varies_within_level(&self) -> bool {
        self.magnify != self.minify || self.anisotropic
    }

    /// Whether it ever mixes neighbouring texels.
    pub fn is_linear(&self) -> bool {
        self.magnify == Filter::Linear || self.minify == Filter::Linear
    }
}
