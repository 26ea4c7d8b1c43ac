//! Images, their views, and samplers. An image has one layout, whatever its tiling and whatever barriers say.

use std::{iter, sync::Arc};

use ash::vk;
use nagapipe::internal::device::{self, BufferSlice, SamplerState, Texture, TextureShape, TextureView, ViewRange};
use nagapipe::internal::pipeline::texture::{Filter, Swizzle};

use crate::convert;
use crate::ffi::{self, Result, failure};
use crate::memory::{self, Bound};
use crate::object::{Create, Handle};

/// Compressed formats that can view each other's blocks, and decode them differently.
const TWINS: [[vk::Format; 2]; 5] = [
    [vk::Format::BC4_UNORM_BLOCK, vk::Format::BC4_SNORM_BLOCK],
    [vk::Format::BC5_UNORM_BLOCK, vk::Format::BC5_SNORM_BLOCK],
    [vk::Format::BC6H_UFLOAT_BLOCK, vk::Format::BC6H_SFLOAT_BLOCK],
    [vk::Format::EAC_R11_UNORM_BLOCK, vk::Format::EAC_R11_SNORM_BLOCK],
    [vk::Format::EAC_R11G11_UNORM_BLOCK, vk::Format::EAC_R11G11_SNORM_BLOCK],
];

pub struct Image {
    shape: TextureShape,
    /// Whether it is 3D, so that its slices are depths and not layers.
    pub volume: bool,
    texture: Option<Arc<Texture>>,
    /// A texture is decoded one way, so a mutable image of one of [`TWINS`] ends with a copy of itself in the other.
    twin: Option<Box<Image>>,
}

impl Image {
    pub fn flat(texture: Arc<Texture>) -> Self {
        Self { shape: *texture.shape(), volume: false, texture: Some(texture), twin: None }
    }

    /// All that a copy to this image must write.
    pub fn with_twin(&self) -> impl Iterator<Item = &Self> {
        iter::once(self).chain(self.twin.as_deref())
    }

    fn twin_offset(&self) -> u64 {
        self.shape.bytes().next_multiple_of(device::Memory::ALIGNMENT as u64)
    }

    pub fn texture(&self) -> &Arc<Texture> {
        self.texture.as_ref().expect("an image is bound before it is used")
    }

    fn layout(&self, part: &vk::ImageSubresource) -> vk::SubresourceLayout {
        let aspect = convert::aspects(part.aspect_mask).next().expect("a subresource has an aspect");
        let level = self.shape.layout(aspect, part.mip_level);
        vk::SubresourceLayout {
            offset: level.offset_of([0, 0, part.array_layer]),
            size: if self.volume { level.bytes() } else { level.slice_pitch },
            row_pitch: level.row_pitch,
            array_pitch: level.slice_pitch,
            depth_pitch: level.slice_pitch,
        }
    }
}

impl Create for Image {
    type Info<'a> = vk::ImageCreateInfo<'a>;

    fn new(info: &vk::ImageCreateInfo) -> Result<Self> {
        let shape = TextureShape {
            format: convert::format(info.format)?,
            size: [info.extent.width, info.extent.height, info.extent.depth],
            layers: info.array_layers,
            levels: info.mip_levels,
            samples: info.samples.as_raw(),
        };
        if shape.bytes() > TextureShape::MAX_BYTES {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        let mutable = info.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT);
        let twins = TWINS.into_iter().filter(|pair| mutable && pair.contains(&info.format));
        let twin = twins.flatten().find(|format| *format != info.format);
        let twin = twin.map(|format| Self::new(&info.format(format).flags(Default::default())).map(Box::new));
        Ok(Self { shape, volume: info.image_type == vk::ImageType::TYPE_3D, texture: None, twin: twin.transpose()? })
    }

    fn foretells_draws(info: &vk::ImageCreateInfo) -> bool {
        !info.usage.contains(vk::ImageUsageFlags::STORAGE)
    }
}

impl Bound for Image {
    fn bytes(&self) -> u64 {
        self.twin.as_ref().map_or(self.shape.bytes(), |twin| self.twin_offset() + twin.bytes())
    }

    fn bind(&mut self, memory: BufferSlice) -> Result {
        let rest = memory.tail(self.twin_offset());
        self.texture = Some(Texture::bind(self.shape, memory).map_err(failure(vk::Result::ERROR_UNKNOWN))?);
        self.twin.as_mut().map_or(Ok(()), |twin| twin.bind(rest))
    }
}

