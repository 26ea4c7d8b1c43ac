//! Render passes. The device's have no barriers, so a subpass becomes one of them for each stretch between barriers. It
//! does for each view too, since each is loaded or cleared by the first subpass that has it.

use std::{mem, sync::Arc};

use ash::vk;
use nagapipe::internal::device::{
    Attachment, ClearColor, ClearRect, Command, Layers, Load, Query, QueryCommand, QuerySet, Rect, RenderCommand,
    RenderPass, Set, Target, TextureView,
};

use super::Recorder;
use crate::convert;
use crate::ffi;
use crate::object::Handle;
use crate::queue::Step;
use crate::render_pass::{self, Description, Ops, Output, Plan, Subpass};

#[derive(Clone)]
pub enum Item {
    Set(Set),
    Draw(RenderCommand),
    /// A step to take before the draws round it.
    Before(Step),
    /// Ends a query after the subpass; with several views, one query for each.
    Query(Arc<QuerySet>, u32, fn(Query) -> QueryCommand),
    /// All that was drawn must reach memory here, and then a step may be taken.
    Interrupt(Option<Step>),
}

impl Item {
    fn as_set(&self) -> Option<&Set> {
        if let Self::Set(set) = self { Some(set) } else { None }
    }

    fn into_command(self) -> Option<RenderCommand> {
        match self {
            Self::Set(set) => Some(RenderCommand::Set(set)),
            Self::Draw(draw) => Some(draw),
            _ => None,
        }
    }
}

/// A render pass that has begun.
pub struct Frame {
    plan: Arc<Plan>,
    subpass: usize,
    area: Rect,
    layers: u32,
    views: Vec<Arc<TextureView>>,
    /// The bits of each attachment's `VkClearValue`.
    clears: Vec<ClearColor>,
}

/// One of the device's passes, as a part of a subpass.
#[derive(Clone, Copy)]
struct Part {
    layers: Layers,
    first: bool,
    last: bool,
}

impl Frame {
    fn subpass(&self) -> &Subpass {
        &self.plan.subpasses[self.subpass]
    }

    /// Those of each of the device's passes.
    fn layers(&self) -> Vec<Layers> {
        match self.subpass().view_mask {
            0 => vec![Layers::Count(self.layers)],
            mask => Layers::Views(mask).views().map(|view| Layers::Views(1 << view)).collect(),
        }
    }

    fn attachment<Value>(
        &self,
        output: Output,
        stencil: bool,
        part: Part,
        value: fn(ClearColor) -> Value,
    ) -> Attachment<Value> {
        let (index, description) = (output.attachment, &self.plan.attachments[output.attachment as usize]);
        let Ops(load, store) = if stencil { description.stencil_ops } else { description.ops };
        let has_layer = |subpass: &&Subpass| {
            subpass.view_mask == 0 || part.layers.views().any(|view| subpass.view_mask >> view & 1 == 1)
        };
        let resolves = |subpass: &Subpass| subpass.outputs().any(|output| output.resolve == Some(index));
        let (before, after) = (&self.plan.subpasses[..self.subpass], &self.plan.subpasses[self.subpass + 1..]);
        let first =
            part.first && !before.iter().filter(has_layer).any(|subpass| subpass.reads(index) || resolves(subpass));
        let store = store != vk::AttachmentStoreOp::DONT_CARE || !part.last || after.iter().any(|it| it.reads(index));
        let load = match load {
            vk::AttachmentLoadOp::CLEAR if first => Load::Clear(value(self.clears[index as usize])),
            // Clearing is cheaper, but desktop GPUs keep the contents, and some programs count on that.
            vk::AttachmentLoadOp::DONT_CARE if first && !store => Load::Clear(value([0; 4])),
            _ => Load::Keep,
        };
        let target = |index: u32| Target { view: self.views[index as usize].clone(), layer: 0 };
        Attachment { target: target(index), load, store, resolve: output.resolve.filter(|_| part.last).map(target) }
    }

