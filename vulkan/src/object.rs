//! Handles. Each is the address of a boxed object, and is valid by the argument at the top of [`crate::ffi`].

use ash::vk;

use crate::ffi::{self, Allocator, Argument, Result};
use crate::private_data;
use crate::{descriptor, device, image, instance, memory, pipeline, present, query, queue, record, render_pass, sync};

#[repr(C)]
struct Boxed<T> {
    /// The loader checks this word of a dispatchable object, and then keeps its own table there.
    loader: usize,
    private_data: private_data::Values,
    object: T,
}

const LOADER_MAGIC: usize = 0x01CD_C0DE;

/// Of an object of any type.
pub fn private_data<'a>(handle: u64) -> &'a private_data::Values {
    &ffi::required(handle as *const Boxed<()>).private_data
}

pub trait Object: Sized {
    type Handle: Handle<Object = Self>;

    fn into_handle(self) -> Self::Handle {
        vk::Handle::from_raw(Box::into_raw(Box::new(Boxed {
            loader: LOADER_MAGIC,
            private_data: Default::default(),
            object: self,
        })) as u64)
    }
}

pub trait Handle: vk::Handle + Copy {
    type Object;

    /// `None` for a null handle.
    fn try_get<'a>(self) -> Option<&'a Self::Object> {
        ffi::optional(self.as_raw() as *const Boxed<Self::Object>).map(|boxed| &boxed.object)
    }

    fn get<'a>(self) -> &'a Self::Object {
        self.try_get().expect("Vulkan requires this handle")
    }

    /// For the calls in which Vulkan has the program synchronise the object.
    fn get_mut<'a>(self) -> &'a mut Self::Object {
        &mut ffi::slice_mut(self.as_raw() as *mut Boxed<Self::Object>, 1)[0].object
    }

    fn destroy(self) {
        if !self.is_null() {
            // SAFETY: `into_handle` made the box, and a program destroys a handle once.
            drop(unsafe { Box::from_raw(self.as_raw() as *mut Boxed<Self::Object>) });
        }
    }
}

/// A handle whose object belongs to another object, and goes with it.
#[derive(PartialEq, Eq, Hash)]
pub struct Owned<H: Handle>(pub H);

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        self.0.destroy();
    }
}

/// An object that a `vkCreate` call makes from one structure.
pub trait Create: Object {
    type Info<'a>;

    fn new(info: &Self::Info<'_>) -> Result<Self>;

    /// Whether it tells that the program is going to draw, so that the stages of every draw can compile meanwhile.
    fn foretells_draws(_: &Self::Info<'_>) -> bool {
        false
    }
}

pub fn create<O: Create>(device: &device::Device, info: &O::Info<'_>, _: Allocator, out: &mut O::Handle) -> Result {
    if O::foretells_draws(info) {
        device.core.expect_draws();
    }
    O::new(info).map(|object| *out = object.into_handle())
}

pub fn destroy<H: Handle>(_: vk::Device, handle: H, _: Allocator) {
    handle.destroy();
}

macro_rules! objects {
    ($($handle:ident => $object:ty,)+) => {$(
        impl Handle for vk::$handle {
            type Object = $object;
        }

        impl Object for $object {
            type Handle = vk::$handle;
        }

        impl Argument<vk::$handle> for &$object {
            fn from_raw(handle: vk::$handle) -> Self {
                handle.get()
            }
        }

        impl Argument<vk::$handle> for &mut $object {
            fn from_raw(handle: vk::$handle) -> Self {
                handle.get_mut()
            }
        }
    )+};
}

objects! {
    Instance => instance::Instance,
    PhysicalDevice => crate::physical::PhysicalDevice,
    Device => device::Device,
    Queue => queue::Queue,
    Fence => sync::Fence,
    Semaphore => sync::Semaphore,
    Event => sync::Event,
    DeviceMemory => memory::Memory,
    Buffer => memory::Buffer,
    BufferView => memory::BufferView,
    Image => image::Image,
    ImageView => image::ImageView,
    Sampler => image::Sampler,
    SamplerYcbcrConversion => image::YcbcrConversion,
    PrivateDataSlot => private_data::Slot,
    QueryPool => query::QueryPool,
    DescriptorSetLayout => descriptor::layout::SetLayout,
    DescriptorPool => descriptor::Pool,
    DescriptorSet => descriptor::Set,
    DescriptorUpdateTemplate => descriptor::update::Template,
    ShaderModule => pipeline::ShaderModule,
    PipelineCache => pipeline::Cache,
    PipelineLayout => descriptor::layout::PipelineLayout,
    Pipeline => pipeline::Pipeline,
    RenderPass => render_pass::RenderPass,
    Framebuffer => render_pass::Framebuffer,
    CommandPool => record::Pool,
    CommandBuffer => record::Recorder,
    SurfaceKHR => present::Surface,
    SwapchainKHR => present::Swapchain,
}
