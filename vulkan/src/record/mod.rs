//! Command buffers.
//!
//! Vulkan's state lasts for a whole command buffer and the device's for one pass, so the recorder remembers it and sets
//! it again at the start of each. The commands of a subpass are held as [`Item`]s until it ends.

pub mod bindings;
pub mod draw;
pub mod dynamic;
pub mod feedback;
mod frame;
pub mod pass;
pub mod query;
pub mod state;
pub mod sync;
pub mod transfer;

use std::{mem, sync::Arc};

use ash::vk;
use nagapipe::internal::device::{self, Command, CommandList, RenderCommand, Set};
use rustc_hash::FxHashMap;

use crate::device::Device;
use crate::ffi::{self, Result};
use crate::object::{Create, Handle, Owned};
use crate::queue::Step;
use frame::Frame;
use pass::Item;
use state::State;

#[derive(Default)]
pub struct Recorder {
    device: Option<Arc<device::Device>>,
    secondary: bool,
    steps: Vec<Step>,
    /// The commands since the last step.
    commands: Vec<Command>,
    state: State,
    feedback: feedback::Feedback,
    dynamic: dynamic::Dynamic,
    /// Why a command could not be recorded, for `vkEndCommandBuffer` to say.
    failure: Option<vk::Result>,
    /// `Some` inside a subpass.
    items: Option<Vec<Item>>,
    /// The render pass of that subpass, which a secondary command buffer does not have.
    frame: Option<Frame>,
}

impl Recorder {
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn device(&self) -> &device::Device {
        self.device.as_ref().expect("a command buffer is allocated from a device")
    }

    /// Outside a render pass.
    pub fn command(&mut self, command: Command) {
        self.commands.push(command);
    }

    fn clear(&mut self) {
        *self = Self { device: self.device.take(), secondary: self.secondary, ..Self::default() };
    }

    fn end_list(&mut self) {
        if !self.commands.is_empty() {
            self.steps.push(Step::Run(Arc::new(CommandList { commands: mem::take(&mut self.commands) })));
        }
    }

    fn step(&mut self, step: Step) {
        match &mut self.items {
            Some(items) => items.push(Item::Interrupt(Some(step))),
            None => {
                self.end_list();
                self.steps.push(step);
            }
        }
    }

    /// Outside a subpass, an item has nothing to act on.
    fn item(&mut self, item: Item) {
        if let Some(items) = &mut self.items {
            items.push(item);
        }
    }

    fn set(&mut self, set: Set) {
        match &mut self.items {
            Some(items) => items.push(Item::Command(RenderCommand::Set(set))),
            None => self.state.remember(set),
        }
    }
}

pub unsafe fn begin(recorder: &mut Recorder, info: &vk::CommandBufferBeginInfo) -> Result {
    recorder.clear();
    let inside = recorder.secondary && info.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE);
    recorder.items = inside.then(Vec::new);
    let inherited =
        inside.then(|| ffi::required(info.p_inheritance_info)).filter(|it| it.render_pass.try_get().is_none());
    if let Some(rendering) =
        inherited.and_then(|it| ffi::chained::<vk::CommandBufferInheritanceRenderingInfo>(it.p_next))
    {
        recorder.dynamic.enter_subpass(dynamic::Attached {
            lacks_depth: rendering.depth_attachment_format == vk::Format::UNDEFINED,
            lacks_stencil: rendering.stencil_attachment_format == vk::Format::UNDEFINED,
            ..Default::default()
        });
    }
    Ok(())
}

pub fn end(recorder: &mut Recorder) -> Result {
    recorder.end_list();
    recorder.failure.map_or(Ok(()), Err)
}

pub fn reset(recorder: &mut Recorder, _: vk::CommandBufferResetFlags) -> Result {
    recorder.clear();
    Ok(())
}

pub unsafe fn execute(recorder: &mut Recorder, count: u32, secondaries: *const vk::CommandBuffer) {
    recorder.dynamic.forget();
    for secondary in ffi::slice(secondaries, count).iter().map(|handle| handle.get()) {
        secondary.steps.iter().for_each(|step| recorder.step(step.clone()));
        secondary.items.iter().flatten().for_each(|item| recorder.item(item.clone()));
    }
}

pub struct Pool(FxHashMap<vk::CommandBuffer, Owned<vk::CommandBuffer>>);

impl Create for Pool {
    type Info<'a> = vk::CommandPoolCreateInfo<'a>;

    unsafe fn new(_: &vk::CommandPoolCreateInfo) -> Result<Self> {
        Ok(Self(FxHashMap::default()))
    }
}

pub unsafe fn allocate(device: &Device, info: &vk::CommandBufferAllocateInfo, out: *mut vk::CommandBuffer) -> Result {
    for out in ffi::slice_mut(out, info.command_buffer_count) {
        let secondary = info.level == vk::CommandBufferLevel::SECONDARY;
        let buffer = Owned::new(Recorder { device: Some(device.core.clone()), secondary, ..Default::default() });
        *out = buffer.handle();
        info.command_pool.get_mut().0.insert(*out, buffer);
    }
    Ok(())
}

pub unsafe fn free(_: vk::Device, pool: &mut Pool, count: u32, buffers: *const vk::CommandBuffer) {
    ffi::slice(buffers, count).iter().for_each(|buffer| drop(pool.0.remove(buffer)));
}

pub unsafe fn reset_pool(_: vk::Device, pool: &Pool, _: vk::CommandPoolResetFlags) -> Result {
    pool.0.keys().for_each(|buffer| buffer.get_mut().clear());
    Ok(())
}
