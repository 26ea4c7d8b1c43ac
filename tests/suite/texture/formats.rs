//! The conversions between texels and channels.

use nagapipe::internal::format::{Format, Layout, Numeric};
use nagapipe::internal::ir::{U32, Word};
use proptest::prelude::RngExt;

use super::lab::{map, rng};

fn decode(format: Format, texels: &[[u32; 4]]) -> Vec<[f32; 4]> {
    map(texels, |_, texel| format.decode(&texel)).into_iter().map(|bits| bits.map(f32::from_bits)).collect()
}

fn encode(format: Format, colors: &[[f32; 4]]) -> Vec<u32> {
    let colors: Vec<_> = colors.iter().map(|color| color.map(f32::to_bits)).collect();
    map(&colors, |_, color| [format.encode(color.map(U32::word))[0].word(); 4]).iter().map(|texel| texel[0]).collect()
}

/// Whether a field's bits have no other spelling, such as another NaN or the other code for -1.
fn is_unique(numeric: Numeric, bits: u8, value: u32) -> bool {
    match (numeric, bits) {
        (Numeric::Snorm, _) => value != 1 << (bits - 1),
        (Numeric::Float, 16) => value & 0x7fff <= 0x7c00,
        (Numeric::Float, 10 | 11) => value <= 31 << (bits - 5),
        _ => true,
    }
}

#[test]
fn every_plain_format_round_trips() {
    let mut rng = rng();
    let texels: Vec<[u32; 4]> = (0..8192).map(|_| rng.random()).chain([[0; 4], [u32::MAX; 4]]).collect();
    let plain = |format: &Format| matches!(format.layout(), Layout::Color(..) | Layout::Depth(..) | Layout::Stencil);
    for format in Format::ALL.iter().copied().filter(plain).filter(|&format| format != Format::Rgb9e5Ufloat) {
        let again = map(&texels, |f, texel| {
            let words = format.encode(format.decode(&texel));
            std::array::from_fn(|at| words.get(at).copied().unwrap_or(f.constant(0)).word())
        });
        let stored = format.channel_bits([true; 4]);
        for (texel, again) in texels.iter().zip(again) {
            assert!(stored.iter().zip(again).all(|(stored, word)| word & !stored == 0), "{format:?} {again:x?}");
            for (field, numeric) in (0..format.channels()).map(|channel| format.channel(channel)) {
                let [before, after] =
                    [*texel, again].map(|texel| texel[field.word()] >> field.shift() & field.unsigned_max());
                assert!(before == after || !is_unique(numeric, field.bits, before), "{format:?} {before:x} {after:x}");
            }
        }
    }
}

#[test]
fn shared_exponents_round_trip_by_value() {
    let (format, mut rng) = (Format::Rgb9e5Ufloat, rng());
    let colors = decode(format, &(0..4096).map(|_| rng.random()).collect::<Vec<_>>());
    let texels: Vec<_> = encode(format, &colors).into_iter().map(|word| [word; 4]).collect();
    assert_eq!(decode(format, &texels), colors);
    assert_eq!(encode(format, &[[0.9999, 0.5, 0.0, 0.0]]), [16 << 27 | 128 << 9 | 256]);
}

#[test]
fn encoding_saturates_and_rounds_to_nearest_but_halves_towards_zero() {
    let cases = [
        (Format::Rgba8Unorm, [0.5, -1.0, 2.0, f32::NAN], 0x00ff_0080),
        (Format::Bgra8UnormSrgb, [0.5, 0.2, f32::INFINITY, 0.5], 0x80bc_7cff),
        (Format::Rgba8Snorm, [-2.0, 0.5, 2.0, f32::NAN], 0x007f_4081),
        (Format::B5g6r5Unorm, [1.0, 0.0, 0.49, 0.0], 0xf80f),
        (Format::Rgb10a2Unorm, [1.0, 0.0, 0.0, 0.6], 0x8000_03ff),
        (Format::Rg16Float, [1.0009, -1e6, 0.0, 0.0], 0xfbff_3c00),
        (Format::Rg16Float, [1.1e-7, f32::INFINITY, 0.0, 0.0], 0x7c00_0001),
        (Format::Rg11b10Ufloat, [1e9, -1.0, f32::INFINITY, 0.0], 0xf800_07bf),
        // Just over halfway between two codes, which rounding to a half first would lose.
        (Format::Rg11b10Ufloat, [1.007_82, 0.0, 0.0, 0.0], 0x3c1),
    ];
    for (format, color, texel) in cases {
        assert_eq!(encode(format, &[color]), [texel], "{format:?}");
    }
}

