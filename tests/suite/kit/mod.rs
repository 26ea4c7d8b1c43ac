//! A thin layer over wgpu, so that a test is a shader, a little state and what it expects.

pub mod arrays;
pub mod command;
pub mod rays;
pub mod screen;

use nagapipe::Settings;
use nagapipe::settings::Cache;
use nagapipe::wgpu::util::DeviceExt;
use nagapipe::wgpu::{self, BufferUsages, TextureFormat, TextureUsages};
use std::sync::LazyLock;

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

/// The defaults, without the user's cache.
pub fn settings() -> Settings {
    // Most tests are so small that they would otherwise be interpreted.
    Settings { cache: Cache::Off, tier: nagapipe::settings::Tier::Llvm, ..Settings::default() }
}

/// A 2D texture of one level, to sample and to copy.
pub fn describe(
    format: TextureFormat,
    [width, height, depth_or_array_layers]: [u32; 3],
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

/// A device that tests share, so that its fixed stages are compiled once.
pub static NAGAPIPE: LazyLock<Gpu> = LazyLock::new(|| Gpu::new(settings()));

/// Mesa's software Vulkan driver, as an oracle.
pub static LAVAPIPE: LazyLock<Gpu> = LazyLock::new(|| {
    let (backends, flags) = (wgpu::Backends::VULKAN, wgpu::InstanceFlags::empty());
    let descriptor =
        wgpu::InstanceDescriptor { backends, flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let adapters = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    let adapter = adapters.iter().find(|adapter| adapter.get_info().name.contains("llvmpipe"));
    Gpu::on(adapter.expect("lavapipe is missing: install mesa-vulkan-drivers"))
});

impl Gpu {
    pub fn new(settings: Settings) -> Self {
        Self::open(&nagapipe::instance_with(settings))
    }

    pub fn open(instance: &wgpu::Instance) -> Self {
        Self::on(&pollster::block_on(instance.request_adapter(&Default::default())).unwrap())
    }

    /// With every feature and limit that the adapter has.
    fn on(adapter: &wgpu::Adapter) -> Self {
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features(),
            required_limits: adapter.limits(),
            // SAFETY: the tests and workloads use them as wgpu's documents say.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        Gpu { device, queue }
    }

    pub fn shader(&self, wgsl: &str) -> wgpu::ShaderModule {
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(wgsl.into()),
        })
    }

    /// A buffer for any use but mapping.
    pub fn buffer<T: bytemuck::Pod>(&self, data: &[T]) -> wgpu::Buffer {
        let reads = BufferUsages::VERTEX | BufferUsages::INDEX | BufferUsages::UNIFORM | BufferUsages::INDIRECT;
        let writes =
            BufferUsages::STORAGE | BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let contents = bytemuck::cast_slice(data);
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage: reads | writes,
        })
    }

    /// A texture to draw to, sample and copy from.
    pub fn target(&self, format: TextureFormat, [width, height]: [u32; 2], samples: u32) -> wgpu::TextureView {
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC;
        let descriptor =
            wgpu::TextureDescriptor { sample_count: samples, usage, ..describe(format, [width, height, 1]) };
        self.device.create_texture(&descriptor).create_view(&Default::default())
    }

    /// Binds `resources` at 0, 1 and so on.
    pub fn bind(&self, layout: &wgpu::BindGroupLayout, resources: &[wgpu::BindingResource]) -> wgpu::BindGroup {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries: Vec<_> = (0..).zip(resources.iter().cloned()).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// Submits what `record` encodes.
    pub fn run(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    /// Runs the shader's only entry point, with `resources` in group 0.
    pub fn compute(&self, wgsl: &str, resources: &[wgpu::BindingResource], workgroups: [u32; 3]) {
        self.dispatch(&self.shader(wgsl), None, Default::default(), resources, workgroups);
    }

    pub fn compute_pipeline(
        &self,
        module: &wgpu::ShaderModule,
        layout: Option<&wgpu::PipelineLayout>,
        compilation_options: wgpu::PipelineCompilationOptions,
    ) -> wgpu::ComputePipeline {
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout,
            module,
            entry_point: None,
            compilation_options,
            cache: None,
        })
    }

    pub fn dispatch(
        &self,
        module: &wgpu::ShaderModule,
        layout: Option<&wgpu::PipelineLayout>,
        compilation_options: wgpu::PipelineCompilationOptions,
        resources: &[wgpu::BindingResource],
        [x, y, z]: [u32; 3],
    ) {
        let pipeline = self.compute_pipeline(module, layout, compilation_options);
        self.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &self.bind(&pipeline.get_bind_group_layout(0), resources), &[]);
            pass.dispatch_workgroups(x, y, z);
        });
    }

    fn download(&self, size: u64, copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer)) -> Vec<u8> {
        let usage = BufferUsages::COPY_DST | BufferUsages::MAP_READ;
        let buffer =
            self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        self.run(|encoder| copy(encoder, &buffer));
        buffer.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        buffer.get_mapped_range(..).unwrap().to_vec()
    }

    pub fn read_buffer<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer) -> Vec<T> {
        from_bytes(&self.download(buffer.size(), |encoder, to| encoder.copy_buffer_to_buffer(buffer, 0, to, 0, None)))
    }

    /// The texels of the first level, in rows without padding.
    pub fn read<T: bytemuck::Pod>(&self, view: &wgpu::TextureView) -> Vec<T> {
        self.read_aspect(view.texture(), wgpu::TextureAspect::All)
    }

    pub fn read_aspect<T: bytemuck::Pod>(&self, texture: &wgpu::Texture, aspect: wgpu::TextureAspect) -> Vec<T> {
        let (size, row) = (texture.size(), texture.width() * texture.format().block_copy_size(Some(aspect)).unwrap());
        let pitch = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let layout =
            wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch), rows_per_image: Some(size.height) };
        let padded = self.download((pitch * size.height * size.depth_or_array_layers).into(), |encoder, buffer| {
            let source = wgpu::TexelCopyTextureInfo { aspect, ..texture.as_image_copy() };
            encoder.copy_texture_to_buffer(source, wgpu::TexelCopyBufferInfo { buffer, layout }, size);
        });
        from_bytes(&padded.chunks(pitch as usize).map(|padded| &padded[..row as usize]).collect::<Vec<_>>().concat())
    }
}

