//! Decodes one block of a compressed format. Any bytes are a block: invalid ones give their scheme's error colour.

use super::{Codec, Format, Layout, Numeric, astc};

/// The texels of one block, row by row in its decoded format. ASTC's 12 by 12 is the largest.
pub type DecodedBlock = [u32; 144];

impl Format {
    /// # Panics
    /// If the format is not compressed, or `block` is not the size of its blocks.
    pub fn decode_block(self, block: &[u8], texels: &mut DecodedBlock) {
        let Layout::Compressed(codec, decoded) = self.layout() else { panic!("{self:?} has no blocks") };
        let signed = decoded.numeric() == Numeric::Snorm;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(texels);
        match codec {
            Codec::Bc1Opaque => {
                bcdec_rs::bc1(block, bytes, 16);
                bytes[..64].chunks_mut(4).for_each(|texel| texel[3] = u8::MAX);
            }
            Codec::Bc1 => bcdec_rs::bc1(block, bytes, 16),
            Codec::Bc2 => bcdec_rs::bc2(block, bytes, 16),
            Codec::Bc3 => bcdec_rs::bc3(block, bytes, 16),
            Codec::Bc7 => bcdec_rs::bc7(block, bytes, 16),
            Codec::Bc4 | Codec::Bc5 => channels(block, signed, texels, bc4),
            Codec::Bc6h { signed } => bc6h(block, signed, texels),
            Codec::Etc2 => etc2(block, texels, texture2ddecoder::decode_etc2_rgb_block),
            Codec::Etc2A8 => etc2(block, texels, texture2ddecoder::decode_etc2_rgba8_block),
            Codec::Etc2A1 => {
                etc2(block, texels, texture2ddecoder::decode_etc2_rgba1_block);
                // The decoder leaves a colour in transparent texels, which must be black.
                texels[..16].iter_mut().filter(|texel| **texel >> 24 == 0).for_each(|texel| *texel = 0);
            }
            Codec::EacR | Codec::EacRg => channels(block, signed, texels, eac),
            Codec::Astc(width, height) => {
                let block = u128::from_le_bytes(block.try_into().expect("an ASTC block has 16 bytes"));
                let texels = bytemuck::cast_slice_mut(&mut texels[..usize::from(width * height)]);
                astc::decode(block, [width.into(), height.into()], texels);
            }
        }
    }
}

fn from_bgra(texel: u32) -> u32 {
    texel.swap_bytes().rotate_right(8)
}

fn etc2(block: &[u8], texels: &mut DecodedBlock, decode: fn(&[u8], &mut [u32])) {
    decode(block, texels);
    texels[..16].iter_mut().for_each(|texel| *texel = from_bgra(*texel));
}

fn bc6h(block: &[u8], signed: bool, texels: &mut DecodedBlock) {
    let mut rgb = [0; 16 * 3];
    bcdec_rs::bc6h_half(block, &mut rgb, 4 * 3, signed);
    for (texel, rgb) in bytemuck::cast_slice_mut::<_, [u16; 4]>(texels).iter_mut().zip(rgb.chunks(3)) {
        *texel = [rgb[0], rgb[1], rgb[2], half::f16::ONE.to_bits()];
    }
}

/// Decodes a block with eight bytes for each channel to 16-bit normalised texels.
fn channels(block: &[u8], signed: bool, texels: &mut DecodedBlock, decode: fn(&[u8], bool) -> [f32; 16]) {
    let scale = if signed { f32::from(i16::MAX) } else { f32::from(u16::MAX) };
    let halves: &mut [u16] = bytemuck::cast_slice_mut(texels);
    for (channel, bytes) in block.chunks(8).enumerate() {
        for (half, value) in halves[channel..].iter_mut().step_by(block.len() / 8).zip(decode(bytes, signed)) {
            *half = (value * scale + 0.5_f32.copysign(value)) as i32 as u16;
        }
    }
}

fn bc4(block: &[u8], signed: bool) -> [f32; 16] {
    let mut values = [0.0; 16];
    bcdec_rs::bc4_float(block, &mut values, 4, signed);
    values
}

/// The crate's own EAC decoder keeps only 8 of the 11 bits. ETC2's alpha has the same indices and tables, so decoding
/// it with a base of 128 and a multiplier of 1 gives each texel's modifier.
fn eac(block: &[u8], signed: bool) -> [f32; 16] {
    let mut modifiers = [0; 16];
    let mut probe: [u8; 8] = block.try_into().expect("an EAC channel has 8 bytes");
    probe[..2].copy_from_slice(&[128, 0x10 | block[1] & 0xf]);
    texture2ddecoder::decode_etc2_a8_block(&probe, &mut modifiers);
    let multiplier = (i32::from(block[1] >> 4) * 8).max(1);
    let (base, min, max) = match signed {
        true => (i32::from((block[0] as i8).max(-127)) * 8, -1023, 1023),
        false => (i32::from(block[0]) * 8 + 4, 0, 2047),
    };
    modifiers.map(|texel| (base + ((texel >> 24) as i32 - 128) * multiplier).clamp(min, max) as f32 / max as f32)
}