    fn pass(&self, part: Part, samples: u32, commands: Vec<RenderCommand>) -> RenderPass {
        let subpass = self.subpass();
        let attached = subpass.outputs().next().map(|output| self.plan.attachments[output.attachment as usize].samples);
        let color = |index| Some(self.attachment((*subpass.colors.get(index)?)?, false, part, |bits| bits));
        RenderPass {
            area: self.area,
            samples: attached.unwrap_or(samples),
            layers: part.layers,
            colors: std::array::from_fn(color),
            depth: subpass.depth.map(|output| self.attachment(output, false, part, |bits| f32::from_bits(bits[0]))),
            stencil: subpass.stencil.map(|output| self.attachment(output, true, part, |bits| bits[1] as u8)),
            commands,
        }
    }
}

impl Recorder {
    fn begin_subpass(&mut self, frame: Frame) {
        // An attachment that is read as well as drawn to has to be cleared in memory first.
        let subpass = frame.subpass();
        let feedback = subpass.outputs().any(|output| subpass.inputs.contains(&output.attachment));
        self.items = Some(Vec::from_iter(feedback.then_some(Item::Interrupt(None))));
        self.frame = Some(frame);
    }

    fn end_subpass(&mut self) -> Option<Frame> {
        let (frame, mut items) = (self.frame.take()?, self.items.take()?);
        items.push(Item::Interrupt(None));
        let layers = frame.layers();
        let mut stretches = items.split_inclusive_mut(|item| matches!(item, Item::Interrupt(_))).enumerate().peekable();
        while let Some((index, stretch)) = stretches.next() {
            let mut state = Vec::from_iter(self.state.for_render().map(RenderCommand::Set));
            self.before_draws(stretch);
            for &layer in &layers {
                // The last view, which is nearly always the only one, takes the commands that the others copy.
                let takes = layers.last() == Some(&layer);
                let own =
                    |item: &mut Item| if takes { mem::replace(item, Item::Interrupt(None)) } else { item.clone() };
                let items = stretch.iter_mut().filter(|item| matches!(item, Item::Set(_) | Item::Draw(_))).map(own);
                let mut commands = if takes { mem::take(&mut state) } else { state.clone() };
                commands.extend(items.filter_map(Item::into_command));
                let part = Part { layers: layer, first: index == 0, last: stretches.peek().is_none() };
                self.commands.push(Command::Render(frame.pass(part, self.samples.unwrap_or(1), commands).into()));
            }
            self.after_draws(stretch, frame.subpass().view_mask.count_ones().max(1));
        }
        Some(frame)
    }

    fn before_draws(&mut self, items: &[Item]) {
        self.state.remember_all(items.iter().filter_map(Item::as_set));
        for item in items {
            if let Item::Before(step) = item {
                self.step(step.clone());
            }
        }
    }

    fn after_draws(&mut self, items: &[Item], views: u32) {
        for item in items {
            match item {
                Item::Query(set, first, command) => {
                    let queries = convert::span(*first, views).map(|index| set.query(index));
                    self.commands.extend(queries.map(command).map(Command::Query));
                }
                Item::Interrupt(Some(step)) => self.step(step.clone()),
                _ => {}
            }
        }
    }
}

/// The pass's area, which the device needs to lie inside every attachment.
fn area(given: &vk::Rect2D, views: &[Arc<TextureView>]) -> Rect {
    let sizes = views.iter().map(|view| view.size());
    sizes.fold(convert::rect(given), |area, [width, height, _]| area.intersect(Rect { x: 0, y: 0, width, height }))
}

pub fn begin<Contents>(recorder: &mut Recorder, info: &vk::RenderPassBeginInfo, _: Contents) {
    let framebuffer = info.framebuffer.get();
    let views = match ffi::chained::<vk::RenderPassAttachmentBeginInfo>(info.p_next) {
        Some(given) if given.attachment_count > 0 => render_pass::views(given.p_attachments, given.attachment_count),
        _ => framebuffer.views.clone(),
    };
    let mut clears = Vec::from_iter(ffi::slice(info.p_clear_values, info.clear_value_count).iter().map(clear_bits));
    clears.resize(views.len(), [0; 4]);
    let (plan, area) = (info.render_pass.get().0.clone(), area(&info.render_area, &views));
    recorder.begin_subpass(Frame { plan, subpass: 0, area, layers: framebuffer.layers, views, clears });
}

