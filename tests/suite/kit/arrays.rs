//! Bind groups with arrays, whose layouts wgpu cannot derive from a shader.

use super::Gpu;
use nagapipe::wgpu::{self, BindingResource, BindingType};

pub const SAMPLER: BindingType = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
pub const IMAGE: BindingType = BindingType::Texture {
    sample_type: wgpu::TextureSampleType::Float { filterable: true },
    view_dimension: wgpu::TextureViewDimension::D2,
    multisampled: false,
};

impl Gpu {
    /// Binding `n` is the `n`th resource, in an array with this much room, or by itself if that is 0.
    pub fn bind_arrays(
        &self,
        resources: &[(BindingType, u32, BindingResource)],
    ) -> (wgpu::PipelineLayout, wgpu::BindGroup) {
        let entries =
            Vec::from_iter((0..).zip(resources).map(|(binding, &(ty, room, _))| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::FRAGMENT | wgpu::ShaderStages::COMPUTE,
                ty,
                count: room.try_into().ok(),
            }));
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let group = self.bind(&layout, &Vec::from_iter(resources.iter().map(|(.., resource)| resource.clone())));
        let descriptor = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(&layout)], ..Default::default() };
        (self.device.create_pipeline_layout(&descriptor), group)
    }
}
