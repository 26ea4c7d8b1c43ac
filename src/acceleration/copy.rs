//! Copies, measures and serialises structures. One has no pointers but its instances' addresses, so it moves as it is.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

use crate::Error;
use crate::ray::layout::{Header, InstanceLeaf, LEVELS, Tag};
use crate::resource::BufferSlice;
use crate::runtime::Runtime;
use crate::transfer::Transfer;

pub const IDENTITY_BYTES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub enum StructureProperty {
    /// That a copy needs.
    Bytes,
    SerializedBytes,
    /// How many addresses of other structures it holds.
    Addresses,
}

/// The addresses follow it, and then the structure.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Serialized {
    identity: [u8; IDENTITY_BYTES],
    bytes: u64,
    structure_bytes: u64,
    addresses: u64,
}

impl Serialized {
    fn address_offset(index: usize) -> usize {
        size_of::<Self>() + index * size_of::<u64>()
    }
}

pub fn measure(structure: &BufferSlice, property: StructureProperty) -> u64 {
    let bytes = used(structure).size();
    let addresses = address_offsets(structure).len();
    let measure = match property {
        StructureProperty::Bytes => bytes,
        StructureProperty::SerializedBytes => Serialized::address_offset(addresses) + bytes,
        StructureProperty::Addresses => addresses,
    };
    measure as u64
}

pub fn copy(runtime: &Runtime, source: &BufferSlice, target: &BufferSlice) -> Result<(), Error> {
    Transfer::CopyBuffer { source: used(source), target: target.clone() }.run(runtime)
}

pub fn serialize(
    runtime: &Runtime,
    source: &BufferSlice,
    target: &BufferSlice,
    identity: &[u8; IDENTITY_BYTES],
) -> Result<(), Error> {
    use StructureProperty::*;
    let [bytes, structure_bytes, addresses] = [SerializedBytes, Bytes, Addresses].map(|it| measure(source, it));
    target.write(0, Serialized { identity: *identity, bytes, structure_bytes, addresses });
    for (index, offset) in address_offsets(source).enumerate() {
        target.write(Serialized::address_offset(index), source.read::<u64>(offset).unwrap_or(0));
    }
    copy(runtime, source, &target.tail(bytes - structure_bytes))
}

/// The program may have replaced the addresses.
pub fn deserialize(runtime: &Runtime, source: &BufferSlice, target: &BufferSlice) -> Result<(), Error> {
    let addresses = source.read::<Serialized>(0).map_or(0, |head| head.addresses.min(source.size() as u64));
    copy(runtime, &source.tail(Serialized::address_offset(addresses as usize) as u64), target)?;
    for (index, offset) in address_offsets(target).enumerate() {
        target.write(offset, source.read::<u64>(Serialized::address_offset(index)).unwrap_or(0));
    }
    Ok(())
}

fn used(structure: &BufferSlice) -> BufferSlice {
    structure.slice(0, structure.read::<Header>(0).map_or(0, |header| header.bytes.into()))
}

fn address_offsets(structure: &BufferSlice) -> impl ExactSizeIterator<Item = usize> {
    let header = structure.read::<Header>(0).filter(|header| header.leaves == Tag::Instance as u32).unwrap_or_default();
    let first = header.level_ends[LEVELS - 1] as usize + offset_of!(InstanceLeaf, given.address);
    let count = (header.primitives as usize).min(structure.size() / size_of::<InstanceLeaf>());
    (0..count).map(move |index| first + index * size_of::<InstanceLeaf>())
}
