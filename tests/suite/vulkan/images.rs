//! Images: which can be made, copies by the host, resolves, and texels of 64 bits.
//!
//! As in `gpu`, the `unsafe` blocks hold Vulkan calls and nothing else.

use ash::ext;
use ash::vk::{
    self, Format, ImageAspectFlags as Aspect, ImageCreateFlags as Flags, ImageUsageFlags as Usage,
    SampleCountFlags as Samples,
};

use super::DRIVER;
use super::gpu::*;

fn square(format: Format, usage: Usage) -> vk::ImageCreateInfo<'static> {
    let info = vk::ImageCreateInfo::default().format(format).usage(usage).image_type(vk::ImageType::TYPE_2D);
    info.extent(AREA.extent.into()).mip_levels(1).array_layers(1).samples(Samples::TYPE_1)
}

#[test]
fn an_image_that_would_hold_wrong_data_is_refused() {
    let gpu = Gpu::open(&DRIVER);
    let block_views = Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE;
    for info in [
        square(Format::R8G8B8A8_UNORM, Usage::COLOR_ATTACHMENT).samples(Samples::TYPE_16),
        square(Format::BC1_RGBA_UNORM_BLOCK, Usage::STORAGE).flags(block_views),
        square(Format::BC1_RGBA_UNORM_BLOCK, Usage::SAMPLED).tiling(vk::ImageTiling::LINEAR),
        square(Format::D32_SFLOAT, Usage::COLOR_ATTACHMENT),
        square(Format::R8_UNORM, Usage::SAMPLED).flags(Flags::SPARSE_BINDING),
    ] {
        assert_eq!(
            unsafe { gpu.device.create_image(&info, None) },
            Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED),
            "{info:?}"
        );
    }
}

#[test]
fn an_image_takes_a_multiple_of_its_alignment() {
    let gpu = Gpu::open(&DRIVER);
    for format in [Format::R8_UNORM, Format::BC1_RGBA_UNORM_BLOCK, Format::G8_B8_R8_3PLANE_444_UNORM] {
        let info = square(format, Usage::SAMPLED).extent(vk::Extent3D { width: 4, height: 4, depth: 1 });
        let needs = unsafe { gpu.device.get_image_memory_requirements(gpu.device.create_image(&info, None).unwrap()) };
        assert_eq!(needs.size % needs.alignment, 0, "{format:?}");
    }
}

#[test]
fn the_host_copies_rows_with_gaps_in_and_a_corner_out() {
    let gpu = Gpu::open(&DRIVER).with_everything();
    let image = gpu.image_with(square(Format::R32_UINT, Usage::HOST_TRANSFER_EXT | Usage::SAMPLED), Format::R32_UINT);
    let host = ext::host_image_copy::Device::new(&gpu.instance, &gpu.device);
    let words = Vec::from_iter(0..40u32);
    let upload = vk::MemoryToImageCopyEXT::default().host_pointer(words.as_ptr().cast()).memory_row_length(10);
    let upload = [upload.image_subresource(image.layers).image_extent(AREA.extent.into())];
    let mut corner = [0u32; 4];
    let download =
        vk::ImageToMemoryCopyEXT::default().host_pointer(corner.as_mut_ptr().cast()).image_subresource(image.layers);
    let download = [download.image_offset(vk::Offset3D { x: 2, y: 2, z: 0 }).image_extent(vk::Extent3D {
        width: 2,
        height: 2,
        depth: 1,
    })];
    unsafe {
        let info = vk::CopyMemoryToImageInfoEXT::default().dst_image(image.handle).dst_image_layout(GENERAL);
        host.copy_memory_to_image(&info.regions(&upload)).unwrap();
        let info = vk::CopyImageToMemoryInfoEXT::default().src_image(image.handle).src_image_layout(GENERAL);
        host.copy_image_to_memory(&info.regions(&download)).unwrap();
    }
    assert_eq!(corner, [22, 23, 32, 33]);
    assert_eq!(gpu.pixels(&image)[..6], [0, 1, 2, 3, 10, 11]);
}

