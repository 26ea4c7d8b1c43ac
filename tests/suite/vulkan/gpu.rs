//! Just enough Vulkan for short tests. It calls a driver without the loader, and frees nothing.
//!
//! Every call is `unsafe` for one reason, that it must be valid Vulkan, so the blocks carry no notes of their own.

use std::{ffi::CStr, fs, path::Path, process::Command};

use ash::{ext, khr, prelude::VkResult, vk};

/// The side of every picture.
pub const SIDE: u32 = 4;
pub const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: SIDE, height: SIDE } };
pub const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
pub const ALL_COMMANDS: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;
const COVER: &str = "void main() { gl_Position = vec4(gl_VertexIndex / 2 * 4 - 1, gl_VertexIndex % 2 * 4 - 1, 0, 1); }";

pub struct Gpu {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub device: ash::Device,
    pub queue: vk::Queue,
    pool: vk::CommandPool,
}

pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    pub words: *mut [u32],
}

impl Buffer {
    pub fn read(&self) -> Vec<u32> {
        unsafe { (*self.words).to_vec() }
    }
}

pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub layers: vk::ImageSubresourceLayers,
    pub extent: vk::Extent3D,
}

/// One descriptor set, and a pipeline layout that has it and a word of push constants.
pub struct Bindings {
    pub set: vk::DescriptorSet,
    pub layout: vk::PipelineLayout,
}

fn spirv(stage: &str, source: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("shader"), format!("#version 450\n{source}")).unwrap();
    let mut compiler = Command::new("glslangValidator");
    compiler.args(["--target-env", "vulkan1.1", "-S", stage, "-o", "words", "shader"]).current_dir(&folder);
    let output = compiler.output().expect("glslangValidator is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    bytemuck::pod_collect_to_vec(&fs::read(folder.path().join("words")).unwrap())
}

