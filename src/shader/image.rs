//! Every image instruction, in one form for the samplers.
//!
//! Coordinates, levels, samples and offsets may hold anything, in inactive lanes too. What an operation does not use
//! is a constant zero.

use super::{Binding, ScalarType};
use crate::ir::{Atomic, F32, I32, I64, U32, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    D1,
    D2,
    D3,
    Cube,
    Buffer,
}

impl Dimension {
    /// How many coordinates a sample takes, apart from the layer.
    pub fn coordinates(self) -> usize {
        match self {
            Self::D1 | Self::Buffer => 1,
            Self::D2 => 2,
            Self::D3 | Self::Cube => 3,
        }
    }
}

/// What the shader declares of an image. The bound view may disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    pub dimension: Dimension,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Shaders may write it while this one runs.
    pub storage: bool,
    pub channels: ScalarType,
}

#[derive(Clone, Copy)]
pub struct ImageOp<'f> {
    pub image: Binding<'f>,
    pub ty: ImageType,
    pub action: ImageAction<'f>,
}

/// A place to filter at. A projection is already divided out.
#[derive(Clone, Copy)]
pub struct Lookup<'f> {
    /// For a combined image and sampler, the image's own binding.
    pub sampler: Binding<'f>,
    /// A direction for a cube.
    pub coordinates: [F32<'f>; 3],
    /// Not yet rounded or clamped.
    pub layer: F32<'f>,
    /// In texels.
    pub offset: Option<[I32<'f>; 3]>,
    /// The depth to compare with.
    pub reference: Option<F32<'f>>,
    pub arrangement: Arrangement,
}

#[derive(Clone, Copy)]
pub enum Lod<'f> {
    /// From the coordinates' differences across the quad.
    Implicit {
        bias: Option<F32<'f>>,
    },
    Explicit(F32<'f>),
    /// The coordinates' derivatives along x and y.
    Gradients([[F32<'f>; 3]; 2]),
}

/// One texel. An input attachment is a 2D image whose texel is already worked out, with the view as its layer.
#[derive(Clone, Copy)]
pub struct Texel<'f> {
    pub coordinates: [I32<'f>; 3],
    /// For a cube, six times the layer plus the face.
    pub layer: I32<'f>,
    pub level: I32<'f>,
    pub sample: I32<'f>,
    pub arrangement: Arrangement,
}

/// How the lanes' texels are likely to lie. It is only a hint.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrangement {
    Scattered,
    /// Along a row.
    Rows,
    /// In quads that are side by side.
    Quads,
}

#[derive(Clone, Copy)]
pub enum ImageAction<'f> {
    /// Gives four channels, or one with a reference.
    Sample {
        lookup: Lookup<'f>,
        lod: Lod<'f>,
        min_lod: Option<F32<'f>>,
    },
    /// Gives one channel, or the comparison, of four texels of the first level.
    Gather {
        lookup: Lookup<'f>,
        channel: usize,
    },
    /// Gives two floats: the level that a sample would use, and the level of detail before clamping.
    QueryLod(Lookup<'f>),
    /// Gives four channels, of a sampled or storage image.
    Read(Texel<'f>),
    /// Writes four channels in the active lanes.
    Write(Texel<'f>, [Word<'f>; 4]),
    /// As [`Memory::atomic`](crate::ir::Memory::atomic), on a 32-bit texel.
    Atomic {
        texel: Texel<'f>,
        op: Atomic,
        value: U32<'f>,
        comparand: U32<'f>,
    },
    /// The same on a texel of two words, which it gives.
    WideAtomic {
        texel: Texel<'f>,
        op: Atomic,
        value: I64<'f>,
        comparand: I64<'f>,
    },
    /// Gives a level's extent (two numbers for a cube), followed at once by the number of layers or cubes if arrayed.
    Size {
        level: I32<'f>,
    },
    Levels,
    Samples,
}
