//! wgpu's acceleration structures.

use wgpu::hal::{self, AccelerationStructureEntries as Entries};
use wgpu::wgt::{self, AccelerationStructureInstanceFlags as InstanceFlags};

use super::{AccelerationStructure, Buffer, convert};
use crate::Error;
use crate::device::{self, BufferAddress, BufferSlice, Geometry, Leaves, Positions, Primitives, Resource};
use crate::device::{Command, QueryCommand, QuerySet, ResultLayout};
use crate::device::{StructureBuild, StructureCommand, StructureProperty, Triangles};
use crate::format::Format;
use crate::ray::layout::{Instance, instance_flag};

pub struct Structure {
    pub memory: BufferSlice,
    pub address: BufferAddress,
    pub descriptor: Resource,
}

impl std::fmt::Debug for Structure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.memory.fmt(f)
    }
}

impl Structure {
    pub fn new(device: &device::Device, bytes: u64) -> Result<Self, Error> {
        let memory = BufferSlice::allocate(usize::try_from(bytes).unwrap_or(usize::MAX))?;
        let address = device.buffer_address(memory.clone())?;
        Ok(Self { descriptor: Resource::structure_at(address.get())?, memory, address })
    }
}

pub fn sizes(entries: &Entries<Buffer>) -> hal::AccelerationStructureBuildSizes {
    let primitives = match entries {
        Entries::Instances(instances) => instances.count.into(),
        Entries::Triangles(all) => all.iter().map(|triangles| u64::from(triangle_count(triangles))).sum(),
        Entries::AABBs(all) => all.iter().map(|boxes| u64::from(boxes.count)).sum(),
    };
    // wgpu-core builds nothing that needs no scratch memory.
    let scratch = 4;
    hal::AccelerationStructureBuildSizes {
        acceleration_structure_size: leaves(entries).most_bytes(primitives),
        update_scratch_size: scratch,
        build_scratch_size: scratch,
    }
}

pub fn build(given: hal::BuildAccelerationStructureDescriptor<Buffer, AccelerationStructure>) -> StructureBuild {
    let target = given.destination_acceleration_structure;
    let is_update = given.mode == hal::AccelerationStructureBuildMode::Update;
    let source = is_update.then(|| given.source_acceleration_structure.unwrap_or(target).0.memory.clone());
    let geometry = |primitives, count, flags: wgt::AccelerationStructureGeometryFlags| Geometry {
        primitives,
        count,
        is_opaque: flags.contains(wgt::AccelerationStructureGeometryFlags::OPAQUE),
    };
    let geometries = match given.entries {
        Entries::Instances(instances) => {
            let array = tail(instances.buffer, instances.offset.into());
            let primitives = Primitives::Instances { array, has_addresses: false };
            vec![Geometry { primitives, count: instances.count, is_opaque: false }]
        }
        Entries::Triangles(all) => all.iter().map(|it| geometry(triangles(it), triangle_count(it), it.flags)).collect(),
        Entries::AABBs(all) => Vec::from_iter(all.iter().map(|boxes| {
            let corners = tail(boxes.buffer, boxes.offset.into());
            geometry(Primitives::Boxes { corners, stride: boxes.stride as usize }, boxes.count, boxes.flags)
        })),
    };
    StructureBuild { target: target.0.memory.clone(), source, leaves: leaves(given.entries), geometries }
}

/// Writes the size of a compacted copy.
pub fn read_size(structure: &Structure, target: &BufferSlice) -> [Command; 2] {
    let set = QuerySet::new(1, 1);
    let source = structure.memory.clone();
    let layout = ResultLayout { stride: 8, wide: true, availability: false, partial: false };
    [
        Command::Structure(StructureCommand::Measure {
            source,
            property: StructureProperty::Bytes,
            query: set.query(0),
        }),
        Command::Query(QueryCommand::Resolve { set, range: 0..1, target: target.clone(), layout }),
    ]
}

pub fn instance(given: hal::TlasInstance) -> Instance {
    let flags = [
        (InstanceFlags::FRONT_FACE_CCW, instance_flag::FLIP_FACING),
        (InstanceFlags::FORCE_OPAQUE, instance_flag::OPAQUE),
        (InstanceFlags::FORCE_NO_OPAQUE, instance_flag::NOT_OPAQUE),
    ];
    let flags = flags.into_iter().filter(|(flag, _)| given.flags.contains(*flag)).map(|(_, bit)| bit).sum();
    let pack = |low: u32, high: u32| low & 0xFF_FFFF | high << 24;
    Instance {
        to_world: bytemuck::cast(given.transform),
        index_and_mask: pack(given.custom_data, given.mask.into()),
        offset_and_flags: pack(given.pipeline_intersection_data_offset, flags),
        address: given.blas_address,
    }
}

fn leaves(entries: &Entries<Buffer>) -> Leaves {
    match entries {
        Entries::Instances(_) => Leaves::Instances,
        Entries::Triangles(_) => Leaves::Triangles,
        Entries::AABBs(_) => Leaves::Boxes,
    }
}

fn tail(buffer: Option<&Buffer>, offset: u64) -> BufferSlice {
    buffer.expect("wgpu-core gives a build its buffers").0.tail(offset)
}

fn triangle_count(given: &hal::AccelerationStructureTriangles<Buffer>) -> u32 {
    given.indices.as_ref().map_or(given.vertex_count, |indices| indices.count) / 3
}

fn triangles(given: &hal::AccelerationStructureTriangles<Buffer>) -> Primitives {
    let indices = given.indices.as_ref();
    Primitives::Triangles(Triangles {
        vertices: tail(given.vertex_buffer, u64::from(given.first_vertex) * given.vertex_stride),
        stride: given.vertex_stride as usize,
        format: Format::from_wgpu_vertex(given.vertex_format)
            .and_then(Positions::of)
            .expect("wgpu-core allows only these"),
        indices: indices.map(|it| (tail(it.buffer, it.offset.into()), convert::index_format(it.format))),
        transform: given.transform.as_ref().map(|transform| transform.buffer.0.tail(transform.offset.into())),
    })
}
