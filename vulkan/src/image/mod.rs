//! Images. An image has one layout, whatever its tiling and whatever barriers say.

pub mod host_copy;
pub mod planes;
pub mod region;
mod sampler;
mod view;

use std::sync::Arc;

use ash::vk;
use nagapipe::internal::device::{Memory, Texture, TextureShape};

pub use sampler::Sampler;
pub use view::{ImageView, YcbcrConversion};

use crate::convert;
use crate::device::Device;
use crate::ffi::{self, Result, failure, fill_chain};
use crate::memory::{self, Bound};
use crate::object::{Create, Handle};
use crate::physical::formats;
use crate::tenants::Lease;
use planes::Planes;

/// Compressed formats that can view each other's blocks, and decode them differently.
const TWINS: [[vk::Format; 2]; 5] = [
    [vk::Format::BC4_UNORM_BLOCK, vk::Format::BC4_SNORM_BLOCK],
    [vk::Format::BC5_UNORM_BLOCK, vk::Format::BC5_SNORM_BLOCK],
    [vk::Format::BC6H_UFLOAT_BLOCK, vk::Format::BC6H_SFLOAT_BLOCK],
    [vk::Format::EAC_R11_UNORM_BLOCK, vk::Format::EAC_R11_SNORM_BLOCK],
    [vk::Format::EAC_R11G11_UNORM_BLOCK, vk::Format::EAC_R11G11_SNORM_BLOCK],
];

/// One of an image's textures. They follow each other in its memory, unless each plane is bound on its own.
struct Part {
    shape: TextureShape,
    offset: u64,
    /// Whether another image may show its texels.
    may_alias: bool,
    /// Whether only passes and transfers write it, unless its memory has another tenant.
    is_plain_attachment: bool,
    texture: Option<Arc<Texture>>,
    lease: Option<Lease>,
}

impl Part {
    fn texture(&self) -> &Arc<Texture> {
        self.texture.as_ref().expect("an image is bound before it is used")
    }
}

impl Bound for Part {
    /// Rounded up, because programs count on twice the size holding two images.
    fn bytes(&self) -> u64 {
        self.shape.bytes().next_multiple_of(Memory::ALIGNMENT as u64)
    }

    fn bind(&mut self, device: &Device, memory: &memory::Memory, offset: u64) -> Result {
        let texture = match self.may_alias && self.shape.format.decoded().is_some() {
            true => memory.shared_texture(self.shape, offset),
            false => Texture::bind(self.shape, memory.tail(offset)),
        };
        let texture = self.texture.insert(texture.map_err(failure(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY))?);
        self.lease = Some(match self.is_plain_attachment {
            true => memory.tenants.lock().lease_to_attachment(texture),
            false => memory.tenants.lock().lease(texture.span()),
        });
        // An OpenGL game never draws with much of what it loads, and Zink makes a view only to draw.
        if device.for_zink && !self.may_alias {
            texture.put_off_decoding();
        }
        Ok(())
    }

    /// Programs map their pools, which ends the tracking of blank tiles. A smaller attachment would gain too, but Zink makes
    /// one of a window's size for each read-back, and fresh pages cost more than that saves.
    fn prefers_own_memory(&self) -> bool {
        self.is_plain_attachment && self.shape.bytes() >= TextureShape::LEAST_UNCACHED_BYTES
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.texture.iter().filter(|_| !self.may_alias).for_each(|texture| texture.discard_decoded());
    }
}

pub struct Image {
    /// Most images have one. A video format has one for each plane. A texture is decoded one way, so a mutable image
    /// of one of [`TWINS`] has a copy of itself in the other.
    parts: Vec<Part>,
    planar: bool,
    /// Whether it is 3D, so that its slices are depths and not layers.
    volume: bool,
    usage: vk::ImageUsageFlags,
}

impl Image {
    pub fn flat(texture: Arc<Texture>) -> Self {
        let parts = vec![Part {
            shape: *texture.shape(),
            offset: 0,
            may_alias: false,
            is_plain_attachment: false,
            texture: Some(texture),
            lease: None,
        }];
        Self { parts, planar: false, volume: false, usage: vk::ImageUsageFlags::INPUT_ATTACHMENT }
    }

    pub fn texture(&self) -> &Arc<Texture> {
        self.parts[0].texture()
    }

    /// The parts that hold these aspects. They are alike, so any can be read, and all must be written.
    fn parts(&self, aspects: vk::ImageAspectFlags) -> &[Part] {
        if self.planar { std::slice::from_ref(&self.parts[plane_index(aspects).unwrap_or(0)]) } else { &self.parts }
    }

    /// Of all the image, or of one plane if it is disjoint.
    unsafe fn requirements(&self, device: vk::Device, plane: vk::ImageAspectFlags, out: &mut vk::MemoryRequirements2) {
        match plane_index(plane).filter(|_| self.is_disjoint()) {
            Some(plane) => memory::requirements2(device, &self.parts[plane], out),
            None => memory::requirements2(device, self, out),
        }
    }

    fn is_disjoint(&self) -> bool {
        self.parts.get(1).is_some_and(|second| second.offset == 0)
    }

    fn layout(&self, wanted: &vk::ImageSubresource) -> vk::SubresourceLayout {
        let aspect = convert::aspects(wanted.aspect_mask).next().expect("a subresource has an aspect");
        let part = &self.parts(wanted.aspect_mask)[0];
        let level = part.shape.layout(aspect, wanted.mip_level);
        vk::SubresourceLayout {
            offset: part.offset + level.offset_of([0, 0, wanted.array_layer]),
            size: if self.volume { level.bytes() } else { level.slice_pitch },
            row_pitch: level.row_pitch,
            array_pitch: level.slice_pitch,
            depth_pitch: level.slice_pitch,
        }
    }
}

