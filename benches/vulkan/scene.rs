//! A workload, recorded for one driver. As in [`gpu`](super::gpu), each `unsafe` call only has to be valid Vulkan.

use ash::{ext, vk};

use super::gpu::{Bindings, GENERAL, Gpu, Image};
use super::workloads::{PRELUDE, Workload};

const SIZE: vk::Extent2D = vk::Extent2D { width: 1280, height: 720 };
const PIXELS: usize = (SIZE.width * SIZE.height) as usize;
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

pub struct Scene<'a> {
    gpu: &'a Gpu,
    commands: vk::CommandBuffer,
    picture: Image,
}

fn pipeline(gpu: &Gpu, workload: &Workload, bindings: &Bindings) -> vk::Pipeline {
    let stage = |&(stage, source): &(_, &str)| gpu.stage(stage, &format!("{PRELUDE}{source}"));
    let stages = Vec::from_iter(workload.shaders.iter().map(stage));
    let width = (SIZE.width / workload.viewports) as f32;
    let viewport = vk::Viewport::default().width(width).height(SIZE.height as f32).max_depth(1.0);
    let viewports = Vec::from_iter((0..workload.viewports).map(|index| viewport.x(index as f32 * width)));
    let scissors = vec![SIZE.into(); viewports.len()];
    let views = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(workload.topology);
    let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(1);
    let mut lines = (vk::PipelineRasterizationLineStateCreateInfoKHR::default().line_rasterization_mode(workload.line))
        .stippled_line_enable(workload.stippled)
        .line_stipple_factor(2)
        .line_stipple_pattern(0x00FF);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0).push_next(&mut lines);
    let samples = vk::SampleCountFlags::from_raw(workload.samples);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
    let over = (vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA))
        .blend_enable(workload.blends)
        .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
        .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA);
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(std::slice::from_ref(&over));
    let mut targets = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
    let info = (vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(bindings.layout))
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .tessellation_state(&patches)
        .viewport_state(&views)
        .rasterization_state(&raster)
        .multisample_state(&multisample)
        .color_blend_state(&blend)
        .push_next(&mut targets);
    unsafe { gpu.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }.unwrap()[0]
}

fn supports(gpu: &Gpu, workload: &Workload) -> bool {
    let physical = unsafe { gpu.instance.enumerate_physical_devices() }.unwrap()[0];
    let limits = unsafe { gpu.instance.get_physical_device_properties(physical) }.limits;
    let extensions = unsafe { gpu.instance.enumerate_device_extension_properties(physical) }.unwrap();
    let interlocks =
        extensions.iter().any(|it| it.extension_name_as_c_str() == Ok(ext::fragment_shader_interlock::NAME));
    limits.framebuffer_color_sample_counts.as_raw() & workload.samples != 0
        && (interlocks || !workload.shaders.iter().any(|(_, source)| source.contains("interlock")))
}

impl<'a> Scene<'a> {
    /// Nothing if the driver lacks what it needs.
    pub fn new(gpu: &'a Gpu, workload: &Workload) -> Option<Self> {
        supports(gpu, workload).then_some(())?;
        let image = |samples| {
            let info = vk::ImageCreateInfo::default().format(FORMAT).usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
            let info = info.extent(SIZE.into()).array_layers(workload.layers);
            gpu.image_with(info.samples(vk::SampleCountFlags::from_raw(samples)), FORMAT)
        };
        let picture = image(1);
        let target = vk::RenderingAttachmentInfo::default().image_layout(GENERAL).load_op(vk::AttachmentLoadOp::CLEAR);
        let targets = [match workload.samples {
            1 => target.image_view(picture.view),
            samples => (target.image_view(image(samples).view).store_op(vk::AttachmentStoreOp::DONT_CARE))
                .resolve_mode(vk::ResolveModeFlags::AVERAGE)
                .resolve_image_layout(GENERAL)
                .resolve_image_view(picture.view),
        }];
        let pass = vk::RenderingInfo::default().render_area(SIZE.into()).layer_count(workload.layers);

        let memory = gpu.buffer(&vec![0; PIXELS]).handle;
        let whole = [vk::DescriptorBufferInfo { buffer: memory, offset: 0, range: vk::WHOLE_SIZE }];
        let write = vk::WriteDescriptorSet::default().descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
        let bindings = gpu.bindings(&[write.buffer_info(&whole)]);
        let pipeline = pipeline(gpu, workload, &bindings);
        let feedback = ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
        let feedback = feedback.fp();
        let point = vk::PipelineBindPoint::GRAPHICS;
        let commands = gpu.record(None, |commands| unsafe {
            gpu.device.cmd_begin_rendering(commands, &pass.color_attachments(&targets));
            gpu.device.cmd_bind_pipeline(commands, point, pipeline);
            gpu.device.cmd_bind_descriptor_sets(commands, point, bindings.layout, 0, &[bindings.set], &[]);
            if workload.feedback {
                (feedback.cmd_bind_transform_feedback_buffers_ext)(commands, 0, 1, &memory, &0, &vk::WHOLE_SIZE);
                (feedback.cmd_begin_transform_feedback_ext)(commands, 0, 0, std::ptr::null(), std::ptr::null());
            }
            gpu.device.cmd_draw(commands, workload.vertices, workload.instances, 0, 0);
            if workload.feedback {
                (feedback.cmd_end_transform_feedback_ext)(commands, 0, 0, std::ptr::null(), std::ptr::null());
            }
            gpu.device.cmd_end_rendering(commands);
        });
        Some(Self { gpu, commands, picture })
    }

    pub fn draw(&self) {
        let batch = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&self.commands));
        unsafe { self.gpu.device.queue_submit(self.gpu.queue, &[batch], vk::Fence::null()) }.unwrap();
        unsafe { self.gpu.device.queue_wait_idle(self.gpu.queue) }.unwrap();
    }

    pub fn picture(&self) -> Vec<u32> {
        self.draw();
        self.gpu.pixels(&self.picture)
    }
}
