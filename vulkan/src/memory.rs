//! Device memory and buffers. All memory is the host's, so it is always mapped and coherent.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use nagapipe::internal::device::{self, BufferAddress, BufferSlice, Error, Texture, TextureShape, TextureView};
use parking_lot::Mutex;

use crate::convert;
use crate::device::Device;
use crate::ffi::{self, Result, failure, fill_chain};
use crate::object::{Create, Handle};
use crate::tenants::{Lease, Tenants};

pub struct Memory {
    bytes: BufferSlice,
    pub tenants: Mutex<Tenants>,
    /// From when it is first mapped.
    mapping: OnceLock<Lease>,
    /// The compressed textures that images may alias.
    shared: Mutex<Vec<Weak<Texture>>>,
}

impl Memory {
    pub fn tail(&self, offset: u64) -> BufferSlice {
        self.bytes.tail(offset)
    }

    /// One texture for all compressed images that are alike and alias each other, so that they have one decoded copy.
    pub fn shared_texture(&self, shape: TextureShape, offset: u64) -> std::result::Result<Arc<Texture>, Error> {
        let memory = self.tail(offset);
        let mut shared = self.shared.lock();
        shared.retain(|texture| texture.strong_count() > 0);
        let is_twin = |other: &Arc<Texture>| *other.shape() == shape && other.memory().as_ptr() == memory.as_ptr();
        if let Some(twin) = shared.iter().filter_map(Weak::upgrade).find(is_twin) {
            return Ok(twin);
        }
        let texture = Texture::bind(shape, memory)?;
        texture.inherit_blocks();
        shared.push(Arc::downgrade(&texture));
        Ok(texture)
    }
}

impl Create for Memory {
    type Info<'a> = vk::MemoryAllocateInfo<'a>;

    unsafe fn new(info: &vk::MemoryAllocateInfo) -> Result<Self> {
        let bytes = BufferSlice::allocate(info.allocation_size as usize);
        Ok(Self {
            bytes: bytes.map_err(failure(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY))?,
            tenants: Mutex::default(),
            mapping: OnceLock::new(),
            shared: Mutex::default(),
        })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // A command buffer or descriptor set that will never be used again may hold the memory for long.
        self.bytes.memory().discard();
    }
}

pub fn map(
    _: vk::Device,
    memory: &Memory,
    offset: u64,
    _: u64,
    _: vk::MemoryMapFlags,
    out: &mut *mut c_void,
) -> Result {
    memory.mapping.get_or_init(|| memory.tenants.lock().lease(memory.bytes.span()));
    *out = memory.tail(offset).as_ptr().cast();
    Ok(())
}

pub unsafe fn map2(device: vk::Device, info: &vk::MemoryMapInfoKHR, out: &mut *mut c_void) -> Result {
    map(device, info.memory.get(), info.offset, info.size, info.flags, out)
}

pub fn commitment(_: vk::Device, memory: &Memory, out: &mut u64) {
    *out = memory.bytes.size() as u64;
}

/// Something that is bound to memory.
pub trait Bound {
    fn bytes(&self) -> u64;
    fn bind(&mut self, device: &Device, memory: &Memory, offset: u64) -> Result;

    fn prefers_own_memory(&self) -> bool {
        false
    }
}

pub fn requirements<T: Bound>(_: vk::Device, resource: &T, out: &mut vk::MemoryRequirements) {
    let alignment = device::Memory::ALIGNMENT as u64;
    *out = vk::MemoryRequirements { size: resource.bytes(), alignment, memory_type_bits: 1 };
}

pub unsafe fn requirements2(device: vk::Device, resource: &impl Bound, out: &mut vk::MemoryRequirements2) {
    requirements(device, resource, &mut out.memory_requirements);
    fill_chain!(out.p_next; MemoryDedicatedRequirements { prefers_dedicated_allocation: resource.prefers_own_memory().into() });
}

pub fn bind<T: Bound>(device: &Device, resource: &mut T, memory: &Memory, offset: u64) -> Result {
    resource.bind(device, memory, offset)
}

pub struct Buffer {
    size: u64,
    memory: Option<(BufferSlice, Lease)>,
    /// From when it is first asked for. The program gets 0 if there are none left.
    address: OnceLock<Result<BufferAddress>>,
}

impl Buffer {
    /// `size` bytes from `offset`, where `vk::WHOLE_SIZE` reaches the end.
    pub fn slice(&self, offset: u64, size: u64) -> BufferSlice {
        let (bytes, _) = self.memory.as_ref().expect("a buffer is bound before it is used");
        bytes.slice(offset, size)
    }

    pub fn address(&self, device: &Device) -> Result<u64> {
        let new = || device.core.buffer_address(self.tail(0)).map_err(failure(vk::Result::ERROR_TOO_MANY_OBJECTS));
        self.address.get_or_init(new).as_ref().map(BufferAddress::get).map_err(|&status| status)
    }

    pub fn tail(&self, offset: u64) -> BufferSlice {
        self.slice(offset, vk::WHOLE_SIZE)
    }
}

impl Create for Buffer {
    type Info<'a> = vk::BufferCreateInfo<'a>;

    unsafe fn new(info: &vk::BufferCreateInfo) -> Result<Self> {
        Ok(Self { size: info.size, memory: None, address: OnceLock::new() })
    }

    fn foretells_draws(info: &vk::BufferCreateInfo) -> bool {
        info.usage.contains(vk::BufferUsageFlags::VERTEX_BUFFER)
    }
}

impl Bound for Buffer {
    fn bytes(&self) -> u64 {
        self.size
    }

    fn bind(&mut self, _: &Device, memory: &Memory, offset: u64) -> Result {
        let bytes = memory.bytes.slice(offset, self.size);
        let lease = memory.tenants.lock().lease(bytes.span());
        self.memory = Some((bytes, lease));
        Ok(())
    }
}

pub unsafe fn buffer_requirements2(
    device: vk::Device,
    info: &vk::BufferMemoryRequirementsInfo2,
    out: &mut vk::MemoryRequirements2,
) {
    requirements2(device, info.buffer.get(), out);
}

pub unsafe fn bind_buffers(device: &Device, count: u32, infos: *const vk::BindBufferMemoryInfo) -> Result {
    let bind = |info: &vk::BindBufferMemoryInfo| {
        report(info.p_next, bind(device, info.buffer.get_mut(), info.memory.get(), info.memory_offset))
    };
    ffi::slice(infos, count).iter().map(bind).fold(Ok(()), Result::and)
}

/// Also writes the result of one binding among several to where its `pNext` chain asks for it.
pub unsafe fn report(next: *const c_void, result: Result) -> Result {
    if let Some(status) = ffi::chained::<vk::BindMemoryStatusKHR>(next) {
        ffi::slice_mut(status.p_result, 1).fill(result.err().unwrap_or_default());
    }
    result
}

pub unsafe fn buffer_address(device: &Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
    info.buffer.get().address(device).unwrap_or(0)
}

/// Addresses cannot be captured and replayed.
pub fn no_capture_address<Info>(_: vk::Device, _: Info) -> u64 {
    0
}

pub struct BufferView(pub Arc<TextureView>);

impl Create for BufferView {
    type Info<'a> = vk::BufferViewCreateInfo<'a>;

    unsafe fn new(info: &vk::BufferViewCreateInfo) -> Result<Self> {
        let texels = info.buffer.get().slice(info.offset, info.range);
        Ok(Self(TextureView::texel_buffer(texels, convert::format(info.format)?)))
    }
}
