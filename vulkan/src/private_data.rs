//! Numbers that a program keeps with objects.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use crate::ffi::Result;
use crate::object::{self, Create};

/// A slot is known by its address. Its values hold on to that, so no later slot can be taken for it.
pub struct Slot(Arc<()>);

impl Create for Slot {
    type Info<'a> = vk::PrivateDataSlotCreateInfo<'a>;

    unsafe fn new(_: &vk::PrivateDataSlotCreateInfo) -> Result<Self> {
        Ok(Self(Arc::default()))
    }
}

/// What one object holds.
#[derive(Default)]
pub struct Values(Mutex<Vec<(Arc<()>, u64)>>);

pub unsafe fn set(_: vk::Device, _: vk::ObjectType, handle: u64, slot: &Slot, value: u64) -> Result {
    let mut values = object::private_data(handle).0.lock();
    values.retain(|(other, _)| !Arc::ptr_eq(other, &slot.0));
    values.push((slot.0.clone(), value));
    Ok(())
}

pub unsafe fn get(_: vk::Device, _: vk::ObjectType, handle: u64, slot: &Slot, out: &mut u64) {
    let values = object::private_data(handle).0.lock();
    *out = values.iter().find(|(other, _)| Arc::ptr_eq(other, &slot.0)).map_or(0, |(_, value)| *value);
}
