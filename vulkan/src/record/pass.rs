//! Render passes. The device draws with no barriers, so a subpass becomes one of its passes for each stretch between
//! them.

use std::{mem, sync::Arc};

use ash::vk::{self, ImageLayout as Layout};
use nagapipe::internal::device::{
    ClearColor, ClearRect, Command, Query, QueryCommand, QuerySet, Rect, RenderCommand, TextureView,
};

use super::Recorder;
use super::dynamic::Attached;
use super::frame::{Frame, Segment};
use super::state::State;
use crate::convert;
use crate::ffi;
use crate::object::Handle;
use crate::pipeline::state::Formats;
use crate::queue::Step;
use crate::render_pass::{self, Blueprint, Description, Locations, Ops, Output, Subpass};

#[derive(Clone)]
pub enum Item {
    Command(RenderCommand),
    /// A step to take before the draws of its stretch.
    Before(Step),
    /// Ends a query after its stretch; with several views, one query for each.
    Query(Arc<QuerySet>, u32, fn(Query) -> QueryCommand),
    /// All that was drawn must reach memory here, and then a step may be taken.
    Interrupt(Option<Step>),
    /// Of the draws that follow.
    Locations(Locations),
    Samples(u32),
}

/// The items of a subpass since its last interruption.
struct Stretch {
    segment: Segment,
    commands: Vec<RenderCommand>,
    /// How many of them only restore the state from before it.
    restored: usize,
    /// Whether one of them does more than set state.
    works: bool,
    queries: Vec<QueryCommand>,
}

impl Recorder {
    fn begin_subpass(&mut self, frame: Frame) {
        self.commands.extend(frame.clears().map(|pass| Command::Render(pass.into())));
        let Formats { colors, depth, stencil } = frame.blueprint.formats(frame.subpass);
        self.dynamic.enter_subpass(Attached { colors, lacks_depth: depth.is_none(), lacks_stencil: stencil.is_none() });
        self.items = Some(Vec::new());
        self.frame = Some(frame);
    }

    fn end_subpass(&mut self) -> Option<Frame> {
        let frame = self.frame.take()?;
        let items = self.items.take()?;
        let segment =
            Segment { first: true, last: false, locations: Locations::default(), samples: self.state.samples.max(1) };
        let mut stretch = Stretch {
            segment,
            commands: Vec::with_capacity(items.len() + 32),
            restored: 0,
            works: false,
            queries: Vec::new(),
        };
        stretch.restore(&self.state);
        for item in items {
            match item {
                Item::Command(command) => stretch.push(command),
                Item::Before(step) => self.step(step),
                Item::Query(set, first, command) => {
                    let indices = convert::span(first, frame.subpass().views().count_ones());
                    stretch.queries.extend(indices.map(|index| command(set.query(index))));
                }
                Item::Interrupt(step) => {
                    self.end_stretch(&frame, &mut stretch);
                    step.into_iter().for_each(|step| self.step(step));
                }
                Item::Locations(locations) => {
                    if stretch.works && locations != stretch.segment.locations {
                        self.end_stretch(&frame, &mut stretch);
                    }
                    stretch.segment.locations = locations;
                }
                Item::Samples(samples) => {
                    if stretch.works && samples != stretch.segment.samples && frame.subpass().outputs().next().is_none()
                    {
                        self.end_stretch(&frame, &mut stretch);
                    }
                    stretch.segment.samples = samples;
                }
            }
        }
        stretch.segment.last = true;
        self.state.samples = stretch.segment.samples;
        self.end_stretch(&frame, &mut stretch);
        self.commands.extend(frame.decodes().map(Command::Transfer));
        Some(frame)
    }

    fn end_stretch(&mut self, frame: &Frame, stretch: &mut Stretch) {
        let Segment { first, last, .. } = stretch.segment;
        let commands = mem::take(&mut stretch.commands);
        self.state.remember_all(commands[stretch.restored..].iter().filter_map(|command| match command {
            RenderCommand::Set(set) => Some(set),
            _ => None,
        }));
        let resolves = last && frame.subpass().outputs().any(|output| output.resolve.is_some());
        if mem::take(&mut stretch.works) || first || resolves {
            self.commands.push(Command::Render(frame.pass(stretch.segment, commands).into()));
        }
        self.commands.extend(stretch.queries.drain(..).map(Command::Query));
        stretch.segment.first = false;
        if !last {
            stretch.restore(&self.state);
        }
    }
}

impl Stretch {
    fn restore(&mut self, state: &State) {
        self.commands.extend(state.for_render().map(RenderCommand::Set));
        self.restored = self.commands.len();
    }

    fn push(&mut self, mut command: RenderCommand) {
        if let RenderCommand::Clear(clear) = &mut command {
            clear.color =
                clear.color.and_then(|(attachment, value)| Some((self.segment.locations.of(attachment)?, value)));
        }
        self.works |= !matches!(command, RenderCommand::Set(_));
        self.commands.push(command);
    }
}

/// The pass's area, cut to lie inside every attachment.
fn area(given: &vk::Rect2D, views: &[Arc<TextureView>]) -> Rect {
    let sizes = views.iter().map(|view| view.size());
    sizes.fold(convert::rect(given), |area, [width, height, _]| area.intersect(Rect { x: 0, y: 0, width, height }))
}

