//! Render passes and framebuffers. Both versions of `vkCreateRenderPass`, and dynamic rendering, give one [`Blueprint`].

use std::sync::Arc;

use ash::vk;
use nagapipe::internal::device::TextureView;
use nagapipe::internal::format::{Aspect, Format};
use nagapipe::internal::pipeline::state::MAX_COLOR_TARGETS;

use crate::convert;
use crate::ffi::{self, Allocator, Result};
use crate::object::{Create, Handle, Object};
use crate::pipeline::state::Formats;

pub struct RenderPass(pub Arc<Blueprint>);

#[derive(Default)]
pub struct Blueprint {
    pub attachments: Vec<Description>,
    pub subpasses: Vec<Subpass>,
}

impl Blueprint {
    pub fn formats(&self, subpass: usize) -> Formats {
        let subpass = &self.subpasses[subpass];
        let format = |output: Option<Output>| Some(self.attachments[output?.attachment as usize].format);
        let colors = std::array::from_fn(|index| format(*subpass.colors.get(index)?));
        Formats { colors, depth: format(subpass.depth), stencil: format(subpass.stencil) }
    }
}

pub struct Description {
    pub format: Format,
    pub samples: u32,
    /// For colour or depth.
    pub ops: Ops,
    pub stencil_ops: Ops,
}

#[derive(Clone, Copy)]
pub struct Ops {
    pub load: vk::AttachmentLoadOp,
    pub store: vk::AttachmentStoreOp,
}

impl Ops {
    pub const KEEP: Self = Self { load: vk::AttachmentLoadOp::LOAD, store: vk::AttachmentStoreOp::STORE };
}

impl Description {
    pub fn ops(&self, aspect: Aspect) -> Ops {
        if aspect == Aspect::Stencil { self.stencil_ops } else { self.ops }
    }

    pub fn is_cleared(&self) -> bool {
        self.format.aspects().iter().any(|aspect| self.ops(*aspect).load == vk::AttachmentLoadOp::CLEAR)
    }
}

/// The colour attachment that each output location of a fragment shader goes to.
#[derive(Clone, Copy, PartialEq)]
pub struct Locations(pub [Option<u8>; MAX_COLOR_TARGETS]);

impl Default for Locations {
    fn default() -> Self {
        Self(std::array::from_fn(|location| Some(location as u8)))
    }
}

impl Locations {
    pub unsafe fn new(info: &vk::RenderingAttachmentLocationInfoKHR) -> Self {
        match ffi::slice(info.p_color_attachment_locations, info.color_attachment_count) {
            [] => Self::default(),
            given => Self(std::array::from_fn(|location| {
                given.iter().position(|it| *it as usize == location).map(|it| it as u8)
            })),
        }
    }

    pub fn of(self, attachment: u32) -> Option<u32> {
        self.0.iter().position(|it| it.map(u32::from) == Some(attachment)).map(|location| location as u32)
    }

    /// Attachments without a location are still loaded and stored, so they take the places that are left.
    pub fn with_unused(self) -> [u8; MAX_COLOR_TARGETS] {
        let mut unused = (0..).filter(|attachment| !self.0.contains(&Some(*attachment)));
        self.0.map(|attachment| attachment.or_else(|| unused.next()).unwrap_or_default())
    }
}

#[derive(Default)]
pub struct Subpass {
    pub colors: Vec<Option<Output>>,
    pub depth: Option<Output>,
    pub stencil: Option<Output>,
    pub inputs: Vec<u32>,
    pub view_mask: u32,
}

/// The indices of an attachment that is drawn to, and of the one that it is resolved to.
#[derive(Clone, Copy)]
pub struct Output {
    pub attachment: u32,
    pub resolve: Option<u32>,
}

impl Subpass {
    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.colors.iter().chain([&self.depth, &self.stencil]).flatten()
    }

    pub fn of(&self, aspect: Aspect) -> impl Iterator<Item = &Output> {
        match aspect {
            Aspect::Color => &self.colors[..],
            Aspect::Depth => std::slice::from_ref(&self.depth),
            Aspect::Stencil => std::slice::from_ref(&self.stencil),
        }
        .iter()
        .flatten()
    }

    /// A bit for each view. Without multiview there is one.
    pub fn views(&self) -> u32 {
        self.view_mask.max(1)
    }

    pub fn uses(&self, attachment: u32) -> bool {
        self.reads(attachment) || self.outputs().any(|output| output.resolve == Some(attachment))
    }

    pub fn reads(&self, attachment: u32) -> bool {
        self.inputs.contains(&attachment) || self.outputs().any(|output| output.attachment == attachment)
    }
}

