//! Makes wgpu's resources. Each is freed when the last command list that names it is dropped.

use std::{ops::Range, ptr::NonNull, sync::Arc, time::Duration};

use wgpu::{hal, wgt};

use super::planes::{self, Planes};
use super::*;
use crate::device::{BufferSlice, LayoutEntry, Resource, ViewRange};

type Result<T, E = hal::DeviceError> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct BindGroupLayout {
    layout: Arc<core::BindGroupLayout>,
    /// By binding. They say which of a bind group's lists an entry indexes.
    entries: Vec<wgt::BindGroupLayoutEntry>,
}

pub fn buffer_range<Size: Into<u64> + Copy>(binding: &hal::BufferBinding<Buffer, Size>) -> BufferSlice {
    binding.buffer().0.slice(binding.offset, binding.size.into())
}

impl hal::Device for Device {
    type A = Api;

    unsafe fn create_buffer(&self, desc: &hal::BufferDescriptor) -> Result<(Buffer, u64)> {
        if desc.usage.contains(wgt::BufferUses::VERTEX) {
            self.0.core.expect_draws();
        }
        let size = usize::try_from(desc.size).unwrap_or(usize::MAX);
        Ok((Handle(BufferSlice::allocate(size)?), desc.size))
    }

    unsafe fn map_buffer(&self, buffer: &Buffer, range: hal::MemoryRange) -> Result<hal::BufferMapping> {
        self.0.check()?;
        let ptr = NonNull::new(buffer.0.tail(range.start).as_ptr()).ok_or(hal::DeviceError::Unexpected)?;
        Ok(hal::BufferMapping { ptr, is_coherent: true })
    }

    unsafe fn flush_mapped_ranges<I>(&self, _: &Buffer, _: I) {}

    unsafe fn invalidate_mapped_ranges<I>(&self, _: &Buffer, _: I) {}

    unsafe fn create_texture(&self, desc: &hal::TextureDescriptor) -> Result<Texture> {
        if !desc.usage.intersects(wgt::TextureUses::STORAGE_WRITE_ONLY | wgt::TextureUses::STORAGE_READ_WRITE) {
            self.0.core.expect_draws();
        }
        Ok(Handle(Planes::allocate(desc)?))
    }

    unsafe fn create_texture_view(&self, texture: &Texture, desc: &hal::TextureViewDescriptor) -> Result<TextureView> {
        let span = |first: u32, count: Option<u32>| first..count.map_or(u32::MAX, |count| first + count);
        let aspects = match desc.range.aspect {
            // The view has its plane's format, which has no planes.
            wgt::TextureAspect::Plane0 => hal::FormatAspects::PLANE_0,
            wgt::TextureAspect::Plane1 => hal::FormatAspects::PLANE_1,
            aspect => hal::FormatAspects::new(desc.format, aspect),
        };
        let (texture, aspect) = texture.0.parts(aspects).next().ok_or(hal::DeviceError::Unexpected)?;
        let range = ViewRange {
            format: planes::first_format(desc.format),
            aspect,
            dimension: convert::view_dimension(desc.dimension),
            levels: span(desc.range.base_mip_level, desc.range.mip_level_count),
            layers: span(desc.range.base_array_layer, desc.range.array_layer_count),
            swizzle: [desc.swizzle.r, desc.swizzle.g, desc.swizzle.b, desc.swizzle.a].map(convert::swizzle),
        };
        Ok(Handle(core::TextureView::new(texture, &range)))
    }

    /// It stays empty: compiled code is kept in nagapipe's own cache, and none is ever taken from a program.
    unsafe fn create_pipeline_cache(&self, _: &hal::PipelineCacheDescriptor) -> Result<Empty, hal::PipelineCacheError> {
        Ok(Handle(()))
    }

    fn pipeline_cache_validation_key(&self) -> Option<[u8; 16]> {
        Some([0; 16])
    }

    unsafe fn pipeline_cache_get_data(&self, _: &Empty) -> Option<Vec<u8>> {
        Some(Vec::new())
    }

    unsafe fn create_sampler(&self, desc: &hal::SamplerDescriptor) -> Result<Sampler> {
        Ok(Handle(core::Sampler::new(&convert::sampler(desc))))
    }

    unsafe fn create_command_encoder(
        &self,
        _: &hal::CommandEncoderDescriptor<Self>,
    ) -> Result<Handle<encoder::Encoder>> {
        Ok(Handle(encoder::Encoder::new(self.0.granted)))
    }

    unsafe fn create_bind_group_layout(&self, desc: &hal::BindGroupLayoutDescriptor) -> Result<super::BindGroupLayout> {
        let mut entries = desc.entries.to_vec();
        entries.sort_unstable_by_key(|entry| entry.binding);
        let layout = core::BindGroupLayout::new(entries.iter().map(|entry| LayoutEntry {
            binding: entry.binding,
            count: entry.count.map_or(1, u32::from),
            dynamic: entry.ty.has_dynamic_offset(),
            ..LayoutEntry::default()
        }));
        Ok(Handle(BindGroupLayout { layout: layout.into(), entries }))
    }

    unsafe fn create_pipeline_layout(
        &self,
        _: &hal::PipelineLayoutDescriptor<super::BindGroupLayout>,
    ) -> Result<Empty> {
        Ok(Handle(()))
    }

