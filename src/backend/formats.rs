//! wgpu's names for the formats of the table.

use wgpu::{AstcBlock, AstcChannel, TextureFormat, VertexFormat};

use crate::format::Format;

macro_rules! texture_formats {
    ($($same:ident),*; $($theirs:ident: $ours:ident),*; $($block:ident: $linear:ident $srgb:ident),*) => {
        const TEXTURE_FORMATS: &[(TextureFormat, Format)] = &[
            $((TextureFormat::$same, Format::$same),)*
            $((TextureFormat::$theirs, Format::$ours),)*
            $((TextureFormat::Astc { block: AstcBlock::$block, channel: AstcChannel::Unorm }, Format::$linear),)*
            $((TextureFormat::Astc { block: AstcBlock::$block, channel: AstcChannel::UnormSrgb }, Format::$srgb),)*
        ];
    };
}

macro_rules! vertex_formats {
    ($($theirs:ident: $ours:ident),*) => {
        const VERTEX_FORMATS: &[(VertexFormat, Format)] = &[$((VertexFormat::$theirs, Format::$ours)),*];
    };
}

texture_formats! {
    R8Unorm, R8Snorm, R8Uint, R8Sint, Rg8Unorm, Rg8Snorm, Rg8Uint, Rg8Sint, Rgba8Unorm, Rgba8Snorm, Rgba8Uint,
    Rgba8Sint, Rgba8UnormSrgb, Bgra8Unorm, Bgra8UnormSrgb, R16Unorm, R16Snorm, R16Uint, R16Sint, R16Float,
    Rg16Unorm, Rg16Snorm, Rg16Uint, Rg16Sint, Rg16Float, Rgba16Unorm, Rgba16Snorm, Rgba16Uint, Rgba16Sint,
    Rgba16Float, R32Uint, R32Sint, R32Float, Rg32Uint, Rg32Sint, Rg32Float, Rgba32Uint, Rgba32Sint, Rgba32Float,
    Rgb10a2Unorm, Rgb10a2Uint, Rg11b10Ufloat, Rgb9e5Ufloat, Depth16Unorm, Depth32Float, Stencil8,
    Depth32FloatStencil8, Bc1RgbaUnorm, Bc1RgbaUnormSrgb, Bc2RgbaUnorm, Bc2RgbaUnormSrgb, Bc3RgbaUnorm,
    Bc3RgbaUnormSrgb, Bc4RUnorm, Bc4RSnorm, Bc5RgUnorm, Bc5RgSnorm, Bc6hRgbUfloat, Bc6hRgbFloat, Bc7RgbaUnorm,
    Bc7RgbaUnormSrgb, Etc2Rgb8Unorm, Etc2Rgb8UnormSrgb, Etc2Rgb8A1Unorm, Etc2Rgb8A1UnormSrgb, Etc2Rgba8Unorm,
    Etc2Rgba8UnormSrgb, EacR11Unorm, EacR11Snorm, EacRg11Unorm, EacRg11Snorm;
    Depth24Plus: Depth32Float, Depth24PlusStencil8: Depth32FloatStencil8, R64Uint: Rg32Uint;
    B4x4: Astc4x4Unorm Astc4x4UnormSrgb, B5x4: Astc5x4Unorm Astc5x4UnormSrgb, B5x5: Astc5x5Unorm Astc5x5UnormSrgb,
    B6x5: Astc6x5Unorm Astc6x5UnormSrgb, B6x6: Astc6x6Unorm Astc6x6UnormSrgb, B8x5: Astc8x5Unorm Astc8x5UnormSrgb,
    B8x6: Astc8x6Unorm Astc8x6UnormSrgb, B8x8: Astc8x8Unorm Astc8x8UnormSrgb,
    B10x5: Astc10x5Unorm Astc10x5UnormSrgb, B10x6: Astc10x6Unorm Astc10x6UnormSrgb,
    B10x8: Astc10x8Unorm Astc10x8UnormSrgb, B10x10: Astc10x10Unorm Astc10x10UnormSrgb,
    B12x10: Astc12x10Unorm Astc12x10UnormSrgb, B12x12: Astc12x12Unorm Astc12x12UnormSrgb
}

vertex_formats! {
    Unorm8: R8Unorm, Snorm8: R8Snorm, Uint8: R8Uint, Sint8: R8Sint, Unorm8x2: Rg8Unorm, Snorm8x2: Rg8Snorm,
    Uint8x2: Rg8Uint, Sint8x2: Rg8Sint, Unorm8x4: Rgba8Unorm, Snorm8x4: Rgba8Snorm, Uint8x4: Rgba8Uint,
    Sint8x4: Rgba8Sint, Unorm8x4Bgra: Bgra8Unorm, Unorm16: R16Unorm, Snorm16: R16Snorm, Uint16: R16Uint,
    Sint16: R16Sint, Float16: R16Float, Unorm16x2: Rg16Unorm, Snorm16x2: Rg16Snorm, Uint16x2: Rg16Uint,
    Sint16x2: Rg16Sint, Float16x2: Rg16Float, Unorm16x4: Rgba16Unorm, Snorm16x4: Rgba16Snorm, Uint16x4: Rgba16Uint,
    Sint16x4: Rgba16Sint, Float16x4: Rgba16Float, Uint32: R32Uint, Sint32: R32Sint, Float32: R32Float,
    Uint32x2: Rg32Uint, Sint32x2: Rg32Sint, Float32x2: Rg32Float, Uint32x3: Rgb32Uint, Sint32x3: Rgb32Sint,
    Float32x3: Rgb32Float, Uint32x4: Rgba32Uint, Sint32x4: Rgba32Sint, Float32x4: Rgba32Float,
    Unorm10_10_10_2: Rgb10a2Unorm, Snorm10_10_10_2: Rgb10a2Snorm
}

fn ours<T: PartialEq>(table: &[(T, Format)], wanted: T) -> Option<Format> {
    table.iter().find(|(theirs, _)| *theirs == wanted).map(|&(_, format)| format)
}

impl Format {
    pub fn from_wgpu(format: TextureFormat) -> Option<Format> {
        ours(TEXTURE_FORMATS, format)
    }

    pub fn from_wgpu_vertex(format: VertexFormat) -> Option<Format> {
        ours(VERTEX_FORMATS, format)
    }

    pub fn to_wgpu(self) -> Option<TextureFormat> {
        TEXTURE_FORMATS.iter().find(|(_, ours)| *ours == self).map(|&(theirs, _)| theirs)
    }

    pub fn to_wgpu_vertex(self) -> Option<VertexFormat> {
        VERTEX_FORMATS.iter().find(|(_, ours)| *ours == self).map(|&(theirs, _)| theirs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Numeric;

    #[test]
    fn sizes_agree_with_wgpu() {
        for &(vertex, format) in VERTEX_FORMATS {
            assert_eq!(vertex.size(), u64::from(format.bytes()), "{format:?}");
        }
        for &(texture, format) in TEXTURE_FORMATS {
            assert_eq!(<[u32; 2]>::from(texture.block_dimensions()), format.block_size(), "{format:?}");
            assert!(texture.block_copy_size(None).is_none_or(|bytes| bytes == format.bytes()), "{format:?}");
            assert_eq!(texture.remove_srgb_suffix() != texture, format.numeric() == Numeric::Srgb, "{format:?}");
        }
    }
}