fn clear_bits(value: &vk::ClearValue) -> ClearColor {
    ffi::read(value, 0)
}

pub fn next<Contents>(recorder: &mut Recorder, _: Contents) {
    if let Some(frame) = recorder.end_subpass() {
        recorder.begin_subpass(Frame { subpass: frame.subpass + 1, ..frame });
    }
}

pub fn next2(recorder: &mut Recorder, info: &vk::SubpassBeginInfo, _: &vk::SubpassEndInfo) {
    next(recorder, info);
}

pub fn end(recorder: &mut Recorder) {
    recorder.end_subpass();
}

pub fn end2(recorder: &mut Recorder, _: &vk::SubpassEndInfo) {
    end(recorder);
}

pub fn begin_rendering(recorder: &mut Recorder, info: &vk::RenderingInfo) {
    let resuming = info.flags.contains(vk::RenderingFlags::RESUMING);
    let suspending = info.flags.contains(vk::RenderingFlags::SUSPENDING);
    let (mut attachments, mut views, mut clears) = (Vec::new(), Vec::new(), Vec::new());
    let mut output = |given: &vk::RenderingAttachmentInfo| {
        let ops = Ops(
            if resuming { vk::AttachmentLoadOp::LOAD } else { given.load_op },
            if suspending { vk::AttachmentStoreOp::STORE } else { given.store_op },
        );
        let mut add = |view: vk::ImageView| {
            let view = &view.try_get()?.0;
            let format = view.texture()?.1.format;
            attachments.push(Description { format, samples: view.samples(), ops, stencil_ops: ops });
            views.push(view.clone());
            clears.push(clear_bits(&given.clear_value));
            Some(views.len() as u32 - 1)
        };
        let attachment = add(given.image_view)?;
        let resolves = !given.resolve_mode.is_empty() && !suspending;
        Some(Output { attachment, resolve: resolves.then(|| add(given.resolve_image_view)).flatten() })
    };
    let subpass = Subpass {
        colors: ffi::slice(info.p_color_attachments, info.color_attachment_count).iter().map(&mut output).collect(),
        depth: ffi::optional(info.p_depth_attachment).and_then(&mut output),
        stencil: ffi::optional(info.p_stencil_attachment).and_then(&mut output),
        inputs: Vec::new(),
        view_mask: info.view_mask,
    };
    let (plan, area) = (Arc::new(Plan { attachments, subpasses: vec![subpass] }), area(&info.render_area, &views));
    recorder.begin_subpass(Frame { plan, subpass: 0, area, layers: info.layer_count, views, clears });
}

pub fn clear_attachments(
    recorder: &mut Recorder,
    count: u32,
    attachments: *const vk::ClearAttachment,
    rect_count: u32,
    rects: *const vk::ClearRect,
) {
    for attachment in ffi::slice(attachments, count) {
        let (has, bits) = (|aspect| attachment.aspect_mask.contains(aspect), clear_bits(&attachment.clear_value));
        for rect in ffi::slice(rects, rect_count) {
            let clear = ClearRect {
                rect: convert::rect(&rect.rect),
                layers: convert::span(rect.base_array_layer, rect.layer_count),
                color: has(vk::ImageAspectFlags::COLOR).then_some((attachment.color_attachment, bits)),
                depth: has(vk::ImageAspectFlags::DEPTH).then_some(f32::from_bits(bits[0])),
                stencil: has(vk::ImageAspectFlags::STENCIL).then_some(bits[1] as u8),
            };
            recorder.item(Item::Draw(RenderCommand::Clear(clear.into())));
        }
    }
}