    unsafe fn create_bind_group(
        &self,
        desc: &hal::BindGroupDescriptor<super::BindGroupLayout, Buffer, Sampler, TextureView, AccelerationStructure>,
    ) -> Result<BindGroup> {
        let BindGroupLayout { layout, entries } = &desc.layout.0;
        let mut group = core::BindGroup::new(layout.clone())?;
        for entry in desc.entries {
            let declared = entries.binary_search_by_key(&entry.binding, |declared| declared.binding);
            let kind = entries[declared.map_err(|_| hal::DeviceError::Unexpected)?].ty;
            group.write(entry.binding, 0, entry.count, |element, _| {
                let index = entry.resource_index as usize + element;
                match kind {
                    wgt::BindingType::Buffer { .. } => Resource::Buffer(buffer_range(&desc.buffers[index])),
                    wgt::BindingType::Sampler(_) => Resource::Sampler(desc.samplers[index].0.clone()),
                    wgt::BindingType::AccelerationStructure { .. } => {
                        desc.acceleration_structures[index].0.descriptor.clone()
                    }
                    _ => Resource::Texture(desc.textures[index].view.0.clone()),
                }
            });
        }
        Ok(Handle(group.into()))
    }

    unsafe fn create_shader_module(
        &self,
        desc: &hal::ShaderModuleDescriptor,
        input: hal::ShaderInput,
    ) -> Result<ShaderModule, hal::ShaderError> {
        pipeline::ShaderModule::new(desc.label, input).map(Handle)
    }

    unsafe fn create_render_pipeline(
        &self,
        desc: &hal::RenderPipelineDescriptor<Empty, ShaderModule, Empty>,
    ) -> Result<RenderPipeline, hal::PipelineError> {
        pipeline::render(&self.0.core, desc, self.0.granted.launches).map(Handle)
    }

    unsafe fn create_compute_pipeline(
        &self,
        desc: &hal::ComputePipelineDescriptor<Empty, ShaderModule, Empty>,
    ) -> Result<ComputePipeline, hal::PipelineError> {
        pipeline::compute(&self.0.core, &desc.stage).map(Handle)
    }

    unsafe fn create_query_set(&self, desc: &wgt::QuerySetDescriptor<hal::Label>) -> Result<QuerySet> {
        Ok(Handle(query::QuerySet::new(desc.ty, desc.count)))
    }

    unsafe fn create_fence(&self) -> Result<Fence> {
        Ok(Handle(queue::Fence::default()))
    }

    unsafe fn get_fence_value(&self, fence: &Fence) -> Result<hal::FenceValue> {
        Ok(self.0.fence_value(&fence.0))
    }

    unsafe fn wait(&self, fence: &Fence, value: hal::FenceValue, timeout: Option<Duration>) -> Result<bool> {
        Ok(self.0.wait(&fence.0, value, timeout))
    }

    unsafe fn start_graphics_debugger_capture(&self) -> bool {
        false
    }

    unsafe fn create_acceleration_structure(
        &self,
        desc: &hal::AccelerationStructureDescriptor,
    ) -> Result<AccelerationStructure> {
        Ok(Handle(acceleration::Structure::new(&self.0.core, desc.size)?))
    }

    unsafe fn get_acceleration_structure_build_sizes(
        &self,
        desc: &hal::GetAccelerationStructureBuildSizesDescriptor<Buffer>,
    ) -> hal::AccelerationStructureBuildSizes {
        acceleration::sizes(desc.entries)
    }

    unsafe fn get_acceleration_structure_device_address(&self, structure: &AccelerationStructure) -> u64 {
        structure.0.address.get()
    }

    fn tlas_instance_to_bytes(&self, instance: hal::TlasInstance, bytes: &mut Vec<u8>) {
        bytes.extend(bytemuck::bytes_of(&acceleration::instance(instance)));
    }

    fn get_internal_counters(&self) -> wgt::HalCounters {
        wgt::HalCounters::default()
    }

    fn check_if_oom(&self) -> Result<()> {
        self.0.check()
    }

    nothing_to_do! {
        add_raw_buffer(&Self, &Buffer);
        add_raw_texture(&Self, &Texture);
        unmap_buffer(&Self, &Buffer);
        stop_graphics_debugger_capture(&Self);
        destroy_buffer(&Self, Buffer);
        destroy_texture(&Self, Texture);
        destroy_texture_view(&Self, TextureView);
        destroy_sampler(&Self, Sampler);
        destroy_bind_group_layout(&Self, super::BindGroupLayout);
        destroy_pipeline_layout(&Self, Empty);
        destroy_bind_group(&Self, BindGroup);
        destroy_shader_module(&Self, ShaderModule);
        destroy_render_pipeline(&Self, RenderPipeline);
        destroy_compute_pipeline(&Self, ComputePipeline);
        destroy_pipeline_cache(&Self, Empty);
        destroy_query_set(&Self, QuerySet);
        destroy_fence(&Self, Fence);
        destroy_acceleration_structure(&Self, AccelerationStructure);
    }

    unsupported! {
        create_ray_tracing_pipeline(&Self, &hal::RayTracingPipelineDescriptor<Empty, ShaderModule, Empty>)
            -> Result<Unsupported, hal::PipelineError>;
        destroy_ray_tracing_pipeline(&Self, Unsupported);
        get_raytracing_pipeline_group_data(&Self, &Unsupported, Range<u32>) -> Result<Vec<u8>>;
    }
}