fn from_bytes<T: bytemuck::Pod>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}

/// A render pipeline whose shader has one vertex entry point, and a fragment one if `fragment` names it.
#[derive(Clone, Default)]
pub struct Pipeline<'a> {
    pub wgsl: &'a str,
    pub fragment: Option<&'a str>,
    pub buffers: &'a [Option<wgpu::VertexBufferLayout<'a>>],
    pub primitive: wgpu::PrimitiveState,
    pub depth_stencil: Option<wgpu::DepthStencilState>,
    pub multisample: wgpu::MultisampleState,
    pub targets: &'a [Option<wgpu::ColorTargetState>],
}

impl Pipeline<'_> {
    pub fn create(&self, gpu: &Gpu) -> wgpu::RenderPipeline {
        self.create_with(gpu, None)
    }

    pub fn create_with(&self, gpu: &Gpu, layout: Option<&wgpu::PipelineLayout>) -> wgpu::RenderPipeline {
        let (module, options) = (&gpu.shader(self.wgsl), wgpu::PipelineCompilationOptions::default);
        let fragment = |name| wgpu::FragmentState {
            module,
            entry_point: Some(name),
            compilation_options: options(),
            targets: self.targets,
        };
        gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: options(),
                buffers: self.buffers,
            },
            primitive: self.primitive,
            depth_stencil: self.depth_stencil.clone(),
            multisample: self.multisample,
            fragment: self.fragment.map(fragment),
            multiview_mask: None,
            cache: None,
        })
    }
}

impl Gpu {
    /// A pipeline of the module's only mesh and fragment shaders, and of its task shader if `has_task`.
    pub fn mesh_pipeline(
        &self,
        module: &wgpu::ShaderModule,
        has_task: bool,
        format: TextureFormat,
        primitive: wgpu::PrimitiveState,
        depth_stencil: Option<wgpu::DepthStencilState>,
    ) -> wgpu::RenderPipeline {
        let options = wgpu::PipelineCompilationOptions::default;
        let targets = &[Some(format.into())];
        self.device.create_mesh_pipeline(&wgpu::MeshPipelineDescriptor {
            label: None,
            layout: None,
            task: has_task.then(|| wgpu::TaskState { module, entry_point: None, compilation_options: options() }),
            mesh: wgpu::MeshState { module, entry_point: None, compilation_options: options() },
            primitive,
            depth_stencil,
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState { module, entry_point: None, compilation_options: options(), targets }),
            multiview: None,
            cache: None,
        })
    }
}

/// The attachments of a pass. All are stored; unless they are kept, depth is cleared to one and the rest to zero.
#[derive(Clone, Default)]
pub struct Pass<'a> {
    pub colors: &'a [&'a wgpu::TextureView],
    /// For the first colour.
    pub resolve: Option<&'a wgpu::TextureView>,
    pub depth_stencil: Option<&'a wgpu::TextureView>,
    pub keep: bool,
    pub occlusion: Option<&'a wgpu::QuerySet>,
}

impl Pass<'_> {
    pub fn draw(&self, gpu: &Gpu, record: impl FnOnce(&mut wgpu::RenderPass)) {
        let color = |at: usize| {
            let (resolve_target, ops) = (self.resolve.filter(|_| at == 0), self.operations(wgpu::Color::TRANSPARENT));
            Some(wgpu::RenderPassColorAttachment { view: self.colors[at], depth_slice: None, resolve_target, ops })
        };
        let descriptor = wgpu::RenderPassDescriptor {
            color_attachments: &(0..self.colors.len()).map(color).collect::<Vec<_>>(),
            depth_stencil_attachment: self.depth_stencil.map(|view| wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops: view.texture().format().has_depth_aspect().then(|| self.operations(1.0)),
                stencil_ops: view.texture().format().has_stencil_aspect().then(|| self.operations(0)),
            }),
            occlusion_query_set: self.occlusion,
            ..Default::default()
        };
        gpu.run(|encoder| record(&mut encoder.begin_render_pass(&descriptor)));
    }

    fn operations<T>(&self, cleared: T) -> wgpu::Operations<T> {
        wgpu::Operations {
            load: if self.keep { wgpu::LoadOp::Load } else { wgpu::LoadOp::Clear(cleared) },
            store: wgpu::StoreOp::Store,
        }
    }
}

/// The seeds of a slow random test: the range in `RANDOM_PROGRAMS`, such as `0..20000`.
pub fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("RANDOM_PROGRAMS").unwrap_or("0..2000".into());
    let (start, end) = seeds.split_once("..").expect("a range such as 0..2000");
    start.parse().unwrap()..end.parse().unwrap()
}

/// Repeatable numbers.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * u64::from(end)) >> 32) as u32
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.below(1 << 24) as f32 / (1 << 24) as f32)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }
}
