//! Texel and vertex formats: one table, and the sizes, capabilities and conversions that follow from it.
//!
//! A *plain* format is one whose texel is a few bit fields in consecutive bytes. The others are made of plain ones:
//! a combined depth and stencil format has a plane for each, and a compressed format has a decoded copy.

mod astc;
mod blocks;
mod codec;
pub mod srgb;
mod table;

pub use codec::ROUNDER;
pub use table::Format;
use table::{ROWS, Row};

/// How a format is laid out in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Color(Fields, Numeric),
    Depth(Fields, Numeric),
    /// One byte.
    Stencil,
    /// A plane of this depth format and a plane of `Stencil8`.
    DepthStencil(Format),
    /// Blocks, which decode to this plain format.
    Compressed(Codec, Format),
}

/// Where red, green, blue and alpha lie in a little-endian texel. No field crosses a 32-bit word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fields {
    pub bytes: u8,
    pub channels: [Option<Field>; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The first bit, counted from the start of the texel.
    pub offset: u8,
    pub bits: u8,
}

/// What the bits of a field mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    Unorm,
    Snorm,
    /// An unsigned integer that is read as a float.
    Uscaled,
    /// A signed integer that is read as a float.
    Sscaled,
    Uint,
    Sint,
    /// IEEE at 16 and 32 bits; at 10 and 11 bits, a half without its sign and last bits.
    Float,
    /// `Unorm`, with the sRGB curve on all channels but alpha.
    Srgb,
    /// Mantissas that share the exponent in the top five bits.
    SharedExponent,
}

/// A block compression scheme. The decoded format tells signed channels from unsigned ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Bc1Opaque,
    Bc1,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6h {
        signed: bool,
    },
    Bc7,
    Etc2,
    Etc2A1,
    Etc2A8,
    EacR,
    EacRg,
    /// With the block's width and height.
    Astc(u8, u8),
}

/// The type that a shader sees a format's channels as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChannelType {
    Float,
    Uint,
    Sint,
}

/// One plane of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    Color,
    Depth,
    Stencil,
}

/// What nagapipe can do with a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// Can be a texture: sampled, fetched from, copied, and the source of a blit.
    pub sampled: bool,
    pub filtered: bool,
    /// Can be a colour or depth-stencil attachment, multisampled too, and the target of a blit.
    pub attachment: bool,
    pub blended: bool,
    /// Can be a storage texture or a storage texel buffer.
    pub storage: bool,
    pub atomic: bool,
    pub texel_buffer: bool,
    pub vertex: bool,
}

impl Format {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    fn find(matches: impl Fn(&Row) -> bool) -> Option<Format> {
        ROWS.iter().position(matches).map(|at| Format::ALL[at])
    }

    /// The format with this `VkFormat` number.
    pub fn from_vulkan(format: i32) -> Option<Format> {
        Self::find(|row| row.vulkan.contains(&format))
    }

    pub fn to_vulkan(self) -> i32 {
        self.row().vulkan[0]
    }

    pub fn layout(self) -> Layout {
        self.row().layout
    }

    /// The fields of a texel as a shader reads it: decoded if compressed, and the depth of a combined format.
    pub fn fields(self) -> Fields {
        self.texel().0
    }

    /// The meaning of [`Self::fields`].
    pub fn numeric(self) -> Numeric {
        self.texel().1
    }

    fn texel(self) -> (Fields, Numeric) {
        match self.layout() {
            Layout::Color(fields, numeric) | Layout::Depth(fields, numeric) => (fields, numeric),
            Layout::Stencil => Format::R8Uint.texel(),
            Layout::DepthStencil(plain) | Layout::Compressed(_, plain) => plain.texel(),
        }
    }