pub fn requirements2(device: vk::Device, info: &vk::ImageMemoryRequirementsInfo2, out: &mut vk::MemoryRequirements2) {
    memory::requirements2(device, info.image.get(), out);
}

pub fn bind_images(_: vk::Device, count: u32, infos: *const vk::BindImageMemoryInfo) -> Result {
    ffi::slice(infos, count).iter().try_for_each(|info| {
        let shared = ffi::chained::<vk::BindImageMemorySwapchainInfoKHR>(info.p_next)
            .and_then(|alias| Some(alias.swapchain.try_get()?.texture(alias.image_index).memory().clone()));
        info.image.get_mut().bind(shared.unwrap_or_else(|| info.memory.get().0.tail(info.memory_offset)))
    })
}

pub fn layout(_: vk::Device, image: &Image, part: &vk::ImageSubresource, out: &mut vk::SubresourceLayout) {
    *out = image.layout(part);
}

pub fn layout2(_: vk::Device, image: &Image, part: &vk::ImageSubresource2KHR, out: &mut vk::SubresourceLayout2KHR) {
    out.subresource_layout = image.layout(&part.image_subresource);
}

pub fn planned_layout(
    device: vk::Device,
    info: &vk::DeviceImageSubresourceInfoKHR,
    out: &mut vk::SubresourceLayout2KHR,
) {
    if let Ok(image) = Image::new(ffi::required(info.p_create_info)) {
        layout2(device, &image, ffi::required(info.p_subresource), out);
    }
}

pub struct ImageView(pub Arc<TextureView>);

impl Create for ImageView {
    type Info<'a> = vk::ImageViewCreateInfo<'a>;

    fn new(info: &vk::ImageViewCreateInfo) -> Result<Self> {
        let (part, vk::ComponentMapping { r, g, b, a }) = (info.subresource_range, info.components);
        let range = ViewRange {
            format: convert::format(info.format)?,
            aspect: convert::aspects(part.aspect_mask).next().ok_or(vk::Result::ERROR_UNKNOWN)?,
            dimension: convert::view_dimension(info.view_type),
            levels: convert::span(part.base_mip_level, part.level_count),
            layers: convert::span(part.base_array_layer, part.layer_count),
            swizzle: std::array::from_fn(|channel| match [r, g, b, a][channel] {
                vk::ComponentSwizzle::IDENTITY => Swizzle::IDENTITY[channel],
                other => convert::swizzle(other),
            }),
        };
        let image = info.image.get();
        let image = image.with_twin().find(|image| image.shape.format == range.format).unwrap_or(image);
        Ok(Self(TextureView::new(image.texture(), &range)))
    }
}

pub struct Sampler(pub Arc<device::Sampler>);

impl Create for Sampler {
    type Info<'a> = vk::SamplerCreateInfo<'a>;

    fn new(info: &vk::SamplerCreateInfo) -> Result<Self> {
        Ok(Self(device::Sampler::new(&SamplerState {
            address: [info.address_mode_u, info.address_mode_v, info.address_mode_w].map(convert::address_mode),
            magnify: convert::filter(info.mag_filter),
            minify: convert::filter(info.min_filter),
            mipmap: if info.mipmap_mode == vk::SamplerMipmapMode::LINEAR { Filter::Linear } else { Filter::Nearest },
            lod_bias: info.mip_lod_bias,
            min_lod: info.min_lod,
            max_lod: info.max_lod,
            max_anisotropy: if info.anisotropy_enable != vk::FALSE { info.max_anisotropy as u32 } else { 1 },
            compare: (info.compare_enable != vk::FALSE).then(|| convert::compare(info.compare_op)),
            border: border(info),
            unnormalized: info.unnormalized_coordinates != vk::FALSE,
        })))
    }
}

fn border(info: &vk::SamplerCreateInfo) -> [u32; 4] {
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
        _ => [0; 4],
    }
}

pub fn no_conversion(_: vk::Device, _: &vk::SamplerYcbcrConversionCreateInfo, _: ffi::Allocator, _: *mut vk::SamplerYcbcrConversion) -> Result {
    Err(vk::Result::ERROR_FEATURE_NOT_PRESENT)
}