fn srgb_code(linear: f64) -> f64 {
    255.0 * if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

#[test]
fn srgb_follows_its_curve() {
    let decoded = decode(Format::R8UnormSrgb, &(0..256).map(|code| [code; 4]).collect::<Vec<_>>());
    assert_eq!((decoded[0][0], decoded[255][0]), (0.0, 1.0));
    for (code, color) in decoded.iter().enumerate() {
        assert!((srgb_code(color[0].into()) - code as f64).abs() < 0.1, "{code}");
    }
    let colors: Vec<_> = (0..=20_000).map(|at| [(at as f32 / 20_000.0).powi(2); 4]).collect();
    for (color, code) in colors.iter().zip(encode(Format::R8UnormSrgb, &colors)) {
        assert!((srgb_code(color[0].into()) - f64::from(code)).abs() < 0.54, "{color:?}");
    }
}

#[test]
fn resolving_rounds_the_mean() {
    let resolve = |format: Format, samples: [u32; 4]| {
        map(&[samples], |_, samples| [Word::from(format.resolve(&samples.map(|word| vec![word]))[0]); 4])[0][0]
    };
    assert_eq!(resolve(Format::Rgba8Unorm, [0xff01_01ff, 0xff00_0100, 0xff00_0000, 0xff00_0000]), 0xff00_0140);
    assert_eq!(resolve(Format::R8UnormSrgb, [255, 255, 0, 0]), 188);
    assert_eq!(resolve(Format::R8Uint, [7, 255, 0, 0]), 7);
}

#[test]
fn any_bytes_are_a_compressed_block() {
    let mut rng = rng();
    for format in Format::ALL.iter().filter(|format| format.decoded().is_some()) {
        let (mut first, mut second) = ([0; _], [u32::MAX; _]);
        let [width, height] = format.block_size();
        let words = (width * height * format.decoded().unwrap().bytes() / 4) as usize;
        for _ in 0..500 {
            let block = &rng.random::<[u8; 16]>()[..format.bytes() as usize];
            [&mut first, &mut second].into_iter().for_each(|texels| format.decode_block(block, texels));
            assert_eq!(first[..words], second[..words], "{format:?} leaves texels unwritten");
        }
    }
}

/// lavapipe has neither family. These are the first and last texels that Mesa's OpenGL decodes.
#[test]
fn etc2_and_astc_blocks_decode_as_in_mesa() {
    let cases: [(Format, u128, [[f32; 4]; 2]); 9] = [
        (Format::Etc2Rgb8Unorm, 0xc4bb86c3d1c42710, [[0.9059, 0.8706, 0.6471, 1.0], [0.6392, 0.8314, 0.4431, 1.0]]),
        (Format::Etc2Rgb8A1Unorm, 0xd69882d4bdad6d1d, [[0.4235, 0.1961, 0.102, 1.0], [0.0; 4]]),
        (
            Format::Etc2Rgba8Unorm,
            0x8341f2d23fe78426bbe145dfbad27da8,
            [[0.8706, 1.0, 0.3882, 0.702], [0.6549, 0.7529, 0.0, 0.6549]],
        ),
        (Format::EacR11Snorm, 0xeb96cb9db5609d87, [[0.3284, 0.0, 0.0, 1.0], [0.5396, 0.0, 0.0, 1.0]]),
        (
            Format::EacRg11Unorm,
            0xe332bf79b105f2f9d88e2003971b62d7,
            [[0.936, 0.6585, 0.0, 1.0], [0.8305, 1.0, 0.0, 1.0]],
        ),
        (
            Format::Astc6x5Unorm,
            0x13cb2134a1a08f03dba4628a7df8e5be,
            [[0.9647, 0.4118, 0.5529, 0.5373], [0.8392, 0.3569, 0.4784, 0.4118]],
        ),
        (Format::Astc12x12Unorm, 0, [[1.0, 0.0, 1.0, 1.0]; 2]),
        // These differ only in that the second's endpoints are HDR.
        (Format::Astc4x4Unorm, 0x4200 << 112, [[0.0, 0.0, 0.0, 1.0]; 2]),
        (Format::Astc4x4Unorm, 0x4240 << 112, [[1.0, 0.0, 1.0, 1.0]; 2]),
    ];
    for (format, block, expected) in cases {
        let ([width, height], plain, mut texels) = (format.block_size(), format.decoded().unwrap(), [0; _]);
        format.decode_block(&block.to_be_bytes()[16 - format.bytes() as usize..], &mut texels);
        let word = |texel: u32| [texels[(texel * plain.bytes() / 4) as usize] >> (texel * plain.bytes() % 4 * 8); 4];
        // ASTC is specified at 16 bits, and Mesa cuts those to 8 where nagapipe rounds.
        let tolerance = if width > 4 { 1.1 / 255.0 } else { 1e-4 };
        for (actual, expected) in
            decode(plain, &[0, width * height - 1].map(word)).as_flattened().iter().zip(expected.as_flattened())
        {
            assert!((actual - expected).abs() < tolerance, "{format:?}: {actual}, not {expected}");
        }
    }
}