    /// The size of a texel, or of a block if compressed. Ask a combined format's [`Self::plane`] instead.
    pub fn bytes(self) -> u32 {
        use Codec::*;
        match self.layout() {
            Layout::Compressed(Bc1Opaque | Bc1 | Bc4 | Etc2 | Etc2A1 | EacR, _) => 8,
            Layout::Compressed(..) => 16,
            _ => self.fields().bytes.into(),
        }
    }

    /// How many 32-bit words hold a texel.
    pub fn words(self) -> usize {
        self.bytes().div_ceil(4) as usize
    }

    /// The width and height of a block in texels: 1 by 1 unless compressed.
    pub fn block_size(self) -> [u32; 2] {
        match self.layout() {
            Layout::Compressed(Codec::Astc(width, height), _) => [width.into(), height.into()],
            Layout::Compressed(..) => [4, 4],
            _ => [1, 1],
        }
    }

    /// How many channels are stored. They are always the first of red, green, blue and alpha.
    pub fn channels(self) -> usize {
        self.fields().channels.iter().flatten().count()
    }

    pub fn has_alpha(self) -> bool {
        let opaque =
            matches!(self.layout(), Layout::Compressed(Codec::Bc1Opaque | Codec::Bc6h { .. } | Codec::Etc2, _));
        self.channels() == 4 && !opaque
    }

    pub fn channel_type(self) -> ChannelType {
        match self.numeric() {
            Numeric::Uint => ChannelType::Uint,
            Numeric::Sint => ChannelType::Sint,
            _ => ChannelType::Float,
        }
    }

    /// The range that a float is clamped to when it is stored or blended, if the format is normalised.
    pub fn normalized_range(self) -> Option<(f32, f32)> {
        match self.numeric() {
            Numeric::Unorm | Numeric::Srgb => Some((0.0, 1.0)),
            Numeric::Snorm => Some((-1.0, 1.0)),
            _ => None,
        }
    }

    pub fn aspects(self) -> &'static [Aspect] {
        match self.layout() {
            Layout::Color(..) | Layout::Compressed(..) => &[Aspect::Color],
            Layout::Depth(..) => &[Aspect::Depth],
            Layout::Stencil => &[Aspect::Stencil],
            Layout::DepthStencil(_) => &[Aspect::Depth, Aspect::Stencil],
        }
    }

    /// The format of one aspect's plane, if there is that aspect.
    pub fn plane(self, aspect: Aspect) -> Option<Format> {
        match (self.layout(), aspect) {
            (Layout::DepthStencil(depth), Aspect::Depth) => Some(depth),
            (Layout::DepthStencil(_), Aspect::Stencil) => Some(Format::Stencil8),
            _ => self.aspects().contains(&aspect).then_some(self),
        }
    }

    /// The format of a compressed format's decoded copy.
    pub fn decoded(self) -> Option<Format> {
        match self.layout() {
            Layout::Compressed(_, decoded) => Some(decoded),
            _ => None,
        }
    }

    pub fn capabilities(self) -> Capabilities {
        let (fields, numeric) = self.texel();
        let color = matches!(self.layout(), Layout::Color(..));
        let scaled = matches!(numeric, Numeric::Uscaled | Numeric::Sscaled);
        let float = self.channel_type() == ChannelType::Float;
        let sampled = fields.bytes.is_power_of_two() && !scaled;
        let attachment = sampled && self.decoded().is_none() && numeric != Numeric::SharedExponent;
        let linear = color && numeric != Numeric::Srgb;
        Capabilities {
            sampled,
            filtered: sampled && float,
            attachment,
            blended: attachment && color && float,
            storage: attachment && linear,
            atomic: matches!(self, Format::R32Uint | Format::R32Sint | Format::R32Float),
            texel_buffer: linear && (sampled || fields.bytes == 12),
            vertex: linear && numeric != Numeric::SharedExponent,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_has_a_number_of_its_own() {
        for &format in Format::ALL {
            assert_eq!(Format::from_vulkan(format.to_vulkan()), Some(format));
        }
    }
}
