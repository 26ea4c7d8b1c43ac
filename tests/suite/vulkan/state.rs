//! Dynamic state, pipeline libraries and dynamic rendering.
//!
//! As in `gpu`, the `unsafe` blocks hold valid Vulkan calls and nothing else.

use std::ptr;

use ash::vk::{self, DynamicState as Dynamic, GraphicsPipelineLibraryFlagsEXT as Subset, ShaderStageFlags as Stage};
use ash::{ext, khr};

use super::DRIVER;
use super::gpu::*;

const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
/// Passes on the word of its first vertex.
const VERTEX: &str = "layout(location = 0) in uint word; layout(location = 0) out uint passed;
    void main() { passed = word; gl_Position = vec4(gl_VertexIndex % 3 / 2 * 4 - 1, gl_VertexIndex % 3 % 2 * 4 - 1, 0, 1); }";
const FRAGMENT: &str = "layout(location = 0) flat in uint word; layout(location = 0) out vec4 color;
    void main() { color = unpackUnorm4x8(word); }";

/// Two images, and vertices whose words count from 100.
struct Scene {
    gpu: Gpu,
    images: [Image; 2],
    bindings: Bindings,
    vertices: Buffer,
}

impl Scene {
    fn new() -> Self {
        let gpu = Gpu::open(&DRIVER).with_everything();
        let images = [(); 2].map(|()| gpu.image(1));
        let input = [vk::DescriptorImageInfo::default().image_view(images[0].view).image_layout(GENERAL)];
        let write = vk::WriteDescriptorSet::default().descriptor_type(vk::DescriptorType::INPUT_ATTACHMENT);
        Self {
            bindings: gpu.bindings(&[write.image_info(&input)]),
            vertices: gpu.buffer(&Vec::from_iter(100..164)),
            images,
            gpu,
        }
    }

    /// Covers the first image, unless `change` has it do something else.
    fn pipeline(
        &self,
        fragment: &str,
        dynamic: &[Dynamic],
        change: impl FnOnce(&mut vk::GraphicsPipelineCreateInfo),
    ) -> vk::Pipeline {
        let stages = [self.gpu.stage(Stage::VERTEX, VERTEX), self.gpu.stage(Stage::FRAGMENT, fragment)];
        let buffers = [vk::VertexInputBindingDescription::default().stride(4)];
        let attributes = [vk::VertexInputAttributeDescription::default().format(vk::Format::R32_UINT)];
        let input = vk::PipelineVertexInputStateCreateInfo::default().vertex_binding_descriptions(&buffers);
        let viewports = [vk::Viewport::default().width(SIDE as f32).height(SIDE as f32).max_depth(1.0)];
        let targets = [vk::ColorComponentFlags::RGBA, vk::ColorComponentFlags::empty()]
            .map(|mask| vk::PipelineColorBlendAttachmentState::default().color_write_mask(mask));
        let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT; 2]);
        let mut info = vk::GraphicsPipelineCreateInfo {
            p_vertex_input_state: &input.vertex_attribute_descriptions(&attributes),
            p_input_assembly_state: &vk::PipelineInputAssemblyStateCreateInfo::default()
                .topology(vk::PrimitiveTopology::TRIANGLE_LIST),
            p_viewport_state: &vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&[AREA]),
            p_rasterization_state: &vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0),
            p_multisample_state: &vk::PipelineMultisampleStateCreateInfo::default()
                .rasterization_samples(vk::SampleCountFlags::TYPE_1),
            p_color_blend_state: &vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets),
            p_dynamic_state: &vk::PipelineDynamicStateCreateInfo::default().dynamic_states(dynamic),
            ..vk::GraphicsPipelineCreateInfo::default()
                .stages(&stages)
                .layout(self.bindings.layout)
                .push_next(&mut rendering)
        };
        change(&mut info);
        unsafe { self.gpu.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }.unwrap()[0]
    }

    /// The first row of each image, which start as 7, after some commands.
    fn rows(&self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> [Vec<u32>; 2] {
        let seven = vk::ClearValue { color: vk::ClearColorValue { float32: [7.0 / 255.0, 0.0, 0.0, 0.0] } };
        let attachments = self.images.each_ref().map(|image| {
            let attachment = vk::RenderingAttachmentInfo::default().image_view(image.view).image_layout(GENERAL);
            attachment.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(seven)
        });
        let info = vk::RenderingInfo::default().render_area(AREA).layer_count(1).color_attachments(&attachments);
        let device = &self.gpu.device;
        self.gpu.run(|commands| unsafe {
            device.cmd_bind_vertex_buffers(commands, 0, &[self.vertices.handle], &[0]);
            device.cmd_bind_descriptor_sets(commands, GRAPHICS, self.bindings.layout, 0, &[self.bindings.set], &[]);
            device.cmd_begin_rendering(commands, &info);
            record(device, commands);
            device.cmd_end_rendering(commands);
        });
        self.images.each_ref().map(|image| self.gpu.pixels(image)[..SIDE as usize].into())
    }

    /// Draws the second triangle in one column.
    fn column(&self, commands: vk::CommandBuffer, x: i32) {
        let scissor = vk::Rect2D { offset: vk::Offset2D { x, y: 0 }, extent: vk::Extent2D { width: 1, height: SIDE } };
        unsafe {
            self.gpu.device.cmd_set_scissor(commands, 0, &[scissor]);
            self.gpu.device.cmd_draw(commands, 3, 1, 3, 0);
        }
    }
}