impl Gpu {
    pub fn open(library: &Path) -> Self {
        let library = Box::leak(Box::new(unsafe { libloading::Library::new(library) }.unwrap()));
        let negotiate =
            unsafe { library.get::<extern "system" fn(&mut u32)>(b"vk_icdNegotiateLoaderICDInterfaceVersion") };
        negotiate.unwrap()(&mut 5);
        let get_instance_proc_addr = *unsafe { library.get(b"vk_icdGetInstanceProcAddr") }.unwrap();
        Self::new(&unsafe { ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }) })
    }

    pub fn new(entry: &ash::Entry) -> Self {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap();
        let offered = Vec::from_iter(offered.iter().map(|extension| extension.extension_name.as_ptr()));
        let info = vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&offered);
        let instance = unsafe { entry.create_instance(&info, None) }.unwrap();
        let physical = unsafe { instance.enumerate_physical_devices() }.unwrap()[0];
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = [
            khr::swapchain::NAME,
            khr::timeline_semaphore::NAME,
            ext::conditional_rendering::NAME,
            ext::transform_feedback::NAME,
        ]
        .map(CStr::as_ptr);
        let features = unsafe { instance.get_physical_device_features(physical) };
        let mut multiview = vk::PhysicalDeviceMultiviewFeatures::default().multiview(true);
        let mut timelines = vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
        let mut feedback = vk::PhysicalDeviceTransformFeedbackFeaturesEXT::default().transform_feedback(true);
        let mut conditions = vk::PhysicalDeviceConditionalRenderingFeaturesEXT::default().conditional_rendering(true);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        let info = info
            .enabled_features(&features)
            .push_next(&mut multiview)
            .push_next(&mut timelines)
            .push_next(&mut conditions)
            .push_next(&mut feedback);
        let device = unsafe { instance.create_device(physical, &info, None) }.unwrap();
        let (queue, pool) =
            unsafe { (device.get_device_queue(0, 0), device.create_command_pool(&Default::default(), None)) };
        Self { entry: entry.clone(), instance, device, queue, pool: pool.unwrap() }
    }

    /// Another device, with every extension and every feature of Vulkan 1.2 and 1.3, feedback, lines and interlock that is offered.
    pub fn with_everything(self) -> Self {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = unsafe { self.entry.create_instance(&info, None) }.unwrap();
        let physical = unsafe { instance.enumerate_physical_devices() }.unwrap()[0];
        let offered = unsafe { instance.enumerate_device_extension_properties(physical) }.unwrap();
        let offered = Vec::from_iter(offered.iter().map(|extension| extension.extension_name.as_ptr()));
        let mut older = vk::PhysicalDeviceVulkan12Features::default();
        let mut newer = vk::PhysicalDeviceVulkan13Features::default();
        let mut feedback = vk::PhysicalDeviceTransformFeedbackFeaturesEXT::default();
        let mut lines = vk::PhysicalDeviceLineRasterizationFeaturesKHR::default();
        let mut interlock = vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT::default();
        let features = vk::PhysicalDeviceFeatures2::default().push_next(&mut older).push_next(&mut newer);
        let mut features = features.push_next(&mut feedback).push_next(&mut lines).push_next(&mut interlock);
        unsafe { instance.get_physical_device_features2(physical, &mut features) };
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&offered);
        let device = unsafe { instance.create_device(physical, &info.push_next(&mut features), None) }.unwrap();
        let queue = unsafe { device.get_device_queue(0, 0) };
        let pool = unsafe { device.create_command_pool(&Default::default(), None) }.unwrap();
        Self { entry: self.entry, instance, device, queue, pool }
    }

    pub fn memory(&self, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        unsafe { self.device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(needs.size), None) }
            .unwrap()
    }

    pub fn buffer(&self, contents: &[u32]) -> Buffer {
        let usage = vk::BufferUsageFlags::from_raw(0x3ff)
            | vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT
            | vk::BufferUsageFlags::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
        let info = vk::BufferCreateInfo::default().size(size_of_val(contents) as u64).usage(usage);
        unsafe {
            let handle = self.device.create_buffer(&info, None).unwrap();
            let memory = self.memory(self.device.get_buffer_memory_requirements(handle));
            self.device.bind_buffer_memory(handle, memory, 0).unwrap();
            let start = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap();
            let words = std::slice::from_raw_parts_mut(start.cast(), contents.len());
            words.copy_from_slice(contents);
            Buffer { handle, memory, words }
        }
    }

    /// Its texels are four bytes of `R8G8B8A8_UNORM`.
    pub fn image(&self, layer_count: u32) -> Image {
        use vk::ImageUsageFlags as Usage;
        let (format, usage) = (vk::Format::R8G8B8A8_UNORM, Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT);
        self.image_with(vk::ImageCreateInfo::default().format(format).usage(usage).array_layers(layer_count), format)
    }

    /// `info` has the flags, format, usage and layers, and may have a size. The view has a format of its own.
    pub fn image_with(&self, info: vk::ImageCreateInfo, format: vk::Format) -> Image {
        let layer_count = info.array_layers;
        let extent = if info.extent.width == 0 { AREA.extent.into() } else { info.extent };
        let info = info
            .extent(extent)
            .mip_levels(1)
            .image_type(vk::ImageType::TYPE_2D)
            .samples(info.samples.max(vk::SampleCountFlags::TYPE_1));
        let tested = info.usage.contains(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT);
        let aspects = if tested { vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL } else { COLOR };
        let info = info.usage(info.usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspects).level_count(1).layer_count(layer_count);
        let kind = if layer_count == 1 { vk::ImageViewType::TYPE_2D } else { vk::ImageViewType::TYPE_2D_ARRAY };
        unsafe {
            let handle = self.device.create_image(&info, None).unwrap();
            let memory = self.memory(self.device.get_image_memory_requirements(handle));
            self.device.bind_image_memory(handle, memory, 0).unwrap();
            let view = vk::ImageViewCreateInfo::default()
                .image(handle)
                .view_type(kind)
                .format(format)
                .subresource_range(range);
            let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOR).layer_count(layer_count);
            Image { handle, view: self.device.create_image_view(&view, None).unwrap(), layers, extent }
        }
    }

    pub fn pixels(&self, image: &Image) -> Vec<u32> {
        let buffer =
            self.buffer(&vec![0; (image.extent.width * image.extent.height * image.layers.layer_count) as usize]);
        self.run(|commands| unsafe {
            self.device.cmd_copy_image_to_buffer(commands, image.handle, GENERAL, buffer.handle, &[whole(image)]);
        });
        buffer.read()
    }

    /// Makes binding `n` of the set from the `n`th write.
    pub fn bindings(&self, writes: &[vk::WriteDescriptorSet]) -> Bindings {
        let stage_flags = vk::ShaderStageFlags::ALL;
        let entries = Vec::from_iter((0..).zip(writes).map(|(binding, write)| {
            let entry = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_count(1);
            entry.descriptor_type(write.descriptor_type).stage_flags(stage_flags)
        }));
        let sizes = Vec::from_iter(
            writes.iter().map(|write| vk::DescriptorPoolSize { ty: write.descriptor_type, descriptor_count: 1 }),
        );
        let constants = [vk::PushConstantRange { stage_flags, offset: 0, size: 4 }];
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
            let layouts = [self.device.create_descriptor_set_layout(&info, None).unwrap()];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = self.device.create_descriptor_pool(&info, None).unwrap();
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let set = self.device.allocate_descriptor_sets(&info).unwrap()[0];
            let writes =
                Vec::from_iter((0..).zip(writes).map(|(binding, write)| write.dst_set(set).dst_binding(binding)));
            self.device.update_descriptor_sets(&writes, &[]);
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(&constants);
            Bindings { set, layout: self.device.create_pipeline_layout(&info, None).unwrap() }
        }
    }

    pub fn stage(&self, stage: vk::ShaderStageFlags, source: &str) -> vk::PipelineShaderStageCreateInfo<'static> {
        let names = ["vert", "tesc", "tese", "geom", "frag", "comp"];
        let words = spirv(names[stage.as_raw().ilog2() as usize], source);
        let module =
            unsafe { self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None) };
        vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module.unwrap()).name(c"main")
    }

    /// Runs one workgroup.
    pub fn compute(&self, stage: vk::PipelineShaderStageCreateInfo, bindings: &Bindings) -> VkResult<()> {
        let pipeline = self.compute_pipeline(stage, bindings)?;
        self.submit(vk::SubmitInfo::default(), |commands| self.dispatch(commands, pipeline, bindings));
        unsafe { self.device.queue_wait_idle(self.queue) }
    }

    pub fn compute_pipeline(
        &self,
        stage: vk::PipelineShaderStageCreateInfo,
        bindings: &Bindings,
    ) -> VkResult<vk::Pipeline> {
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(bindings.layout);
        let pipelines = unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(pipelines.map_err(|(_, status)| status)?[0])
    }

    pub fn dispatch(&self, commands: vk::CommandBuffer, pipeline: vk::Pipeline, bindings: &Bindings) {
        let point = vk::PipelineBindPoint::COMPUTE;
        unsafe {
            self.device.cmd_bind_pipeline(commands, point, pipeline);
            self.device.cmd_bind_descriptor_sets(commands, point, bindings.layout, 0, &[bindings.set], &[]);
            self.device.cmd_dispatch(commands, 1, 1, 1);
        }
    }

    /// Subpass `n` draws to image `n`, which starts as opaque black, and has the image before it as its input.
    pub fn pass(&self, images: &[&Image], view_mask: u32) -> Pass {
        let references = Vec::from_iter(
            (0..images.len() as u32).map(|attachment| vk::AttachmentReference { attachment, layout: GENERAL }),
        );
        let subpasses = Vec::from_iter((0..images.len()).map(|index| {
            let subpass = vk::SubpassDescription::default().color_attachments(&references[index..=index]);
            subpass.input_attachments(&references[index.saturating_sub(1)..index])
        }));
        let order = Vec::from_iter((1..images.len() as u32).map(|next| {
            let order = vk::SubpassDependency::default().src_subpass(next - 1).dst_subpass(next);
            let order = order
                .src_stage_mask(vk::PipelineStageFlags::ALL_GRAPHICS)
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE);
            order.dst_stage_mask(vk::PipelineStageFlags::ALL_GRAPHICS).dst_access_mask(vk::AccessFlags::MEMORY_READ)
        }));
        let attachment = vk::AttachmentDescription::default().format(vk::Format::R8G8B8A8_UNORM).final_layout(GENERAL);
        let mut attachments =
            vec![attachment.samples(vk::SampleCountFlags::TYPE_1).load_op(vk::AttachmentLoadOp::CLEAR); images.len()];
        attachments[..images.len() - 1].iter_mut().for_each(|early| early.store_op = vk::AttachmentStoreOp::DONT_CARE);
        let masks = vec![view_mask; images.len()];
        let mut multiview = vk::RenderPassMultiviewCreateInfo::default().view_masks(&masks);
        let info =
            vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses).dependencies(&order);
        let handle = unsafe { self.device.create_render_pass(&info.push_next(&mut multiview), None) }.unwrap();
        let views = Vec::from_iter(images.iter().map(|image| image.view));
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(handle)
            .attachments(&views)
            .width(SIDE)
            .height(SIDE)
            .layers(1);
        Pass { handle, framebuffer: unsafe { self.device.create_framebuffer(&info, None) }.unwrap() }
    }

    pub fn begin_pass(&self, commands: vk::CommandBuffer, pass: &Pass, contents: vk::SubpassContents) {
        let clears = [vk::ClearValue { color: vk::ClearColorValue { float32: [0.0, 0.0, 0.0, 1.0] } }; 2];
        let info = vk::RenderPassBeginInfo::default().render_pass(pass.handle).framebuffer(pass.framebuffer);
        unsafe { self.device.cmd_begin_render_pass(commands, &info.render_area(AREA).clear_values(&clears), contents) }
    }

    /// A pipeline that draws triangles, and whose scissor is dynamic.
    pub fn graphics(&self, recipe: Recipe, bindings: &Bindings, pass: &Pass) -> vk::Pipeline {
        let fragment = format!(
            "{}\nlayout(location = 0) out vec4 color; void main() {{ color = {}; }}",
            recipe.declarations, recipe.color
        );
        let stages = [
            self.stage(vk::ShaderStageFlags::VERTEX, recipe.vertex),
            self.stage(vk::ShaderStageFlags::FRAGMENT, &fragment),
        ];
        let viewports = [vk::Viewport::default().width(SIDE as f32).height(SIDE as f32).max_depth(1.0)];
        let targets =
            [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        let info = vk::GraphicsPipelineCreateInfo {
            p_vertex_input_state: &Default::default(),
            p_input_assembly_state: &vk::PipelineInputAssemblyStateCreateInfo::default()
                .topology(recipe.topology)
                .primitive_restart_enable(recipe.restart),
            p_viewport_state: &vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissor_count(1),
            p_rasterization_state: &vk::PipelineRasterizationStateCreateInfo::default()
                .line_width(1.0)
                .rasterizer_discard_enable(recipe.discard),
            p_multisample_state: &vk::PipelineMultisampleStateCreateInfo::default()
                .rasterization_samples(vk::SampleCountFlags::TYPE_1),
            p_color_blend_state: &blend
                .logic_op_enable(recipe.logic.is_some())
                .logic_op(recipe.logic.unwrap_or_default()),
            p_dynamic_state: &vk::PipelineDynamicStateCreateInfo::default()
                .dynamic_states(&[vk::DynamicState::SCISSOR]),
            ..vk::GraphicsPipelineCreateInfo::default()
                .stages(&stages)
                .layout(bindings.layout)
                .render_pass(pass.handle)
                .subpass(recipe.subpass)
        };
        unsafe { self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }.unwrap()[0]
    }

    /// With a pass, the command buffer is a secondary one for the inside of it.
    pub fn record(&self, inside: Option<&Pass>, record: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        let mut allocation = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
        let inherited = vk::CommandBufferInheritanceInfo::default()
            .render_pass(inside.map_or_else(Default::default, |pass| pass.handle));
        let mut info = vk::CommandBufferBeginInfo::default().inheritance_info(&inherited);
        if inside.is_some() {
            (allocation.level, info.flags) =
                (vk::CommandBufferLevel::SECONDARY, vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE);
        }
        unsafe {
            let commands = self.device.allocate_command_buffers(&allocation).unwrap()[0];
            self.device.begin_command_buffer(commands, &info).unwrap();
            record(commands);
            self.device.end_command_buffer(commands).unwrap();
            commands
        }
    }

    pub fn submit(&self, batch: vk::SubmitInfo, record: impl FnOnce(vk::CommandBuffer)) {
        let commands = [self.record(None, record)];
        unsafe { self.device.queue_submit(self.queue, &[batch.command_buffers(&commands)], vk::Fence::null()) }
            .unwrap();
    }

    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) {
        self.submit(vk::SubmitInfo::default(), record);
        unsafe { self.device.queue_wait_idle(self.queue) }.unwrap();
    }
}

pub struct Pass {
    handle: vk::RenderPass,
    framebuffer: vk::Framebuffer,
}

#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub vertex: &'a str,
    pub declarations: &'a str,
    /// The fragment shader's result.
    pub color: &'a str,
    pub topology: vk::PrimitiveTopology,
    pub restart: bool,
    pub discard: bool,
    pub logic: Option<vk::LogicOp>,
    pub subpass: u32,
}

/// Three vertices cover the picture in white.
pub const WHITE: Recipe = Recipe {
    vertex: COVER,
    declarations: "",
    color: "vec4(1)",
    topology: vk::PrimitiveTopology::TRIANGLE_LIST,
    restart: false,
    discard: false,
    logic: None,
    subpass: 0,
};

pub fn whole(image: &Image) -> vk::BufferImageCopy {
    vk::BufferImageCopy::default().image_subresource(image.layers).image_extent(image.extent)
}
