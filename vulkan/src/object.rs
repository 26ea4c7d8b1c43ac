//! Handles. Each is the address of a boxed object.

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
pub unsafe fn private_data<'a>(handle: u64) -> &'a private_data::Values {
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
    unsafe fn try_get<'a>(self) -> Option<&'a Self::Object> {
        ffi::optional(self.as_raw() as *const Boxed<Self::Object>).map(|boxed| &boxed.object)
    }

    unsafe fn get<'a>(self) -> &'a Self::Object {
        self.try_get().expect("Vulkan requires this handle")
    }

    /// For the calls in which Vulkan has the program synchronise the object.
    unsafe fn get_mut<'a>(self) -> &'a mut Self::Object {
        &mut ffi::slice_mut(self.as_raw() as *mut Boxed<Self::Object>, 1)[0].object
    }

    unsafe fn destroy(self) {
        if !self.is_null() {
            drop(Box::from_raw(self.as_raw() as *mut Boxed<Self::Object>));
        }
    }
}

/// A handle whose object belongs to another object, and goes with it.
#[derive(PartialEq, Eq, Hash)]
pub struct Owned<H: Handle>(H);

impl<H: Handle> Owned<H> {
    pub fn new(object: impl Object<Handle = H>) -> Self {
        Self(object.into_handle())
    }

    pub fn handle(&self) -> H {
        self.0
    }

    pub fn get(&self) -> &H::Object {
        // SAFETY: `new` made the object, and only `drop` destroys it.
        unsafe { self.0.get() }
    }
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: `new` made the object, and a program never destroys one that belongs to another.
        unsafe { self.0.destroy() }
    }
}

/// An object that a `vkCreate` call makes from one structure.
pub trait Create: Object {
    type Info<'a>;

    unsafe fn new(info: &Self::Info<'_>) -> Result<Self>;

    /// Whether it tells that the program is going to draw, so that the stages of every draw can compile meanwhile.
    fn foretells_draws(_: &Self::Info<'_>) -> bool {
        false
    }
}

pub unsafe fn create<O: Create>(
    device: &device::Device,
    info: &O::Info<'_>,
    _: Allocator,
    out: &mut O::Handle,
) -> Result {
    if O::foretells_draws(info) {
        device.core.expect_draws();
    }
    O::new(info).map(|object| *out = object.into_handle())
}

pub unsafe fn destroy<H: Handle>(_: vk::Device, handle: H, _: Allocator) {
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
            unsafe fn from_raw(handle: vk::$handle) -> Self {
                handle.get()
            }
        }

        impl Argument<vk::$handle> for &mut $object {
            unsafe fn from_raw(handle: vk::$handle) -> Self {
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
    AccelerationStructureKHR => crate::acceleration::Structure,
    DeferredOperationKHR => crate::acceleration::DeferredOperation,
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