#[test]
fn the_stencil_of_a_resolve_attachment_is_cleared_although_only_depth_is_resolved() {
    let gpu = Gpu::open(&DRIVER).with_everything();
    let format = Format::D32_SFLOAT_S8_UINT;
    let counts = [Samples::TYPE_4, Samples::TYPE_1];
    let images =
        counts.map(|count| gpu.image_with(square(format, Usage::DEPTH_STENCIL_ATTACHMENT).samples(count), format));
    let attachments = counts.map(|count| {
        let attachment = vk::AttachmentDescription2::default().format(format).samples(count).final_layout(GENERAL);
        attachment.load_op(vk::AttachmentLoadOp::CLEAR).stencil_load_op(vk::AttachmentLoadOp::CLEAR)
    });
    let [drawn, resolved] = [0, 1].map(|index| vk::AttachmentReference2::default().attachment(index).layout(GENERAL));
    let resolve = vk::SubpassDescriptionDepthStencilResolve::default().depth_stencil_resolve_attachment(&resolved);
    let mut resolve = resolve.depth_resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO);
    let subpasses = [vk::SubpassDescription2::default().depth_stencil_attachment(&drawn).push_next(&mut resolve)];
    let clears = [(0.5, 3), (1.0, 7)]
        .map(|(depth, stencil)| vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth, stencil } });
    let views = images.each_ref().map(|image| image.view);
    gpu.run(|commands| unsafe {
        let info = vk::RenderPassCreateInfo2::default().attachments(&attachments).subpasses(&subpasses);
        let pass = gpu.device.create_render_pass2(&info, None).unwrap();
        let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views);
        let framebuffer = gpu.device.create_framebuffer(&info.width(SIDE).height(SIDE).layers(1), None).unwrap();
        let info = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(AREA);
        gpu.device.cmd_begin_render_pass(commands, &info.clear_values(&clears), vk::SubpassContents::INLINE);
        gpu.device.cmd_end_render_pass(commands);
    });
    let first_word = |aspect| gpu.pixels(&Image { layers: images[1].layers.aspect_mask(aspect), ..images[1] })[0];
    assert_eq!([Aspect::DEPTH, Aspect::STENCIL].map(first_word), [0.5f32.to_bits(), 0x0707_0707]);
}

#[test]
fn an_atomic_on_a_texel_of_64_bits_carries_into_its_high_word() {
    let gpu = Gpu::open(&DRIVER).with_everything();
    let image = gpu.image_with(square(Format::R64_UINT, Usage::STORAGE), Format::R64_UINT);
    let results = gpu.buffer(&[0; 4]);
    let texels = [vk::DescriptorImageInfo::default().image_view(image.view).image_layout(GENERAL)];
    let words = [vk::DescriptorBufferInfo::default().buffer(results.handle).range(vk::WHOLE_SIZE)];
    let write = |kind| vk::WriteDescriptorSet::default().descriptor_type(kind);
    let bindings = gpu.bindings(&[
        write(vk::DescriptorType::STORAGE_IMAGE).image_info(&texels),
        write(vk::DescriptorType::STORAGE_BUFFER).buffer_info(&words),
    ]);
    let source = "#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        #extension GL_EXT_shader_image_int64 : require
        layout(binding = 0, r64ui) uniform u64image2D image;
        layout(binding = 1) buffer Results { uint64_t before, after; };
        void main() {
            imageStore(image, ivec2(1), u64vec4(0x2ffffffffUL));
            before = imageAtomicAdd(image, ivec2(1), 6UL);
            after = imageLoad(image, ivec2(1)).x;
        }";
    gpu.compute(gpu.stage(vk::ShaderStageFlags::COMPUTE, source), &bindings).unwrap();
    assert_eq!(results.read(), [u32::MAX, 2, 5, 3]);
}

