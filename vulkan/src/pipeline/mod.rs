//! Shader modules and pipelines.

mod fixed;
mod graphics;
mod resolve;
pub mod state;

use std::{borrow::Cow, ffi::c_void, iter, sync::Arc, time::Instant};

use ash::vk;
use nagapipe::internal::device::{self, ComputePipeline, ShaderSource};

pub use graphics::Graphics;
pub use resolve::NUMBERS;

use crate::device::Device;
use crate::ffi::{self, Allocator, Result, failure};
use crate::object::{Create, Handle, Object};
use crate::physical::properties::{UUID, VENDOR_ID};

pub struct ShaderModule(Vec<u32>);

unsafe fn words(info: &vk::ShaderModuleCreateInfo) -> Vec<u32> {
    // Programs pass embedded byte arrays, which need not be aligned.
    bytemuck::pod_collect_to_vec(ffi::slice(info.p_code.cast::<u8>(), info.code_size))
}

impl Create for ShaderModule {
    type Info<'a> = vk::ShaderModuleCreateInfo<'a>;

    unsafe fn new(info: &vk::ShaderModuleCreateInfo) -> Result<Self> {
        Ok(Self(words(info)))
    }
}

unsafe fn source<'a>(stage: &vk::PipelineShaderStageCreateInfo, name: &'a str) -> Result<ShaderSource<'a>> {
    let inline = || ffi::chained(stage.p_next).map(|module| Cow::Owned(words(module)));
    let spirv = stage.module.try_get().map(|module| Cow::Borrowed(&module.0[..])).or_else(inline);
    let given = ffi::optional(stage.p_specialization_info).copied().unwrap_or_default();
    let data = ffi::slice(given.p_data.cast::<u8>(), given.data_size);
    let constants = ffi::slice(given.p_map_entries, given.map_entry_count).iter().map(|entry| {
        let bytes = &data[entry.offset as usize..][..entry.size];
        (entry.constant_id, bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte)))
    });
    match (spirv, ffi::text(stage.p_name)) {
        (Some(spirv), Cow::Borrowed(entry)) => Ok(ShaderSource { name, spirv, entry, constants: constants.collect() }),
        _ => Err(refusal(device::Error::Compile(format!("the {name} shader has no code, or its name is not UTF-8")))),
    }
}

fn refusal(error: device::Error) -> vk::Result {
    failure(vk::Result::ERROR_UNKNOWN)(error)
}

pub enum Pipeline {
    Graphics(Arc<Graphics>),
    Library(Box<graphics::Library>),
    Compute(Arc<ComputePipeline>),
}

/// A structure that describes a pipeline.
pub trait Description {
    /// Its chain and its flags.
    fn header(&self) -> (*const c_void, vk::PipelineCreateFlags);
    unsafe fn build(&self, device: &Device) -> Result<Pipeline>;
}

impl Description for vk::ComputePipelineCreateInfo<'_> {
    fn header(&self) -> (*const c_void, vk::PipelineCreateFlags) {
        (self.p_next, self.flags)
    }

    unsafe fn build(&self, device: &Device) -> Result<Pipeline> {
        device.core.compute_pipeline(&source(&self.stage, "compute")?).map(Pipeline::Compute).map_err(refusal)
    }
}

unsafe fn flags(info: &impl Description) -> vk::PipelineCreateFlags2KHR {
    let (next, short) = info.header();
    let long = ffi::chained::<vk::PipelineCreateFlags2CreateInfoKHR>(next).map(|given| given.flags);
    long.unwrap_or(vk::PipelineCreateFlags2KHR::from_raw(short.as_raw().into()))
}

/// Shaders compile in the background, so no program is ever told that it would have to wait for that.
unsafe fn build(device: &Device, info: &impl Description) -> Result<vk::Pipeline> {
    let start = Instant::now();
    let pipeline = info.build(device)?.into_handle();
    if let Some(asked) = ffi::chained::<vk::PipelineCreationFeedbackCreateInfo>(info.header().0) {
        let duration = start.elapsed().as_nanos() as u64;
        let whole = vk::PipelineCreationFeedback { flags: vk::PipelineCreationFeedbackFlags::VALID, duration };
        ffi::slice_mut(asked.p_pipeline_creation_feedback, 1).fill(whole);
        ffi::slice_mut(asked.p_pipeline_stage_creation_feedbacks, asked.pipeline_stage_creation_feedback_count)
            .fill(Default::default());
    }
    Ok(pipeline)
}

pub unsafe fn create<Info: Description>(
    device: &Device,
    _: vk::PipelineCache,
    count: u32,
    infos: *const Info,
    _: Allocator,
    out: *mut vk::Pipeline,
) -> Result {
    let mut status = Ok(());
    let out = ffi::slice_mut(out, count);
    out.fill(vk::Pipeline::null());
    for (out, info) in iter::zip(out, ffi::slice(infos, count)) {
        let built = build(device, info).map(|pipeline| *out = pipeline);
        status = status.and(built);
        if built.is_err() && flags(info).contains(vk::PipelineCreateFlags2KHR::EARLY_RETURN_ON_FAILURE) {
            break;
        }
    }
    status
}

/// Empty: compiled code is kept in nagapipe's own cache, and none is ever taken from a program.
pub struct Cache;

impl Create for Cache {
    type Info<'a> = vk::PipelineCacheCreateInfo<'a>;

    unsafe fn new(_: &vk::PipelineCacheCreateInfo) -> Result<Self> {
        Ok(Self)
    }
}

pub unsafe fn cache_data(_: vk::Device, _: vk::PipelineCache, size: &mut usize, data: *mut c_void) -> Result {
    let [bytes, version] = [32, vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32];
    let header = [[bytes, version, VENDOR_ID, 0].map(u32::to_le_bytes).as_flattened(), &UUID].concat();
    if !data.is_null() && *size < header.len() {
        *size = 0;
        return Err(vk::Result::INCOMPLETE);
    }
    *size = header.len();
    iter::zip(ffi::slice_mut(data.cast::<u8>(), *size), header).for_each(|(out, byte)| *out = byte);
    Ok(())
}
