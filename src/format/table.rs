//! The table of formats. Everything else that nagapipe knows about a format follows from its row here.

use super::Codec::*;
use super::Numeric::*;
use super::{Codec, Field, Fields, Layout, Numeric};

pub(super) struct Row {
    pub layout: Layout,
    pub vulkan: &'static [i32],
}

/// Red, green, blue and alpha, each as its first bit and its width.
const fn packed(bytes: u8, channels: &[(u8, u8)]) -> Fields {
    let mut fields = Fields { bytes, channels: [None; 4] };
    let mut at = 0;
    while at < channels.len() {
        fields.channels[at] = Some(Field { offset: channels[at].0, bits: channels[at].1 });
        at += 1;
    }
    fields
}

const fn array(count: u8, bits: u8) -> Fields {
    packed(count * (bits / 8), [(0, bits), (bits, bits), (2 * bits, bits), (3 * bits, bits)].split_at(count as usize).0)
}

const BGRA8: Fields = packed(4, &[(16, 8), (8, 8), (0, 8), (24, 8)]);
const RGB10A2: Fields = packed(4, &[(0, 10), (10, 10), (20, 10), (30, 2)]);
const BGR10A2: Fields = packed(4, &[(20, 10), (10, 10), (0, 10), (30, 2)]);

const fn color(fields: Fields, numeric: Numeric) -> Layout {
    Layout::Color(fields, numeric)
}

const fn blocks(codec: Codec, decoded: Format) -> Layout {
    Layout::Compressed(codec, decoded)
}

macro_rules! formats {
    ($($name:ident: $layout:expr, $vulkan:expr;)*) => {
        /// A texel or vertex format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Format {
            $($name),*
        }

        impl Format {
            pub const ALL: &[Format] = &[$(Format::$name),*];
        }

        pub(super) static ROWS: [Row; Format::ALL.len()] = [$(Row {
            layout: $layout,
            vulkan: &$vulkan,
        }),*];
    };
}