unsafe fn used(attachment: u32) -> Option<u32> {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(attachment)
}

/// The two versions of the structures have the same fields, in different types.
macro_rules! blueprint {
    ($info:expr) => {{
        let mut blueprint = Blueprint::default();
        for attachment in ffi::slice($info.p_attachments, $info.attachment_count) {
            blueprint.attachments.push(Description {
                format: convert::format(attachment.format)?,
                samples: attachment.samples.as_raw(),
                ops: Ops { load: attachment.load_op, store: attachment.store_op },
                stencil_ops: Ops { load: attachment.stencil_load_op, store: attachment.stencil_store_op },
            });
        }
        for subpass in ffi::slice($info.p_subpasses, $info.subpass_count) {
            let resolves = ffi::slice(subpass.p_resolve_attachments, subpass.color_attachment_count);
            let colors = ffi::slice(subpass.p_color_attachments, subpass.color_attachment_count).iter().enumerate();
            let colors = colors.map(|(index, color)| {
                let resolve = resolves.get(index).and_then(|resolve| used(resolve.attachment));
                used(color.attachment).map(|attachment| Output { attachment, resolve })
            });
            let both = ffi::optional(subpass.p_depth_stencil_attachment).and_then(|both| used(both.attachment));
            let plane = |aspect| {
                let has = both.filter(|index| blueprint.attachments[*index as usize].format.plane(aspect).is_some());
                has.map(|attachment| Output { attachment, resolve: None })
            };
            let inputs = ffi::slice(subpass.p_input_attachments, subpass.input_attachment_count);
            blueprint.subpasses.push(Subpass {
                colors: colors.collect(),
                depth: plane(Aspect::Depth),
                stencil: plane(Aspect::Stencil),
                inputs: inputs.iter().map(|input| input.attachment).collect(),
                view_mask: 0,
            });
        }
        blueprint
    }};
}

impl Create for RenderPass {
    type Info<'a> = vk::RenderPassCreateInfo<'a>;

    unsafe fn new(info: &vk::RenderPassCreateInfo) -> Result<Self> {
        let mut blueprint = blueprint!(info);
        if let Some(multiview) = ffi::chained::<vk::RenderPassMultiviewCreateInfo>(info.p_next) {
            let masks = ffi::slice(multiview.p_view_masks, multiview.subpass_count);
            blueprint.subpasses.iter_mut().zip(masks).for_each(|(subpass, mask)| subpass.view_mask = *mask);
        }
        Ok(Self(blueprint.into()))
    }
}

pub unsafe fn create2(
    _: vk::Device,
    info: &vk::RenderPassCreateInfo2,
    _: Allocator,
    out: &mut vk::RenderPass,
) -> Result {
    let mut blueprint = blueprint!(info);
    for (subpass, given) in blueprint.subpasses.iter_mut().zip(ffi::slice(info.p_subpasses, info.subpass_count)) {
        subpass.view_mask = given.view_mask;
        let Some(resolve) = ffi::chained::<vk::SubpassDescriptionDepthStencilResolve>(given.p_next) else { continue };
        let target = ffi::optional(resolve.p_depth_stencil_resolve_attachment).and_then(|to| used(to.attachment));
        let planes = [
            (&mut subpass.depth, Aspect::Depth, resolve.depth_resolve_mode),
            (&mut subpass.stencil, Aspect::Stencil, resolve.stencil_resolve_mode),
        ];
        for (output, aspect, mode) in planes {
            if let Some(output) = output.as_mut().filter(|_| !mode.is_empty()) {
                output.resolve = target.filter(|to| blueprint.attachments[*to as usize].format.plane(aspect).is_some());
            }
        }
    }
    *out = RenderPass(blueprint.into()).into_handle();
    Ok(())
}

pub fn granularity<Subject>(_: vk::Device, _: Subject, out: &mut vk::Extent2D) {
    *out = vk::Extent2D { width: 1, height: 1 };
}

pub struct Framebuffer {
    /// Empty if the framebuffer is imageless.
    pub views: Vec<Arc<TextureView>>,
    pub layers: u32,
}

pub unsafe fn views(views: *const vk::ImageView, count: u32) -> Vec<Arc<TextureView>> {
    ffi::slice(views, count).iter().map(|view| view.get().0.clone()).collect()
}

impl Create for Framebuffer {
    type Info<'a> = vk::FramebufferCreateInfo<'a>;

    unsafe fn new(info: &vk::FramebufferCreateInfo) -> Result<Self> {
        let count = if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) { 0 } else { info.attachment_count };
        Ok(Self { views: views(info.p_attachments, count), layers: info.layers })
    }
}
