//! The wgpu back end: `wgpu-hal`'s traits over [`crate::device`].
//!
//! It only translates. wgpu-core has validated every call. Commands own what they name and take effect in order, so
//! there are no barriers, and nothing has to be destroyed by hand.

mod acceleration;
mod adapter;
mod convert;
mod device;
mod encoder;
mod formats;
mod from_naga;
mod pipeline;
mod planes;
mod query;
mod queue;
mod surface;

use std::{any::Any, borrow::Borrow, cell::Cell, convert::Infallible, sync::Arc};

use wgpu::{InstanceFlags, hal};

use crate::runtime::observer::Observer;
use crate::{Settings, device as core};

/// A wgpu instance whose only adapter is nagapipe.
pub fn instance(settings: Settings, observer: Option<Arc<Observer>>) -> wgpu::Instance {
    instance_with_flags(settings, observer, default_flags())
}

pub fn default_flags() -> InstanceFlags {
    // Indirect arguments are checked where they are read, which spares wgpu-core's compute passes.
    InstanceFlags::default() - InstanceFlags::VALIDATION_INDIRECT_CALL
}

pub fn instance_with_flags(
    settings: Settings,
    observer: Option<Arc<Observer>>,
    flags: InstanceFlags,
) -> wgpu::Instance {
    // Without this, shaders arrive without their source, which gives their lines and their language.
    let flags = flags | InstanceFlags::DEBUG;
    let descriptor = wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let mut builder = wgpu::wgc::instance::InstanceBuilder::new("nagapipe", descriptor, None);
    builder.try_add_custom_hal(Api, |_| Ok(Handle(Setup { settings, observer })));
    wgpu::Instance::from_core(builder.build())
}

#[derive(Clone, Debug)]
struct Api;

impl hal::Api for Api {
    /// An outside back end has to borrow a name. This one is in `Backends::PRIMARY`, and is passed SPIR-V.
    const VARIANT: wgpu::Backend = wgpu::Backend::Vulkan;

    type Instance = Handle<Setup>;
    type Adapter = Handle<Setup>;
    type Surface = Handle<surface::Surface>;
    type Device = Device;
    type Queue = Device;
    type CommandEncoder = Handle<encoder::Encoder>;
    type CommandBuffer = CommandBuffer;
    type Buffer = Buffer;
    type Texture = Texture;
    type SurfaceTexture = Texture;
    type TextureView = TextureView;
    type Sampler = Sampler;
    type QuerySet = QuerySet;
    type Fence = Fence;
    type BindGroupLayout = BindGroupLayout;
    type BindGroup = BindGroup;
    type PipelineLayout = Empty;
    type ShaderModule = ShaderModule;
    type RenderPipeline = RenderPipeline;
    type ComputePipeline = ComputePipeline;
    type PipelineCache = Empty;
    type RayTracingPipeline = Unsupported;
    type AccelerationStructure = AccelerationStructure;
}

/// What an instance and its adapter open devices with.
#[derive(Clone, Debug, Default)]
struct Setup {
    settings: Settings,
    observer: Option<Arc<Observer>>,
}

#[derive(Debug)]
struct Opened {
    core: Arc<core::Device>,
    queue: core::Queue,
    /// An observer reads its counts after each submission, which therefore waits for the work.
    is_observed: bool,
    loss_logged: parking_lot::Once,
    granted: encoder::Granted,
}

/// Makes any type a resource that wgpu-core can hold.
#[derive(Debug)]
struct Handle<T>(T);

impl<T: Send + Sync + 'static> hal::DynResource for Handle<T> {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }
}

macro_rules! handles {
    ($($name:ident($content:ty) $(: $($marker:ident),+)?;)+) => {$(
        type $name = Handle<$content>;
        $($(impl hal::$marker for $name {})+)?
    )+};
}

handles! {
    Device(Arc<Opened>);
    CommandBuffer(Arc<core::CommandList>): DynCommandBuffer;
    Buffer(core::BufferSlice): DynBuffer;
    Texture(planes::Planes): DynTexture, DynSurfaceTexture;
    TextureView(Arc<core::TextureView>): DynTextureView;
    Sampler(Arc<core::Sampler>): DynSampler;
    QuerySet(query::QuerySet): DynQuerySet;
    Fence(queue::Fence): DynFence;
    BindGroupLayout(device::BindGroupLayout): DynBindGroupLayout;
    BindGroup(Arc<core::BindGroup>): DynBindGroup;
    ShaderModule(pipeline::ShaderModule): DynShaderModule;
    RenderPipeline(pipeline::RenderPipeline): DynRenderPipeline;
    ComputePipeline(Arc<core::ComputePipeline>);
    Empty(()): DynPipelineLayout, DynPipelineCache;
    AccelerationStructure(acceleration::Structure): DynAccelerationStructure;
    Unsupported(Infallible): DynRayTracingPipeline;
}

impl Borrow<dyn hal::DynTexture> for Texture {
    fn borrow(&self) -> &dyn hal::DynTexture {
        self
    }
}

impl hal::ComputePipeline for ComputePipeline {
    fn get_subgroup_size(&self) -> Option<u32> {
        Some(crate::shader::SUBGROUP_SIZE)
    }
}

/// Implements methods that have nothing to do here.
macro_rules! nothing_to_do {
    ($($name:ident($this:ty $(, $parameter:ty)*);)+) => {
        $(unsafe fn $name(self: $this $(, _: $parameter)*) {})+
    };
}

/// Implements methods that wgpu-core calls only for features which the adapter does not report.
macro_rules! unsupported {
    ($($name:ident $(<$life:lifetime>)? ($this:ty $(, $parameter:ty)*) $(-> $result:ty)?;)+) => {$(
        unsafe fn $name $(<$life>)? (self: $this $(, _: $parameter)*) $(-> $result)? {
            unreachable!(concat!("`", stringify!($name), "` needs a feature that nagapipe does not report"))
        }
    )+};
}

use {nothing_to_do, unsupported};

thread_local! {
    /// Why the latest call of this thread ran out of memory or lost its device.
    pub static CAUSE: Cell<Option<core::Error>> = const { Cell::new(None) };
}

impl From<core::Error> for hal::DeviceError {
    /// wgpu's error has no room for the cause, so that is logged and kept.
    fn from(error: core::Error) -> Self {
        log::error!(target: "nagapipe::cause", "{error}");
        CAUSE.set(Some(error.clone()));
        match error {
            core::Error::OutOfMemory { .. } => Self::OutOfMemory,
            _ => Self::Lost,
        }
    }
}
