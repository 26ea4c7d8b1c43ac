//! Query pools, as the host sees them.

use std::{ffi::c_void, sync::Arc};

use ash::vk;
use nagapipe::internal::device::{QuerySet, ResultLayout};

use crate::convert::span;
use crate::device::Device;
use crate::ffi::{self, Result};
use crate::object::Create;
use crate::queue::Queue;

pub struct QueryPool {
    pub set: Arc<QuerySet>,
    pub kind: vk::QueryType,
}

impl Create for QueryPool {
    type Info<'a> = vk::QueryPoolCreateInfo<'a>;

    unsafe fn new(info: &vk::QueryPoolCreateInfo) -> Result<Self> {
        let set = match info.query_type {
            vk::QueryType::OCCLUSION
            | vk::QueryType::TIMESTAMP
            | vk::QueryType::PRIMITIVES_GENERATED_EXT
            | vk::QueryType::MESH_PRIMITIVES_GENERATED_EXT => QuerySet::new(info.query_count, 1),
            vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => QuerySet::new(info.query_count, 2),
            vk::QueryType::PIPELINE_STATISTICS => {
                QuerySet::statistics(info.query_count, info.pipeline_statistics.as_raw())
            }
            kind if crate::acceleration::property(kind).is_some() => QuerySet::new(info.query_count, 1),
            kind => {
                log::error!("the program uses queries of the type {kind:?}, which nagapipe does not have");
                return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
            }
        };
        Ok(Self { set, kind: info.query_type })
    }
}

pub fn layout(stride: u64, flags: vk::QueryResultFlags) -> ResultLayout {
    ResultLayout {
        stride: stride as usize,
        wide: flags.contains(vk::QueryResultFlags::TYPE_64),
        availability: flags.contains(vk::QueryResultFlags::WITH_AVAILABILITY),
        partial: flags.contains(vk::QueryResultFlags::PARTIAL),
    }
}

pub fn reset(_: vk::Device, pool: &QueryPool, first: u32, count: u32) {
    pool.set.reset(span(first, count));
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub unsafe fn results(
    device: &Device,
    pool: &QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> Result {
    let ready = || pool.set.is_available(span(first, count));
    device.queue().wait(Queue::FOREVER, || !flags.contains(vk::QueryResultFlags::WAIT) || ready())?;
    let status = if ready() { Ok(()) } else { Err(vk::Result::NOT_READY) };
    let data = ffi::slice_mut(data.cast::<u8>(), size);
    pool.set.read(span(first, count), layout(stride, flags), |offset, bytes| {
        data[offset..][..bytes.len()].copy_from_slice(bytes);
    });
    status
}
