//! The formats of video, which have a plane of luma and one or two of chroma.

use std::iter;

use ash::vk::Format as F;

#[derive(Clone, Copy)]
pub struct Planes {
    /// The formats of one channel and of two.
    channels: [F; 2],
    /// Whether Cb and Cr share a plane.
    interleaved: bool,
    /// The luma texels across and down for each one of chroma.
    subsampling: [u32; 2],
}

/// The formats of one channel and of two, and the formats of three planes and of two at 4:2:0, 4:2:2 and 4:4:4.
const DEPTHS: [([F; 2], [[F; 2]; 3]); 4] = [
    (
        [F::R8_UNORM, F::R8G8_UNORM],
        [
            [F::G8_B8_R8_3PLANE_420_UNORM, F::G8_B8R8_2PLANE_420_UNORM],
            [F::G8_B8_R8_3PLANE_422_UNORM, F::G8_B8R8_2PLANE_422_UNORM],
            [F::G8_B8_R8_3PLANE_444_UNORM, F::G8_B8R8_2PLANE_444_UNORM],
        ],
    ),
    (
        [F::R10X6_UNORM_PACK16, F::R10X6G10X6_UNORM_2PACK16],
        [
            [F::G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16, F::G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16],
            [F::G10X6_B10X6_R10X6_3PLANE_422_UNORM_3PACK16, F::G10X6_B10X6R10X6_2PLANE_422_UNORM_3PACK16],
            [F::G10X6_B10X6_R10X6_3PLANE_444_UNORM_3PACK16, F::G10X6_B10X6R10X6_2PLANE_444_UNORM_3PACK16],
        ],
    ),
    (
        [F::R12X4_UNORM_PACK16, F::R12X4G12X4_UNORM_2PACK16],
        [
            [F::G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16, F::G12X4_B12X4R12X4_2PLANE_420_UNORM_3PACK16],
            [F::G12X4_B12X4_R12X4_3PLANE_422_UNORM_3PACK16, F::G12X4_B12X4R12X4_2PLANE_422_UNORM_3PACK16],
            [F::G12X4_B12X4_R12X4_3PLANE_444_UNORM_3PACK16, F::G12X4_B12X4R12X4_2PLANE_444_UNORM_3PACK16],
        ],
    ),
    (
        [F::R16_UNORM, F::R16G16_UNORM],
        [
            [F::G16_B16_R16_3PLANE_420_UNORM, F::G16_B16R16_2PLANE_420_UNORM],
            [F::G16_B16_R16_3PLANE_422_UNORM, F::G16_B16R16_2PLANE_422_UNORM],
            [F::G16_B16_R16_3PLANE_444_UNORM, F::G16_B16R16_2PLANE_444_UNORM],
        ],
    ),
];

impl Planes {
    pub fn of(format: F) -> Option<Self> {
        DEPTHS.into_iter().find_map(|(channels, formats)| {
            let (subsampling, [_, two]) =
                iter::zip([[2, 2], [2, 1], [1, 1]], formats).find(|(_, pair)| pair.contains(&format))?;
            Some(Self { channels, interleaved: format == two, subsampling })
        })
    }

    /// The format and subsampling of each plane.
    pub fn iter(self) -> impl Iterator<Item = (F, [u32; 2])> {
        let [single, double] = self.channels;
        let (chroma, count) = if self.interleaved { (double, 1) } else { (single, 2) };
        iter::once((single, [1, 1])).chain(iter::repeat_n((chroma, self.subsampling), count))
    }
}