fn plane_index(aspect: vk::ImageAspectFlags) -> Option<usize> {
    use vk::ImageAspectFlags as Flag;
    [Flag::PLANE_0, Flag::PLANE_1, Flag::PLANE_2].iter().position(|plane| *plane == aspect)
}

fn shapes(info: &vk::ImageCreateInfo) -> Result<Vec<TextureShape>> {
    let shape = |format, [across, down]: [u32; 2]| {
        Ok(TextureShape {
            format: convert::format(format)?,
            size: [info.extent.width.div_ceil(across), info.extent.height.div_ceil(down), info.extent.depth],
            layers: info.array_layers,
            levels: info.mip_levels,
            samples: info.samples.as_raw(),
        })
    };
    if let Some(planes) = Planes::of(info.format) {
        return planes.iter().map(|(format, subsampling)| shape(format, subsampling)).collect();
    }
    let mutable = info.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT);
    let twins = TWINS.into_iter().filter(|pair| mutable && pair.contains(&info.format));
    let twin = twins.flatten().find(|format| *format != info.format);
    [info.format].into_iter().chain(twin).map(|format| shape(format, [1, 1])).collect()
}

impl Create for Image {
    type Info<'a> = vk::ImageCreateInfo<'a>;

    unsafe fn new(info: &vk::ImageCreateInfo) -> Result<Self> {
        let usage = info.usage | formats::stencil_usage(info.p_next);
        formats::check_image(&info.usage(usage))?;
        let may_alias = info.flags.contains(vk::ImageCreateFlags::ALIAS);
        let attachment = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        let is_plain_attachment = usage.intersects(attachment)
            && !usage.contains(vk::ImageUsageFlags::STORAGE)
            && info.tiling == vk::ImageTiling::OPTIMAL
            && !may_alias;
        let mut parts = Vec::new();
        let mut offset = 0;
        for shape in shapes(info)? {
            if !shape.fits() {
                return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
            }
            let part = Part { shape, offset, may_alias, is_plain_attachment, texture: None, lease: None };
            if !info.flags.contains(vk::ImageCreateFlags::DISJOINT) {
                offset += part.bytes();
            }
            parts.push(part);
        }
        let planar = Planes::of(info.format).is_some();
        Ok(Self { parts, planar, volume: info.image_type == vk::ImageType::TYPE_3D, usage })
    }

    fn foretells_draws(info: &vk::ImageCreateInfo) -> bool {
        !info.usage.contains(vk::ImageUsageFlags::STORAGE)
    }
}

impl Bound for Image {
    fn bytes(&self) -> u64 {
        self.parts.last().map_or(0, |part| part.offset + part.bytes())
    }

    fn bind(&mut self, device: &Device, memory: &memory::Memory, offset: u64) -> Result {
        self.parts.iter_mut().try_for_each(|part| part.bind(device, memory, offset + part.offset))
    }

    fn prefers_own_memory(&self) -> bool {
        !self.planar && self.parts[0].prefers_own_memory()
    }
}

pub unsafe fn requirements2(
    device: vk::Device,
    info: &vk::ImageMemoryRequirementsInfo2,
    out: &mut vk::MemoryRequirements2,
) {
    let plane = ffi::chained::<vk::ImagePlaneMemoryRequirementsInfo>(info.p_next).map(|given| given.plane_aspect);
    info.image.get().requirements(device, plane.unwrap_or_default(), out);
}

pub unsafe fn planned_requirements(
    device: vk::Device,
    info: &vk::DeviceImageMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    match Image::new(ffi::required(info.p_create_info)) {
        Ok(image) => image.requirements(device, info.plane_aspect, out),
        Err(_) => out.memory_requirements = Default::default(),
    }
}

pub unsafe fn bind_images(device: &Device, count: u32, infos: *const vk::BindImageMemoryInfo) -> Result {
    let bind = |info: &vk::BindImageMemoryInfo| {
        let image = info.image.get_mut();
        let shown = ffi::chained::<vk::BindImageMemorySwapchainInfoKHR>(info.p_next)
            .and_then(|alias| Some(alias.swapchain.try_get()?.texture(alias.image_index).clone()));
        let plane = ffi::chained::<vk::BindImagePlaneMemoryInfo>(info.p_next).filter(|_| image.is_disjoint());
        let result = match (shown, plane.and_then(|given| plane_index(given.plane_aspect))) {
            (Some(texture), _) => {
                image.parts[0].texture = Some(texture);
                Ok(())
            }
            (None, Some(plane)) => image.parts[plane].bind(device, info.memory.get(), info.memory_offset),
            (None, None) => image.bind(device, info.memory.get(), info.memory_offset),
        };
        crate::memory::report(info.p_next, result)
    };
    ffi::slice(infos, count).iter().map(bind).reduce(Result::and).unwrap_or(Ok(()))
}

pub fn layout(_: vk::Device, image: &Image, part: &vk::ImageSubresource, out: &mut vk::SubresourceLayout) {
    *out = image.layout(part);
}

pub unsafe fn layout2(
    _: vk::Device,
    image: &Image,
    part: &vk::ImageSubresource2KHR,
    out: &mut vk::SubresourceLayout2KHR,
) {
    out.subresource_layout = image.layout(&part.image_subresource);
    fill_chain!(out.p_next; SubresourceHostMemcpySizeEXT { size: out.subresource_layout.size });
}

pub unsafe fn planned_layout(
    device: vk::Device,
    info: &vk::DeviceImageSubresourceInfoKHR,
    out: &mut vk::SubresourceLayout2KHR,
) {
    if let Ok(image) = Image::new(ffi::required(info.p_create_info)) {
        layout2(device, &image, ffi::required(info.p_subresource), out);
    }
}