// Name: layout, [VkFormat];
formats! {
    R8Unorm: color(array(1, 8), Unorm), [9];
    R8Snorm: color(array(1, 8), Snorm), [10];
    R8Uscaled: color(array(1, 8), Uscaled), [11];
    R8Sscaled: color(array(1, 8), Sscaled), [12];
    R8Uint: color(array(1, 8), Uint), [13];
    R8Sint: color(array(1, 8), Sint), [14];
    R8UnormSrgb: color(array(1, 8), Srgb), [15];

    Rg8Unorm: color(array(2, 8), Unorm), [16];
    Rg8Snorm: color(array(2, 8), Snorm), [17];
    Rg8Uscaled: color(array(2, 8), Uscaled), [18];
    Rg8Sscaled: color(array(2, 8), Sscaled), [19];
    Rg8Uint: color(array(2, 8), Uint), [20];
    Rg8Sint: color(array(2, 8), Sint), [21];
    Rg8UnormSrgb: color(array(2, 8), Srgb), [22];

    Rgb8Unorm: color(array(3, 8), Unorm), [23];
    Rgb8Snorm: color(array(3, 8), Snorm), [24];
    Rgb8Uscaled: color(array(3, 8), Uscaled), [25];
    Rgb8Sscaled: color(array(3, 8), Sscaled), [26];
    Rgb8Uint: color(array(3, 8), Uint), [27];
    Rgb8Sint: color(array(3, 8), Sint), [28];

    Rgba8Unorm: color(array(4, 8), Unorm), [37, 51];
    Rgba8Snorm: color(array(4, 8), Snorm), [38, 52];
    Rgba8Uscaled: color(array(4, 8), Uscaled), [39, 53];
    Rgba8Sscaled: color(array(4, 8), Sscaled), [40, 54];
    Rgba8Uint: color(array(4, 8), Uint), [41, 55];
    Rgba8Sint: color(array(4, 8), Sint), [42, 56];
    Rgba8UnormSrgb: color(array(4, 8), Srgb), [43, 57];

    Bgra8Unorm: color(BGRA8, Unorm), [44];
    Bgra8Snorm: color(BGRA8, Snorm), [45];
    Bgra8Uscaled: color(BGRA8, Uscaled), [46];
    Bgra8Sscaled: color(BGRA8, Sscaled), [47];
    Bgra8Uint: color(BGRA8, Uint), [48];
    Bgra8Sint: color(BGRA8, Sint), [49];
    Bgra8UnormSrgb: color(BGRA8, Srgb), [50];

    R16Unorm: color(array(1, 16), Unorm), [70];
    R16Snorm: color(array(1, 16), Snorm), [71];
    R16Uscaled: color(array(1, 16), Uscaled), [72];
    R16Sscaled: color(array(1, 16), Sscaled), [73];
    R16Uint: color(array(1, 16), Uint), [74];
    R16Sint: color(array(1, 16), Sint), [75];
    R16Float: color(array(1, 16), Float), [76];

    Rg16Unorm: color(array(2, 16), Unorm), [77];
    Rg16Snorm: color(array(2, 16), Snorm), [78];
    Rg16Uscaled: color(array(2, 16), Uscaled), [79];
    Rg16Sscaled: color(array(2, 16), Sscaled), [80];
    Rg16Uint: color(array(2, 16), Uint), [81];
    Rg16Sint: color(array(2, 16), Sint), [82];
    Rg16Float: color(array(2, 16), Float), [83];

    Rgb16Unorm: color(array(3, 16), Unorm), [84];
    Rgb16Snorm: color(array(3, 16), Snorm), [85];
    Rgb16Uscaled: color(array(3, 16), Uscaled), [86];
    Rgb16Sscaled: color(array(3, 16), Sscaled), [87];
    Rgb16Uint: color(array(3, 16), Uint), [88];
    Rgb16Sint: color(array(3, 16), Sint), [89];
    Rgb16Float: color(array(3, 16), Float), [90];

    Rgba16Unorm: color(array(4, 16), Unorm), [91];
    Rgba16Snorm: color(array(4, 16), Snorm), [92];
    Rgba16Uscaled: color(array(4, 16), Uscaled), [93];
    Rgba16Sscaled: color(array(4, 16), Sscaled), [94];
    Rgba16Uint: color(array(4, 16), Uint), [95];
    Rgba16Sint: color(array(4, 16), Sint), [96];
    Rgba16Float: color(array(4, 16), Float), [97];

    R32Uint: color(array(1, 32), Uint), [98];
    R32Sint: color(array(1, 32), Sint), [99];
    R32Float: color(array(1, 32), Float), [100];

    // To all but a shader, an integer of 64 bits is its two words.
    Rg32Uint: color(array(2, 32), Uint), [101, 110];
    Rg32Sint: color(array(2, 32), Sint), [102, 111];
    Rg32Float: color(array(2, 32), Float), [103];

    Rgb32Uint: color(array(3, 32), Uint), [104];
    Rgb32Sint: color(array(3, 32), Sint), [105];
    Rgb32Float: color(array(3, 32), Float), [106];

    Rgba32Uint: color(array(4, 32), Uint), [107];
    Rgba32Sint: color(array(4, 32), Sint), [108];
    Rgba32Float: color(array(4, 32), Float), [109];

    Rgb10a2Unorm: color(RGB10A2, Unorm), [64];
    Rgb10a2Snorm: color(RGB10A2, Snorm), [65];
    Rgb10a2Uscaled: color(RGB10A2, Uscaled), [66];
    Rgb10a2Sscaled: color(RGB10A2, Sscaled), [67];
    Rgb10a2Uint: color(RGB10A2, Uint), [68];
    Rgb10a2Sint: color(RGB10A2, Sint), [69];

    Bgr10a2Unorm: color(BGR10A2, Unorm), [58];
    Bgr10a2Snorm: color(BGR10A2, Snorm), [59];
    Bgr10a2Uscaled: color(BGR10A2, Uscaled), [60];
    Bgr10a2Sscaled: color(BGR10A2, Sscaled), [61];
    Bgr10a2Uint: color(BGR10A2, Uint), [62];
    Bgr10a2Sint: color(BGR10A2, Sint), [63];

    // Packed formats name their channels from the lowest bit up, as WebGPU does; Vulkan starts at the highest.
    Abgr4Unorm: color(packed(2, &[(12, 4), (8, 4), (4, 4), (0, 4)]), Unorm), [2];
    Argb4Unorm: color(packed(2, &[(4, 4), (8, 4), (12, 4), (0, 4)]), Unorm), [3];
    Bgra4Unorm: color(packed(2, &[(8, 4), (4, 4), (0, 4), (12, 4)]), Unorm), [1_000_340_000];
    Rgba4Unorm: color(packed(2, &[(0, 4), (4, 4), (8, 4), (12, 4)]), Unorm), [1_000_340_001];
    B5g6r5Unorm: color(packed(2, &[(11, 5), (5, 6), (0, 5)]), Unorm), [4];
    R5g6b5Unorm: color(packed(2, &[(0, 5), (5, 6), (11, 5)]), Unorm), [5];
    A1bgr5Unorm: color(packed(2, &[(11, 5), (6, 5), (1, 5), (0, 1)]), Unorm), [6];
    A1rgb5Unorm: color(packed(2, &[(1, 5), (6, 5), (11, 5), (0, 1)]), Unorm), [7];
    Bgr5a1Unorm: color(packed(2, &[(10, 5), (5, 5), (0, 5), (15, 1)]), Unorm), [8];
    Rgb5a1Unorm: color(packed(2, &[(0, 5), (5, 5), (10, 5), (15, 1)]), Unorm), [1_000_470_000];
    Rg11b10Ufloat: color(packed(4, &[(0, 11), (11, 11), (22, 10)]), Float), [122];
    Rgb9e5Ufloat: color(packed(4, &[(0, 9), (9, 9), (18, 9)]), SharedExponent), [123];

    // The planes of video, whose bits are at the top of 16.
    R10x6Unorm: color(packed(2, &[(6, 10)]), Unorm), [1_000_156_007];
    Rg10x6Unorm: color(packed(4, &[(6, 10), (22, 10)]), Unorm), [1_000_156_008];
    R12x4Unorm: color(packed(2, &[(4, 12)]), Unorm), [1_000_156_017];
    Rg12x4Unorm: color(packed(4, &[(4, 12), (20, 12)]), Unorm), [1_000_156_018];

    Depth16Unorm: Layout::Depth(array(1, 16), Unorm), [124];
    Depth24Unorm: Layout::Depth(packed(4, &[(0, 24)]), Unorm), [125];
    Depth32Float: Layout::Depth(array(1, 32), Float), [126];
    Stencil8: Layout::Stencil, [127];
    Depth16UnormStencil8: Layout::DepthStencil(Format::Depth16Unorm), [128];
    Depth24UnormStencil8: Layout::DepthStencil(Format::Depth24Unorm), [129];
    Depth32FloatStencil8: Layout::DepthStencil(Format::Depth32Float), [130];

    Bc1RgbUnorm: blocks(Bc1Opaque, Format::Rgba8Unorm), [131];
    Bc1RgbUnormSrgb: blocks(Bc1Opaque, Format::Rgba8UnormSrgb), [132];
    Bc1RgbaUnorm: blocks(Bc1, Format::Rgba8Unorm), [133];
    Bc1RgbaUnormSrgb: blocks(Bc1, Format::Rgba8UnormSrgb), [134];
    Bc2RgbaUnorm: blocks(Bc2, Format::Rgba8Unorm), [135];
    Bc2RgbaUnormSrgb: blocks(Bc2, Format::Rgba8UnormSrgb), [136];
    Bc3RgbaUnorm: blocks(Bc3, Format::Rgba8Unorm), [137];
    Bc3RgbaUnormSrgb: blocks(Bc3, Format::Rgba8UnormSrgb), [138];
    Bc4RUnorm: blocks(Bc4, Format::R16Unorm), [139];
    Bc4RSnorm: blocks(Bc4, Format::R16Snorm), [140];
    Bc5RgUnorm: blocks(Bc5, Format::Rg16Unorm), [141];
    Bc5RgSnorm: blocks(Bc5, Format::Rg16Snorm), [142];
    Bc6hRgbUfloat: blocks(Bc6h { signed: false }, Format::Rgba16Float), [143];
    Bc6hRgbFloat: blocks(Bc6h { signed: true }, Format::Rgba16Float), [144];
    Bc7RgbaUnorm: blocks(Bc7, Format::Rgba8Unorm), [145];
    Bc7RgbaUnormSrgb: blocks(Bc7, Format::Rgba8UnormSrgb), [146];
    Etc2Rgb8Unorm: blocks(Etc2, Format::Rgba8Unorm), [147];
    Etc2Rgb8UnormSrgb: blocks(Etc2, Format::Rgba8UnormSrgb), [148];
    Etc2Rgb8A1Unorm: blocks(Etc2A1, Format::Rgba8Unorm), [149];
    Etc2Rgb8A1UnormSrgb: blocks(Etc2A1, Format::Rgba8UnormSrgb), [150];
    Etc2Rgba8Unorm: blocks(Etc2A8, Format::Rgba8Unorm), [151];
    Etc2Rgba8UnormSrgb: blocks(Etc2A8, Format::Rgba8UnormSrgb), [152];
    EacR11Unorm: blocks(EacR, Format::R16Unorm), [153];
    EacR11Snorm: blocks(EacR, Format::R16Snorm), [154];
    EacRg11Unorm: blocks(EacRg, Format::Rg16Unorm), [155];
    EacRg11Snorm: blocks(EacRg, Format::Rg16Snorm), [156];
    Astc4x4Unorm: blocks(Astc(4, 4), Format::Rgba8Unorm), [157];
    Astc4x4UnormSrgb: blocks(Astc(4, 4), Format::Rgba8UnormSrgb), [158];
    Astc5x4Unorm: blocks(Astc(5, 4), Format::Rgba8Unorm), [159];
    Astc5x4UnormSrgb: blocks(Astc(5, 4), Format::Rgba8UnormSrgb), [160];
    Astc5x5Unorm: blocks(Astc(5, 5), Format::Rgba8Unorm), [161];
    Astc5x5UnormSrgb: blocks(Astc(5, 5), Format::Rgba8UnormSrgb), [162];
    Astc6x5Unorm: blocks(Astc(6, 5), Format::Rgba8Unorm), [163];
    Astc6x5UnormSrgb: blocks(Astc(6, 5), Format::Rgba8UnormSrgb), [164];
    Astc6x6Unorm: blocks(Astc(6, 6), Format::Rgba8Unorm), [165];
    Astc6x6UnormSrgb: blocks(Astc(6, 6), Format::Rgba8UnormSrgb), [166];
    Astc8x5Unorm: blocks(Astc(8, 5), Format::Rgba8Unorm), [167];
    Astc8x5UnormSrgb: blocks(Astc(8, 5), Format::Rgba8UnormSrgb), [168];
    Astc8x6Unorm: blocks(Astc(8, 6), Format::Rgba8Unorm), [169];
    Astc8x6UnormSrgb: blocks(Astc(8, 6), Format::Rgba8UnormSrgb), [170];
    Astc8x8Unorm: blocks(Astc(8, 8), Format::Rgba8Unorm), [171];
    Astc8x8UnormSrgb: blocks(Astc(8, 8), Format::Rgba8UnormSrgb), [172];
    Astc10x5Unorm: blocks(Astc(10, 5), Format::Rgba8Unorm), [173];
    Astc10x5UnormSrgb: blocks(Astc(10, 5), Format::Rgba8UnormSrgb), [174];
    Astc10x6Unorm: blocks(Astc(10, 6), Format::Rgba8Unorm), [175];
    Astc10x6UnormSrgb: blocks(Astc(10, 6), Format::Rgba8UnormSrgb), [176];
    Astc10x8Unorm: blocks(Astc(10, 8), Format::Rgba8Unorm), [177];
    Astc10x8UnormSrgb: blocks(Astc(10, 8), Format::Rgba8UnormSrgb), [178];
    Astc10x10Unorm: blocks(Astc(10, 10), Format::Rgba8Unorm), [179];
    Astc10x10UnormSrgb: blocks(Astc(10, 10), Format::Rgba8UnormSrgb), [180];
    Astc12x10Unorm: blocks(Astc(12, 10), Format::Rgba8Unorm), [181];
    Astc12x10UnormSrgb: blocks(Astc(12, 10), Format::Rgba8UnormSrgb), [182];
    Astc12x12Unorm: blocks(Astc(12, 12), Format::Rgba8Unorm), [183];
    Astc12x12UnormSrgb: blocks(Astc(12, 12), Format::Rgba8UnormSrgb), [184];
}