#[test]
fn each_draw_has_the_dynamic_state_that_was_set_before_it() {
    let scene = Scene::new();
    let dynamic = [Dynamic::SCISSOR, Dynamic::VERTEX_INPUT_BINDING_STRIDE, Dynamic::CULL_MODE];
    let pipeline = scene.pipeline(FRAGMENT, &dynamic, |_| {});
    let [row, _] = scene.rows(|device, commands| unsafe {
        device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
        let [none, all] = [vk::CullModeFlags::NONE, vk::CullModeFlags::FRONT_AND_BACK];
        for (x, stride, cull) in [(0, 4, none), (1, 8, none), (2, 8, all), (3, 0, none)] {
            device.cmd_bind_vertex_buffers2(commands, 0, &[scene.vertices.handle], &[0], None, Some(&[stride]));
            device.cmd_set_cull_mode(commands, cull);
            scene.column(commands, x);
        }
    });
    assert_eq!(row, [103, 106, 7, 100]);
}

#[test]
fn a_pipeline_that_discards_reads_no_state_for_drawing_and_disturbs_none() {
    let scene = Scene::new();
    let draws = scene.pipeline(FRAGMENT, &[Dynamic::SCISSOR], |_| {});
    let discard = vk::PipelineRasterizationStateCreateInfo::default().rasterizer_discard_enable(true);
    let discards = scene.pipeline(FRAGMENT, &[], |info| {
        info.p_rasterization_state = ptr::from_ref(&discard).cast();
        info.p_viewport_state = ptr::dangling();
        info.p_tessellation_state = ptr::dangling();
        info.p_multisample_state = ptr::dangling();
        info.p_depth_stencil_state = ptr::dangling();
        info.p_color_blend_state = ptr::dangling();
    });
    let [row, _] = scene.rows(|device, commands| unsafe {
        device.cmd_bind_pipeline(commands, GRAPHICS, draws);
        scene.column(commands, 1);
        for (pipeline, first) in [(discards, 6), (draws, 9)] {
            device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
            device.cmd_draw(commands, 3, 1, first, 0);
        }
    });
    assert_eq!(row, [7, 109, 7, 7]);
}

#[test]
fn a_test_against_an_attachment_that_the_pass_lacks_is_skipped() {
    let scene = Scene::new();
    let never = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(true).stencil_test_enable(true);
    let format = vk::Format::D32_SFLOAT_S8_UINT;
    let rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT; 2]);
    let rendering = rendering.depth_attachment_format(format).stencil_attachment_format(format);
    let pipeline = scene.pipeline(FRAGMENT, &[], |info| {
        info.p_next = ptr::from_ref(&rendering).cast();
        info.p_depth_stencil_state = ptr::from_ref(&never).cast();
    });
    let [row, _] = scene.rows(|device, commands| unsafe {
        device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
        device.cmd_draw(commands, 3, 1, 0, 0);
    });
    assert_eq!(row, [100; 4]);
}

#[test]
fn the_spare_byte_of_a_copied_depth_takes_no_part_in_the_test() {
    let (scene, format) = (Scene::new(), vk::Format::D24_UNORM_S8_UINT);
    let (gpu, device) = (&scene.gpu, &scene.gpu.device);
    let info = vk::ImageCreateInfo::default().format(format).usage(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT);
    let depth = gpu.image_with(info.array_layers(1), format);
    let depth = Image { layers: depth.layers.aspect_mask(vk::ImageAspectFlags::DEPTH), ..depth };
    let depths = gpu.buffer(&[0, 1, 0xFF00_0000, 0x0100_0000].repeat(SIDE as usize));
    let equal = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(true);
    let equal = equal.depth_compare_op(vk::CompareOp::EQUAL);
    let rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT; 2]);
    let rendering = rendering.depth_attachment_format(format);
    let pipeline = scene.pipeline(FRAGMENT, &[], |info| {
        info.p_next = ptr::from_ref(&rendering).cast();
        info.p_depth_stencil_state = ptr::from_ref(&equal).cast();
    });
    let loaded = |image: &Image| vk::RenderingAttachmentInfo::default().image_view(image.view).image_layout(GENERAL);
    let (colors, tested) = (scene.images.each_ref().map(loaded), loaded(&depth));
    let info = vk::RenderingInfo::default().render_area(AREA).layer_count(1).color_attachments(&colors);
    gpu.run(|commands| unsafe {
        device.cmd_copy_buffer_to_image(commands, depths.handle, depth.handle, GENERAL, &[whole(&depth)]);
        device.cmd_bind_vertex_buffers(commands, 0, &[scene.vertices.handle], &[0]);
        device.cmd_begin_rendering(commands, &info.depth_attachment(&tested));
        device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
        device.cmd_draw(commands, 3, 1, 0, 0);
        device.cmd_end_rendering(commands);
    });
    assert_eq!(gpu.pixels(&scene.images[0])[..4], [100, 0, 100, 100]);
    assert_eq!(gpu.pixels(&depth)[..4], [0, 1, 0, 0]);
}

