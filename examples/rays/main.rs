//! Traces paths through a field of pillars, and saves the picture: `cargo run --release --example rays`.

use nagapipe::wgpu::{self, util::DeviceExt};

const SIZE: wgpu::Extent3d = wgpu::Extent3d { width: 960, height: 544, depth_or_array_layers: 1 };
const SIDE: u32 = 48;

fn main() -> anyhow::Result<()> {
    let adapter = pollster::block_on(nagapipe::instance().request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: wgpu::Features::EXPERIMENTAL_RAY_QUERY | wgpu::Features::EXPERIMENTAL_RAY_HIT_VERTEX_RETURN,
        required_limits: adapter.limits(),
        // SAFETY: the program uses ray queries as wgpu's documents say.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        ..Default::default()
    }))?;
    let mut encoder = device.create_command_encoder(&Default::default());
    let world = pillars(&device, &mut encoder);
    let picture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: SIZE,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    trace(&device, &mut encoder, &world, &picture.create_view(&Default::default()));
    queue.submit([encoder.finish()]);

    nagapipe::snapshot::read_texture(&device, &queue, &picture)?.save("pillars.png")?;
    println!("Saved pillars.png");
    Ok(())
}

/// The triangles of the unit cube.
fn cube() -> Vec<[f32; 3]> {
    let face = |axis: usize, side: f32| {
        [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]
            .map(|[u, v]| std::array::from_fn(|at| [side, u, v][(at + 3 - axis) % 3]))
    };
    (0..3).flat_map(|axis| [face(axis, 0.0), face(axis, 1.0)]).flatten().collect()
}

/// One cube, with an instance for each pillar.
fn pillars(device: &wgpu::Device, encoder: &mut wgpu::CommandEncoder) -> wgpu::Tlas {
    let flags = wgpu::AccelerationStructureFlags::ALLOW_RAY_HIT_VERTEX_RETURN;
    let update_mode = wgpu::AccelerationStructureUpdateMode::Build;
    let vertices = cube();
    let size = wgpu::BlasTriangleGeometrySizeDescriptor {
        vertex_format: wgpu::VertexFormat::Float32x3,
        vertex_count: vertices.len() as u32,
        index_format: None,
        index_count: None,
        flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
    };
    let sizes = wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![size.clone()] };
    let blas = device.create_blas(&wgpu::CreateBlasDescriptor { label: None, flags, update_mode }, sizes);
    let vertex_buffer = &device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(&vertices),
        usage: wgpu::BufferUsages::BLAS_INPUT,
    });
    let geometry = wgpu::BlasGeometries::TriangleGeometries(vec![wgpu::BlasTriangleGeometry {
        size: &size,
        vertex_buffer,
        first_vertex: 0,
        vertex_stride: size_of::<[f32; 3]>() as u64,
        index_buffer: None,
        first_index: None,
        transform_buffer: None,
        transform_buffer_offset: None,
    }]);

    let max_instances = SIDE * SIDE;
    let mut tlas = device.create_tlas(&wgpu::CreateTlasDescriptor { label: None, max_instances, flags, update_mode });
    for at in 0..max_instances {
        let [x, z] = [at % SIDE, at / SIDE].map(|cell| cell as f32 - SIDE as f32 / 2.0);
        let height = 1.0 + (at * at % 23) as f32 / 12.0 + (x * x + z * z) / 90.0;
        let transform = [0.9, 0.0, 0.0, x, 0.0, height, 0.0, 0.0, 0.0, 0.0, 0.9, z];
        tlas[at as usize] = Some(wgpu::TlasInstance::from_blas_transformed(&blas, transform));
    }
    encoder.build_acceleration_structures([&wgpu::BlasBuildEntry { blas: &blas, geometry }], [&tlas]);
    tlas
}

fn trace(device: &wgpu::Device, encoder: &mut wgpu::CommandEncoder, world: &wgpu::Tlas, picture: &wgpu::TextureView) {
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::include_wgsl!("paths.wgsl")),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let entries = &[
        wgpu::BindGroupEntry { binding: 0, resource: world.as_binding() },
        wgpu::BindGroupEntry { binding: 1, resource: wgpu::BindingResource::TextureView(picture) },
    ];
    let layout = &pipeline.get_bind_group_layout(0);
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }), &[]);
    pass.dispatch_workgroups(SIZE.width / 8, SIZE.height / 8, 1);
}
