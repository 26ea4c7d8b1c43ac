//! Acceleration structures, and the commands on them. They are built on the queue alone, with no scratch memory.

use std::iter;

use ash::vk;
use nagapipe::internal::device::{self, BufferSlice, Command, Geometry, Leaves, Positions, Primitives, Resource};
use nagapipe::internal::device::{StructureBuild, StructureCommand, StructureProperty, Triangles};

use crate::convert;
use crate::ffi::{self, Allocator, Result, failure};
use crate::object::{Handle, Object};
use crate::physical::properties::UUID;
use crate::query::QueryPool;
use crate::record::Recorder;

/// It changes with the layout of a structure.
const COMPATIBILITY: [u8; vk::UUID_SIZE] = *b"nagapipe tree 1\0";

/// Its buffer need not be bound to memory until it is used.
pub struct Structure {
    device: vk::Device,
    buffer: vk::Buffer,
    offset: u64,
    size: u64,
}

impl Structure {
    unsafe fn memory(&self) -> BufferSlice {
        self.buffer.get().slice(self.offset, self.size)
    }

    unsafe fn address(&self) -> Result<u64> {
        Ok(self.buffer.get().address(self.device.get())? + self.offset)
    }

    pub unsafe fn descriptor(&self) -> Result<Resource> {
        Resource::structure_at(self.address()?).map_err(failure(vk::Result::ERROR_OUT_OF_HOST_MEMORY))
    }
}

pub fn create(
    device: vk::Device,
    info: &vk::AccelerationStructureCreateInfoKHR,
    _: Allocator,
    out: &mut vk::AccelerationStructureKHR,
) -> Result {
    *out = Structure { device, buffer: info.buffer, offset: info.offset, size: info.size }.into_handle();
    Ok(())
}

pub unsafe fn address(_: vk::Device, info: &vk::AccelerationStructureDeviceAddressInfoKHR) -> u64 {
    info.acceleration_structure.get().address().unwrap_or(0)
}

unsafe fn geometries<'a>(
    info: &vk::AccelerationStructureBuildGeometryInfoKHR<'a>,
) -> Vec<&'a vk::AccelerationStructureGeometryKHR<'a>> {
    let pointed_to = ffi::slice(info.pp_geometries, info.geometry_count).iter().map(|&it| ffi::required(it));
    ffi::slice(info.p_geometries, info.geometry_count).iter().chain(pointed_to).collect()
}

unsafe fn leaves(info: &vk::AccelerationStructureBuildGeometryInfoKHR) -> Leaves {
    match geometries(info).first().map(|geometry| geometry.geometry_type) {
        Some(vk::GeometryTypeKHR::INSTANCES) => Leaves::Instances,
        Some(vk::GeometryTypeKHR::AABBS) => Leaves::Boxes,
        _ => Leaves::Triangles,
    }
}

pub unsafe fn sizes(
    _: vk::Device,
    _: vk::AccelerationStructureBuildTypeKHR,
    info: &vk::AccelerationStructureBuildGeometryInfoKHR,
    counts: *const u32,
    out: &mut vk::AccelerationStructureBuildSizesInfoKHR,
) {
    let primitives = ffi::slice(counts, info.geometry_count).iter().copied().map(u64::from).sum();
    out.acceleration_structure_size = leaves(info).most_bytes(primitives);
    // Programs make a buffer of this size without looking, and none may be empty.
    out.build_scratch_size = 4;
    out.update_scratch_size = 4;
}

fn identity() -> [u8; device::IDENTITY_BYTES] {
    std::array::from_fn(|at| [UUID, COMPATIBILITY].as_flattened()[at])
}

pub unsafe fn compatibility(
    _: vk::Device,
    info: &vk::AccelerationStructureVersionInfoKHR,
    out: &mut vk::AccelerationStructureCompatibilityKHR,
) {
    *out = match *ffi::required(info.p_version_data) == identity() {
        true => vk::AccelerationStructureCompatibilityKHR::COMPATIBLE,
        false => vk::AccelerationStructureCompatibilityKHR::INCOMPATIBLE,
    };
}