pub unsafe fn begin<Contents>(recorder: &mut Recorder, info: &vk::RenderPassBeginInfo, _: Contents) {
    let framebuffer = info.framebuffer.get();
    let views = match ffi::chained::<vk::RenderPassAttachmentBeginInfo>(info.p_next) {
        Some(given) if given.attachment_count > 0 => render_pass::views(given.p_attachments, given.attachment_count),
        _ => framebuffer.views.clone(),
    };
    let blueprint = info.render_pass.get().0.clone();
    // Vulkan ignores the values, and so their pointer, where nothing is cleared.
    let given = ffi::slice(
        info.p_clear_values,
        if blueprint.attachments.iter().any(Description::is_cleared) { info.clear_value_count } else { 0 },
    );
    let mut clears = Vec::from_iter(given.iter().map(clear_bits));
    clears.resize(views.len(), [0; 4]);
    let area = area(&info.render_area, &views);
    recorder.begin_subpass(Frame { blueprint, subpass: 0, area, layers: framebuffer.layers, views, clears });
}

fn clear_bits(value: &vk::ClearValue) -> ClearColor {
    // SAFETY: every member of the union is plain numbers.
    unsafe { value.color.uint32 }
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

/// Whether the pass that draws to an attachment may read it too.
unsafe fn may_be_read(attachment: &vk::RenderingAttachmentInfo) -> bool {
    let readable = vk::ImageUsageFlags::INPUT_ATTACHMENT | vk::ImageUsageFlags::ATTACHMENT_FEEDBACK_LOOP_EXT;
    match attachment.image_layout {
        Layout::RENDERING_LOCAL_READ_KHR | Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT => true,
        layout => layout == Layout::GENERAL && attachment.image_view.get().1.intersects(readable),
    }
}

pub unsafe fn begin_rendering(recorder: &mut Recorder, info: &vk::RenderingInfo) {
    let resuming = info.flags.contains(vk::RenderingFlags::RESUMING);
    let suspending = info.flags.contains(vk::RenderingFlags::SUSPENDING);
    let mut attachments = Vec::new();
    let mut views = Vec::new();
    let mut clears = Vec::new();
    let mut inputs = Vec::new();
    let mut output = |given: &vk::RenderingAttachmentInfo, is_stencil: bool| {
        let mut add = |view: vk::ImageView, ops| {
            let view = &view.try_get()?.0;
            let (ops, stencil_ops) = if is_stencil { (Ops::KEEP, ops) } else { (ops, Ops::KEEP) };
            attachments.push(Description {
                format: view.texture()?.1.format,
                samples: view.samples(),
                ops,
                stencil_ops,
            });
            views.push(view.clone());
            clears.push(clear_bits(&given.clear_value));
            Some(views.len() as u32 - 1)
        };
        let ops = Ops {
            load: if resuming { Ops::KEEP.load } else { given.load_op },
            store: if suspending { Ops::KEEP.store } else { given.store_op },
        };
        let attachment = add(given.image_view, ops)?;
        inputs.extend(may_be_read(given).then_some(attachment));
        let resolves = !given.resolve_mode.is_empty() && !suspending;
        Some(Output { attachment, resolve: resolves.then(|| add(given.resolve_image_view, Ops::KEEP)).flatten() })
    };
    let colors = ffi::slice(info.p_color_attachments, info.color_attachment_count);
    let subpass = Subpass {
        colors: colors.iter().map(|color| output(color, false)).collect(),
        depth: ffi::optional(info.p_depth_attachment).and_then(|depth| output(depth, false)),
        stencil: ffi::optional(info.p_stencil_attachment).and_then(|stencil| output(stencil, true)),
        inputs,
        view_mask: info.view_mask,
    };
    let blueprint = Arc::new(Blueprint { attachments, subpasses: vec![subpass] });
    let area = area(&info.render_area, &views);
    recorder.begin_subpass(Frame { blueprint, subpass: 0, area, layers: info.layer_count, views, clears });
}

pub unsafe fn locations(recorder: &mut Recorder, info: &vk::RenderingAttachmentLocationInfoKHR) {
    recorder.item(Item::Locations(Locations::new(info)));
}

pub unsafe fn clear_attachments(
    recorder: &mut Recorder,
    count: u32,
    attachments: *const vk::ClearAttachment,
    rect_count: u32,
    rects: *const vk::ClearRect,
) {
    for attachment in ffi::slice(attachments, count) {
        let has = |aspect| attachment.aspect_mask.contains(aspect);
        let bits = clear_bits(&attachment.clear_value);
        for rect in ffi::slice(rects, rect_count) {
            let clear = ClearRect {
                rect: convert::rect(&rect.rect),
                layers: convert::span(rect.base_array_layer, rect.layer_count),
                color: has(vk::ImageAspectFlags::COLOR).then_some((attachment.color_attachment, bits)),
                depth: has(vk::ImageAspectFlags::DEPTH).then_some(f32::from_bits(bits[0])),
                stencil: has(vk::ImageAspectFlags::STENCIL).then_some(bits[1] as u8),
            };
            recorder.item(Item::Command(RenderCommand::Clear(clear.into())));
        }
    }
}
