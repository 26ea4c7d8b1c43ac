//! Samplers.

use std::sync::Arc;

use ash::vk;
use nagapipe::internal::device::{self, SamplerState};

use crate::convert;
use crate::ffi::{self, Result};
use crate::object::Create;

pub struct Sampler(pub Arc<device::Sampler>);

impl Create for Sampler {
    type Info<'a> = vk::SamplerCreateInfo<'a>;

    unsafe fn new(info: &vk::SamplerCreateInfo) -> Result<Self> {
        let reduction: vk::SamplerReductionModeCreateInfo = ffi::chained(info.p_next).copied().unwrap_or_default();
        Ok(Self(device::Sampler::new(&SamplerState {
            address: [info.address_mode_u, info.address_mode_v, info.address_mode_w].map(convert::address_mode),
            magnify: convert::filter(info.mag_filter),
            minify: convert::filter(info.min_filter),
            mipmap: convert::mipmap_mode(info.mipmap_mode),
            lod_bias: info.mip_lod_bias,
            min_lod: info.min_lod,
            max_lod: info.max_lod,
            max_anisotropy: if info.anisotropy_enable != vk::FALSE { info.max_anisotropy as u32 } else { 1 },
            compare: (info.compare_enable != vk::FALSE).then(|| convert::compare(info.compare_op)),
            reduction: convert::reduction(reduction.reduction_mode),
            seamless: !info.flags.contains(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT),
            border: border(info),
            unnormalized: info.unnormalized_coordinates != vk::FALSE,
        })))
    }
}

/// It is swizzled as the view says, so the sampler need not be told how.
unsafe fn border(info: &vk::SamplerCreateInfo) -> [u32; 4] {
    const ONE: u32 = 1f32.to_bits();
    match info.border_color {
        vk::BorderColor::FLOAT_OPAQUE_BLACK => [0, 0, 0, ONE],
        vk::BorderColor::INT_OPAQUE_BLACK => [0, 0, 0, 1],
        vk::BorderColor::FLOAT_OPAQUE_WHITE => [ONE; 4],
        vk::BorderColor::INT_OPAQUE_WHITE => [1; 4],
        vk::BorderColor::FLOAT_CUSTOM_EXT | vk::BorderColor::INT_CUSTOM_EXT => {
            let custom = ffi::chained::<vk::SamplerCustomBorderColorCreateInfoEXT>(info.p_next);
            custom.map_or([0; 4], |custom| ffi::read(&custom.custom_border_color, 0))
        }
        // Transparent black. Vulkan lets the field hold anything where no address mode has a border.
        _ => [0; 4],
    }
}