/// As Zink does to upload from a pixel buffer.
#[test]
fn blocks_that_are_drawn_through_a_plain_view_are_decoded() {
    let gpu = Gpu::open(&DRIVER).with_everything();
    let info = square(Format::BC1_RGBA_UNORM_BLOCK, Usage::SAMPLED)
        .flags(Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE)
        .extent(vk::Extent3D { width: 4 * SIDE, height: 4 * SIDE, depth: 1 });
    let compressed = gpu.image_with(info, Format::R32G32_UINT);
    let plain = gpu.image(1);
    let red_block = vk::ClearValue { color: vk::ClearColorValue { uint32: [0xF800, 0, 0, 0] } };
    let attachment = vk::RenderingAttachmentInfo::default().image_view(compressed.view).image_layout(GENERAL);
    let attachments = [attachment.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(red_block)];
    let rendering = vk::RenderingInfo::default().render_area(AREA).layer_count(1).color_attachments(&attachments);
    let corners = |side: u32| [vk::Offset3D::default(), vk::Offset3D { x: side as i32, y: side as i32, z: 1 }];
    let blit = vk::ImageBlit::default().src_subresource(compressed.layers).src_offsets(corners(4 * SIDE));
    let blit = [blit.dst_subresource(plain.layers).dst_offsets(corners(SIDE))];
    gpu.run(|commands| unsafe {
        gpu.device.cmd_begin_rendering(commands, &rendering);
        gpu.device.cmd_end_rendering(commands);
        gpu.device.cmd_blit_image(
            commands,
            compressed.handle,
            GENERAL,
            plain.handle,
            GENERAL,
            &blit,
            vk::Filter::NEAREST,
        );
    });
    assert_eq!(gpu.pixels(&plain), [0xFF00_00FF; 16]);
}

#[test]
fn blocks_that_are_written_before_or_after_a_first_use_show_through_an_alias() {
    let gpu = Gpu::open(&DRIVER);
    let info = square(Format::BC1_RGBA_UNORM_BLOCK, Usage::TRANSFER_SRC | Usage::TRANSFER_DST).flags(Flags::ALIAS);
    let [written, read] = [(); 2].map(|()| unsafe { gpu.device.create_image(&info, None) }.unwrap());
    let memory = gpu.memory(unsafe { gpu.device.get_image_memory_requirements(written) });
    for image in [written, read] {
        unsafe { gpu.device.bind_image_memory(image, memory, 0) }.unwrap();
    }
    let plain = gpu.image(1);
    let corners = [vk::Offset3D::default(), vk::Offset3D { x: SIDE as i32, y: SIDE as i32, z: 1 }];
    let blit = vk::ImageBlit::default().src_subresource(plain.layers).src_offsets(corners);
    let blit = [blit.dst_subresource(plain.layers).dst_offsets(corners)];
    for (color, texel) in [(0xF800, 0xFF00_00FF), (0x001F, 0xFFFF_0000)] {
        let block = gpu.buffer(&[color, 0]);
        gpu.run(|commands| unsafe {
            gpu.device.cmd_copy_buffer_to_image(commands, block.handle, written, GENERAL, &[whole(&plain)]);
            gpu.device.cmd_blit_image(commands, read, GENERAL, plain.handle, GENERAL, &blit, vk::Filter::NEAREST);
        });
        assert_eq!(gpu.pixels(&plain), [texel; 16]);
    }
}