/// Vulkan forbids this, but Zink 22.3 does it now and then, and Blender's viewport shows it.
#[test]
fn a_pipeline_for_another_colour_format_draws_in_its_attachments() {
    let scene = Scene::new();
    for format in [vk::Format::B8G8R8A8_SRGB, vk::Format::R32G32B32A32_SFLOAT, vk::Format::R16_UINT] {
        let formats = [format; 2];
        let rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
        let pipeline = scene.pipeline(FRAGMENT, &[], |info| info.p_next = ptr::from_ref(&rendering).cast());
        let rows = scene.rows(|device, commands| unsafe {
            device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
            device.cmd_draw(commands, 3, 1, 0, 0);
        });
        assert_eq!(rows, [[100; 4], [7; 4]], "{format:?}");
    }
}

#[test]
fn linked_libraries_draw_with_dynamic_vertex_input_and_several_draws_in_one() {
    let scene = Scene::new();
    let subsets = [
        Subset::VERTEX_INPUT_INTERFACE,
        Subset::PRE_RASTERIZATION_SHADERS,
        Subset::FRAGMENT_SHADER,
        Subset::FRAGMENT_OUTPUT_INTERFACE,
    ];
    let libraries = subsets.map(|subset| {
        let mut part = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(subset);
        scene.pipeline(FRAGMENT, &[Dynamic::VERTEX_INPUT_EXT], |info| {
            part.p_next = info.p_next;
            info.p_next = ptr::from_ref(&part).cast();
            info.flags = vk::PipelineCreateFlags::LIBRARY_KHR;
        })
    });
    let mut linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
    let info = vk::GraphicsPipelineCreateInfo::default().layout(scene.bindings.layout).push_next(&mut linked);
    let [row, _] = scene.rows(|device, commands| unsafe {
        let pipeline = device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None).unwrap()[0];
        libraries.iter().for_each(|library| device.destroy_pipeline(*library, None));
        device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
        let buffer = vk::VertexInputBindingDescription2EXT::default().stride(8).divisor(1);
        let attribute = vk::VertexInputAttributeDescription2EXT::default().format(vk::Format::R32_UINT).offset(4);
        ext::vertex_input_dynamic_state::Device::new(&scene.gpu.instance, device).cmd_set_vertex_input(
            commands,
            &[buffer],
            &[attribute],
        );
        let draws = [0, 6].map(|first_vertex| vk::MultiDrawInfoEXT { first_vertex, vertex_count: 3 });
        (ext::multi_draw::Device::new(&scene.gpu.instance, device).fp().cmd_draw_multi_ext)(
            commands,
            2,
            draws.as_ptr(),
            1,
            0,
            8,
        );
    });
    assert_eq!(row, [113; 4]);
}

#[test]
fn a_draw_reads_a_cleared_attachment_and_writes_another_through_its_location() {
    let scene = Scene::new();
    let fragment = "layout(input_attachment_index = 0, binding = 0) uniform subpassInput before;
        layout(location = 0) out vec4 color; void main() { color = subpassLoad(before) * 3; }";
    let locations =
        vk::RenderingAttachmentLocationInfoKHR::default().color_attachment_locations(&[vk::ATTACHMENT_UNUSED, 0]);
    let mut chained = locations;
    let pipeline = scene.pipeline(fragment, &[Dynamic::COLOR_WRITE_MASK_EXT], |info| {
        chained.p_next = info.p_next;
        info.p_next = ptr::from_ref(&chained).cast();
    });
    let rows = scene.rows(|device, commands| unsafe {
        let local_read = khr::dynamic_rendering_local_read::Device::new(&scene.gpu.instance, device);
        (local_read.fp().cmd_set_rendering_attachment_locations_khr)(commands, &locations);
        let masks = [vk::ColorComponentFlags::RGBA; 2];
        ext::extended_dynamic_state3::Device::new(&scene.gpu.instance, device)
            .cmd_set_color_write_mask(commands, 0, &masks);
        device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
        device.cmd_draw(commands, 3, 1, 0, 0);
    });
    assert_eq!(rows, [[7; 4], [21; 4]]);
}