/// Nothing if an address leads nowhere, as it may where there are no primitives.
unsafe fn primitives(
    device: &device::Device,
    given: &vk::AccelerationStructureGeometryKHR,
    range: &vk::AccelerationStructureBuildRangeInfoKHR,
) -> Option<Primitives> {
    let at = |data: vk::DeviceOrHostAddressConstKHR, offset: u32| {
        device.runtime().addressed(data.device_address).map(|buffer| buffer.tail(offset.into()))
    };
    Some(match given.geometry_type {
        vk::GeometryTypeKHR::INSTANCES => {
            let instances = &given.geometry.instances;
            let array = at(instances.data, range.primitive_offset)?;
            Primitives::Instances { array, has_addresses: instances.array_of_pointers != vk::FALSE }
        }
        vk::GeometryTypeKHR::AABBS => {
            let boxes = &given.geometry.aabbs;
            Primitives::Boxes { corners: at(boxes.data, range.primitive_offset)?, stride: boxes.stride as usize }
        }
        _ => {
            let triangles = &given.geometry.triangles;
            let indices = match triangles.index_type {
                vk::IndexType::NONE_KHR => None,
                kind => Some((at(triangles.index_data, range.primitive_offset)?, convert::index_format(kind))),
            };
            let vertices = at(triangles.vertex_data, if indices.is_some() { 0 } else { range.primitive_offset })?;
            Primitives::Triangles(Triangles {
                vertices: vertices.tail(triangles.vertex_stride.saturating_mul(range.first_vertex.into())),
                stride: triangles.vertex_stride as usize,
                format: Positions::of(convert::format(triangles.vertex_format).ok()?)?,
                indices,
                transform: at(triangles.transform_data, range.transform_offset),
            })
        }
    })
}

pub unsafe fn build(
    recorder: &mut Recorder,
    count: u32,
    infos: *const vk::AccelerationStructureBuildGeometryInfoKHR,
    ranges: *const *const vk::AccelerationStructureBuildRangeInfoKHR,
) {
    let builds = iter::zip(ffi::slice(infos, count), ffi::slice(ranges, count)).map(|(info, &ranges)| {
        let given = iter::zip(geometries(info), ffi::slice(ranges, info.geometry_count));
        let geometries = given.map(|(given, range)| Geometry {
            primitives: primitives(recorder.device(), given, range).unwrap_or(Primitives::Missing),
            count: range.primitive_count,
            is_opaque: given.flags.contains(vk::GeometryFlagsKHR::OPAQUE),
        });
        let is_update = info.mode == vk::BuildAccelerationStructureModeKHR::UPDATE;
        StructureBuild {
            target: info.dst_acceleration_structure.get().memory(),
            source: is_update.then(|| info.src_acceleration_structure.get().memory()),
            leaves: leaves(info),
            geometries: geometries.collect(),
        }
    });
    let builds = builds.collect();
    record(recorder, StructureCommand::Build(builds));
}

fn record(recorder: &mut Recorder, command: StructureCommand) {
    recorder.command(Command::Structure(command));
}

pub unsafe fn copy(recorder: &mut Recorder, info: &vk::CopyAccelerationStructureInfoKHR) {
    let [source, target] = [info.src, info.dst].map(|structure| structure.get().memory());
    record(recorder, StructureCommand::Copy { source, target });
}

pub unsafe fn serialize(recorder: &mut Recorder, info: &vk::CopyAccelerationStructureToMemoryInfoKHR) {
    let target = recorder.device().runtime().addressed(info.dst.device_address).expect("Vulkan requires this buffer");
    let source = info.src.get().memory();
    record(recorder, StructureCommand::Serialize { source, target, identity: identity() });
}

pub unsafe fn deserialize(recorder: &mut Recorder, info: &vk::CopyMemoryToAccelerationStructureInfoKHR) {
    let source = recorder.device().runtime().addressed(info.src.device_address).expect("Vulkan requires this buffer");
    record(recorder, StructureCommand::Deserialize { source, target: info.dst.get().memory() });
}

/// What a type of query asks of a structure, if anything.
pub fn property(kind: vk::QueryType) -> Option<StructureProperty> {
    use vk::QueryType as Kind;
    match kind {
        Kind::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR | Kind::ACCELERATION_STRUCTURE_SIZE_KHR => {
            Some(StructureProperty::Bytes)
        }
        Kind::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR => Some(StructureProperty::SerializedBytes),
        Kind::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR => Some(StructureProperty::Addresses),
        _ => None,
    }
}

pub unsafe fn measure(
    recorder: &mut Recorder,
    count: u32,
    structures: *const vk::AccelerationStructureKHR,
    kind: vk::QueryType,
    pool: &QueryPool,
    first: u32,
) {
    let property = property(kind).expect("Vulkan requires one of these types");
    for (structure, index) in iter::zip(ffi::slice(structures, count), first..) {
        let source = structure.get().memory();
        record(recorder, StructureCommand::Measure { source, property, query: pool.set.query(index) });
    }
}

/// No command of the driver's defers its work, so an operation is always complete.
pub struct DeferredOperation;

pub fn create_operation(_: vk::Device, _: Allocator, out: &mut vk::DeferredOperationKHR) -> Result {
    *out = DeferredOperation.into_handle();
    Ok(())
}

pub fn concurrency(_: vk::Device, _: vk::DeferredOperationKHR) -> u32 {
    0
}