#[test]
fn a_clear_of_a_large_attachment_replaces_what_was_copied_in_and_keeps_to_its_layers() {
    let gpu = Gpu::open(&DRIVER);
    let (format, extent) = (Format::R8G8B8A8_SRGB, vk::Extent3D { width: 401, height: 299, depth: 1 });
    let image = gpu.image_with(square(format, Usage::COLOR_ATTACHMENT).extent(extent).array_layers(3), format);
    let in_layer = (extent.width * extent.height) as usize;
    let layers = |texels: [u32; 3]| Vec::from_iter(texels.into_iter().flat_map(|texel| vec![texel; in_layer]));
    let clear = |value: f32, first, count| {
        let range = vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(1);
        let (range, color) = (range.base_array_layer(first), vk::ClearColorValue { float32: [value; 4] });
        gpu.run(|commands| unsafe {
            gpu.device.cmd_clear_color_image(commands, image.handle, GENERAL, &color, &[range.layer_count(count)]);
        });
        gpu.pixels(&image)
    };
    const GREY: u32 = 0x337C_7C7C;
    assert!(clear(0.2, 0, 3) == layers([GREY; 3]));
    assert!(clear(0.0, 1, 1) == layers([GREY, 0, GREY]));
    let texels = gpu.buffer(&layers([7; 3]));
    gpu.run(|commands| unsafe {
        gpu.device.cmd_copy_buffer_to_image(commands, texels.handle, image.handle, GENERAL, &[whole(&image)]);
    });
    assert!(clear(0.2, 1, vk::REMAINING_ARRAY_LAYERS) == layers([7, GREY, GREY]));
}

#[test]
fn a_clear_replaces_what_another_tenant_of_the_memory_has_written() {
    #[derive(Clone, Copy, Debug)]
    enum Tenant {
        Buffer,
        Image,
        Host,
    }
    let gpu = Gpu::open(&DRIVER);
    let (device, extent) = (&gpu.device, vk::Extent3D { width: 640, height: 480, depth: 1 });
    let usage = Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let new_image = || unsafe { device.create_image(&square(Format::R32_UINT, usage).extent(extent), None) }.unwrap();
    let needs = unsafe { device.get_image_memory_requirements(new_image()) };
    let range = vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(1).layer_count(1);
    let clear = |image, value| {
        let color = vk::ClearColorValue { uint32: [value; 4] };
        gpu.run(|commands| unsafe { device.cmd_clear_color_image(commands, image, GENERAL, &color, &[range]) });
    };
    // It gives a way to fill the memory.
    let move_in = |tenant, memory| -> Box<dyn Fn()> {
        match tenant {
            Tenant::Buffer => {
                let info = vk::BufferCreateInfo::default().size(4096).usage(vk::BufferUsageFlags::TRANSFER_DST);
                let (buffer, gpu) = (unsafe { device.create_buffer(&info, None) }.unwrap(), &gpu);
                unsafe { device.bind_buffer_memory(buffer, memory, needs.size / 2 / 64 * 64) }.unwrap();
                Box::new(move || gpu.run(|commands| unsafe { device.cmd_fill_buffer(commands, buffer, 0, 4096, 7) }))
            }
            Tenant::Image => {
                let image = new_image();
                unsafe { device.bind_image_memory(image, memory, 0) }.unwrap();
                Box::new(move || clear(image, 7))
            }
            Tenant::Host => {
                let start = unsafe { device.map_memory(memory, 0, needs.size, Default::default()) }.unwrap();
                Box::new(move || unsafe { start.cast::<u8>().write_bytes(7, needs.size as usize) })
            }
        }
    };
    for tenant in [Tenant::Buffer, Tenant::Image, Tenant::Host] {
        for comes_first in [true, false] {
            let (handle, memory) = (new_image(), gpu.memory(needs));
            let early = comes_first.then(|| move_in(tenant, memory));
            unsafe { device.bind_image_memory(handle, memory, 0) }.unwrap();
            clear(handle, 1);
            early.unwrap_or_else(|| move_in(tenant, memory))();
            clear(handle, 1);
            let pixels = gpu.pixels(&Image { handle, extent, ..gpu.image(1) });
            assert!(pixels.iter().all(|&pixel| pixel == 1), "{tenant:?}, first: {comes_first}");
        }
    }
}
