//! Descriptors: what a binding holds, and arrays of them in memory that shaders index.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Release};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{BufferSlice, Memory, Sampler, TextureView};
use crate::pipeline::resources::{Keys, NO_KEYS, Slot};
use crate::pipeline::texture::{ImageDescriptor, ImageKey};
use crate::{Error, limits};

/// What a missing buffer or sampler reads.
static ZEROS: [u8; 8192] = [0; _];

#[derive(Clone, Debug, Default)]
pub enum Resource {
    /// Reads as zero, and ignores writes.
    #[default]
    Null,
    /// A uniform or storage buffer.
    Buffer(BufferSlice),
    /// A sampled or storage texture, an input attachment, or a buffer of texels.
    Texture(Arc<TextureView>),
    Sampler(Arc<Sampler>),
    Combined(Arc<TextureView>, Arc<Sampler>),
}

impl Resource {
    /// The descriptor of an acceleration structure, which is a buffer that holds its device address.
    pub fn structure_at(address: u64) -> Result<Self, Error> {
        let buffer = BufferSlice::allocate(size_of_val(&address))?;
        buffer.write(0, address);
        Ok(Self::Buffer(buffer))
    }

    pub fn texture(&self) -> Option<&Arc<TextureView>> {
        match self {
            Self::Texture(view) | Self::Combined(view, _) => Some(view),
            _ => None,
        }
    }

    pub fn sampler(&self) -> Option<&Arc<Sampler>> {
        match self {
            Self::Sampler(sampler) | Self::Combined(_, sampler) => Some(sampler),
            _ => None,
        }
    }

    /// The addresses of what shaders can reach through it.
    pub(crate) fn span(&self, dynamic_offset: u32) -> Range<usize> {
        match self {
            Self::Null | Self::Sampler(_) => 0..0,
            Self::Texture(view) | Self::Combined(view, _) => view.span(),
            Self::Buffer(buffer) => {
                let bytes = buffer.shifted(dynamic_offset);
                bytes.addr()..bytes.addr() + bytes.len()
            }
        }
    }

    /// What a shader that expects a buffer is given.
    #[inline]
    pub(crate) fn buffer_slot(&self, dynamic_offset: u32) -> Slot {
        let Self::Buffer(buffer) = self else { return Slot { address: ZEROS.as_ptr() as u64, extra: 0 } };
        let bytes = buffer.shifted(dynamic_offset);
        Slot {
            address: bytes.cast::<u8>() as u64,
            extra: bytes.len().min(limits::BUFFER_BINDING_BYTES as usize) as u64,
        }
    }

    /// What a shader that expects an image or a sampler is given, and what its code is specialised on.
    #[inline]
    pub(crate) fn image_slot(&self) -> (Slot, Keys) {
        static NO_IMAGE: ImageDescriptor = ImageDescriptor::NULL;
        let view = self.texture();
        let sampler = self.sampler();
        let slot = Slot {
            address: view.map_or(&raw const NO_IMAGE, |view| view.descriptor()) as u64,
            extra: sampler.map_or(ZEROS.as_ptr() as u64, |sampler| sampler.descriptor() as u64),
        };
        (slot, (view.map_or(ImageKey::NULL, |view| view.key()), sampler.map(|sampler| sampler.key())))
    }

    /// The slot in an array. `known` lists the array's keys, and gains this one's if they are new.
    pub(crate) fn array_slot(&self, dynamic_offset: u32, known: &mut Vec<Keys>) -> Slot {
        if let Self::Buffer(_) = self {
            return self.buffer_slot(dynamic_offset);
        }
        match self.image_slot() {
            (_, NO_KEYS) => Slot::default(),
            (slot, keys) => slot.tagged(known.iter().position(|known| *known == keys).unwrap_or_else(|| {
                known.push(keys);
                known.len() - 1
            })),
        }
    }
}

/// Descriptors that a draw neither copies nor looks through, and that may change while other elements are in use.
///
/// It lists the distinct keys that its elements have had. Code is specialised on that list, so the cost of a draw and
/// the size of its code do not grow with the array.
#[derive(Debug)]
pub struct DescriptorArray {
    /// A [`Slot`] for each element. Zeros are a null descriptor, so pages that are never written cost nothing.
    slots: Arc<Memory>,
    contents: Mutex<Contents>,
}

#[derive(Debug, Default)]
struct Contents {
    /// Keeps alive what the slots point to.
    resources: FxHashMap<u32, Resource>,
    keys: Vec<Keys>,
}

impl DescriptorArray {
    pub fn new(count: u32) -> Result<Self, Error> {
        if count > limits::DESCRIPTORS_PER_SET {
            let most = limits::DESCRIPTORS_PER_SET;
            return Err(Error::Unsupported(format!("an array of {count} descriptors is past the limit of {most}")));
        }
        Ok(Self { slots: Memory::scattered(count as usize * size_of::<Slot>())?, contents: Mutex::default() })
    }

    pub fn count(&self) -> u32 {
        (self.slots.size() / size_of::<Slot>()) as u32
    }

    /// Another array of `count` elements, with what `change` makes of this one's.
    pub fn map(&self, count: u32, change: impl Fn(u32, &Resource) -> Resource) -> Result<Self, Error> {
        let copy = Self::new(count)?;
        for (&element, resource) in &self.contents.lock().resources {
            copy.replace(element, |_| change(element, resource));
        }
        Ok(copy)
    }

    pub fn with<R>(&self, element: u32, read: impl FnOnce(&Resource) -> R) -> R {
        read(self.contents.lock().resources.get(&element).unwrap_or(&Resource::Null))
    }

    /// Gives the old resource, which must outlive any command that is running. Past the end, it does nothing.
    pub fn replace(&self, element: u32, new: impl FnOnce(&Resource) -> Resource) -> Resource {
        if element >= self.count() {
            return Resource::Null;
        }
        let Contents { resources, keys } = &mut *self.contents.lock();
        let resource = resources.entry(element).or_default();
        let new = new(resource);
        let slot = new.array_slot(0, keys);
        // SAFETY: the element's slot lies in the memory, which is aligned, and Rust reaches it only here.
        let [address, extra] = unsafe { &*self.slots.as_ptr().cast::<[AtomicU64; 2]>().add(element as usize) };
        extra.store(0, Release);
        address.store(slot.address, Release);
        extra.store(slot.extra, Release);
        std::mem::replace(resource, new)
    }

    /// The address and size of the slots.
    pub(crate) fn slot(&self) -> Slot {
        Slot { address: self.slots.as_ptr() as u64, extra: self.slots.size() as u64 }
    }

    pub(crate) fn append_keys(&self, keys: &mut Vec<Keys>) {
        keys.extend(&self.contents.lock().keys);
    }
}
