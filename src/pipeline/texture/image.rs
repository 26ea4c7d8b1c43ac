//! An image as generated code sees it: its key, the fields of its descriptor, and loads of its texels.

use std::mem::offset_of;

use super::packed::PackedXy;
use super::{ImageDescriptor, ImageKey, LevelDescriptor, Swizzle};
use crate::format::Format;
use crate::ir::{Builder, F32, I64, Memory, Sharing, U32, Unit, Word};
use crate::shader::{Dimension, ImageType};

#[derive(Clone, Copy)]
pub struct Image<'f> {
    pub f: &'f Builder,
    pub ty: ImageType,
    pub key: ImageKey,
    pub format: Format,
    descriptor: Memory<'f>,
}

/// A [`LevelDescriptor`].
#[derive(Clone, Copy)]
pub struct Level<'f> {
    pub size: [U32<'f>; 3],
    pub lengths: [F32<'f>; 3],
    pub extent: PackedXy<'f>,
    steps: PackedXy<'f>,
    pub offset: U32<'f>,
    pub row_pitch: U32<'f>,
    pub slice_pitch: U32<'f>,
}

impl<'f> Image<'f> {
    /// Nothing for a null view, or one that the shader's addressing would not fit.
    pub fn new(ty: ImageType, key: ImageKey, descriptor: I64<'f>) -> Option<Self> {
        let flat = |dimension| matches!(dimension, Dimension::D1 | Dimension::D2);
        let fits = ty.dimension == key.dimension || flat(ty.dimension) && flat(key.dimension);
        let format = key.format.filter(|_| fits)?;
        Some(Self { f: descriptor.builder(), ty, key, format, descriptor: descriptor.memory(Sharing::Constant) })
    }

    pub fn with_key(self, key: ImageKey) -> Self {
        Self { key, ..self }
    }

    /// The address of a descriptor.
    pub fn next_plane(&self) -> I64<'f> {
        self.descriptor.pointer(offset_of!(ImageDescriptor, next_plane))
    }

    pub fn level_count(&self) -> U32<'f> {
        if self.key.mipmapped {
            self.descriptor.field(offset_of!(ImageDescriptor, level_count))
        } else {
            self.f.constant(1)
        }
    }

    pub fn samples(&self) -> U32<'f> {
        self.descriptor.field(offset_of!(ImageDescriptor, samples))
    }

    pub fn sample_pitch(&self) -> U32<'f> {
        self.descriptor.field(offset_of!(ImageDescriptor, sample_pitch))
    }

    /// The fields of [`BlankNotes`](super::BlankNotes).
    pub fn blank_notes(&self) -> (Memory<'f>, U32<'f>) {
        let first = self.descriptor.pointer(offset_of!(ImageDescriptor, blank_notes.first));
        // Not constant, so that no load is hoisted to where the descriptor may be one without notes.
        (first.memory(Sharing::Shared), self.descriptor.field(offset_of!(ImageDescriptor, blank_notes.columns)))
    }

    pub fn first_level(&self) -> Level<'f> {
        self.level(self.f.constant(0))
    }

    /// The index must not be above [`MAX_LEVELS`](super::MAX_LEVELS). Past the view's last level, it gives that one.
    pub fn level(&self, index: U32<'f>) -> Level<'f> {
        let index = if self.key.mipmapped { index } else { self.f.constant(0) };
        let levels = self.descriptor.at(offset_of!(ImageDescriptor, levels) as u32);
        let words = levels.load_words(index * size_of::<LevelDescriptor>() as u32, 10);
        macro_rules! field {
            ($name:ident) => {
                words[offset_of!(LevelDescriptor, $name) / 4]
            };
        }
        let extent = PackedXy(field!(extent));
        let width = if self.key.dimension == Dimension::Buffer { field!(width) } else { extent.x() };
        Level {
            size: [width, extent.y(), field!(slices)],
            lengths: [0, 1, 2].map(|axis| words[offset_of!(LevelDescriptor, lengths) / 4 + axis].cast()),
            extent,
            steps: PackedXy(field!(steps)),
            offset: field!(offset),
            row_pitch: field!(row_pitch),
            slice_pitch: field!(slice_pitch),
        }
    }

    /// From the start of a slice to a texel.
    pub fn offset_of(&self, level: &Level<'f>, texel: PackedXy<'f>) -> U32<'f> {
        texel.dot(level.steps) * if self.key.wide { self.format.bytes() } else { 1 }
    }

    pub fn texels(&self) -> Memory<'f> {
        let sharing = if self.ty.storage { Sharing::Shared } else { Sharing::Constant };
        self.descriptor.pointer(offset_of!(ImageDescriptor, address)).memory(sharing)
    }

    /// The texel at an offset. One that is smaller than a word is followed by other bytes.
    pub fn load(&self, offset: U32<'f>) -> Vec<U32<'f>> {
        self.texels().load_words(offset, self.format.words() as u32)
    }

    /// Applies the view's swizzle.
    pub fn swizzled(&self, channels: [Word<'f>; 4]) -> [Word<'f>; 4] {
        self.key.swizzle.map(|swizzle| match swizzle {
            Swizzle::Zero => self.format.channel_type().zero(self.f),
            Swizzle::One => self.format.channel_type().one(self.f),
            channel => channels[channel as usize],
        })
    }
}

/// Stores a texel, and nothing past it.
pub fn store<'f>(memory: Memory<'f>, offset: U32<'f>, format: Format, texel: &[U32<'f>]) {
    match format.bytes() {
        1 => memory.store_unit(offset, Unit::Byte, texel[0]),
        2 => memory.store_unit(offset, Unit::Half, texel[0]),
        _ => memory.store_words(offset, texel),
    }
}
