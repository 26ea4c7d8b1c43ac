//! A render pass that has begun, and the device's passes that each of its subpasses becomes.

use std::sync::Arc;

use ash::vk::{AttachmentLoadOp, AttachmentStoreOp};
use nagapipe::internal::device::{
    Attachment, ClearColor, Layers, Load, Rect, RenderCommand, RenderPass, Target, TextureRegion, TextureView, Transfer,
};
use nagapipe::internal::format::Aspect;

use crate::render_pass::{Blueprint, Locations, Output, Subpass};

pub struct Frame {
    pub blueprint: Arc<Blueprint>,
    pub subpass: usize,
    pub area: Rect,
    pub layers: u32,
    pub views: Vec<Arc<TextureView>>,
    /// The bits of each attachment's `VkClearValue`.
    pub clears: Vec<ClearColor>,
}

/// The place of one of the device's passes in its subpass.
#[derive(Clone, Copy)]
pub struct Segment {
    pub first: bool,
    pub last: bool,
    pub locations: Locations,
    /// For a subpass that has no attachments to tell.
    pub samples: u32,
}

fn depth(bits: ClearColor) -> f32 {
    f32::from_bits(bits[0])
}

fn stencil(bits: ClearColor) -> u8 {
    bits[1] as u8
}

impl Frame {
    pub fn subpass(&self) -> &Subpass {
        &self.blueprint.subpasses[self.subpass]
    }

    /// `views` is a mask like a subpass's.
    fn layers(&self, views: u32) -> Layers {
        if self.subpass().view_mask == 0 { Layers::Count(self.layers) } else { Layers::Views(views) }
    }

    fn target(&self, attachment: u32) -> Target {
        Target { view: self.views[attachment as usize].clone(), layer: 0 }
    }

    /// The views in which this subpass is the first to use an attachment.
    fn first_use(&self, attachment: u32) -> u32 {
        let views = |subpass: &Subpass| if subpass.uses(attachment) { subpass.views() } else { 0 };
        self.blueprint.subpasses[..self.subpass]
            .iter()
            .fold(views(self.subpass()), |new, earlier| new & !views(earlier))
    }

    /// Whether an attachment's load operation can be left to the first segment, which does it in its tiles.
    fn loads_in_tiles(&self, attachment: u32) -> bool {
        let subpass = self.subpass();
        let is_drawn = subpass.outputs().any(|output| output.attachment == attachment);
        is_drawn && !subpass.inputs.contains(&attachment) && self.first_use(attachment) == subpass.views()
    }

    /// A pass for each of the other clears, which must reach memory before the subpass.
    pub fn clears(&self) -> impl Iterator<Item = RenderPass> {
        let early =
            (0..self.views.len() as u32).filter(|index| self.first_use(*index) != 0 && !self.loads_in_tiles(*index));
        early.filter_map(|index| {
            let description = &self.blueprint.attachments[index as usize];
            let cleared = |aspect| {
                let is_resolved = self.subpass().of(aspect).any(|output| output.resolve == Some(index));
                description.format.plane(aspect).is_some()
                    && description.ops(aspect).load == AttachmentLoadOp::CLEAR
                    && !is_resolved
            };
            let mut pass = RenderPass {
                area: self.area,
                samples: description.samples,
                layers: self.layers(self.first_use(index)),
                depth: cleared(Aspect::Depth).then(|| self.cleared(index, depth)),
                stencil: cleared(Aspect::Stencil).then(|| self.cleared(index, stencil)),
                ..RenderPass::default()
            };
            pass.colors[0] = cleared(Aspect::Color).then(|| self.cleared(index, |bits| bits));
            description.format.aspects().iter().copied().any(cleared).then_some(pass)
        })
    }

    /// Decodes the compressed blocks that the subpass has drawn. Such an attachment is not offered, but Zink uploads
    /// from a pixel buffer this way without asking.
    pub fn decodes(&self) -> impl Iterator<Item = Transfer> {
        self.subpass().outputs().filter_map(|output| {
            let (texture, range) = self.views[output.attachment as usize].texture()?;
            let format = texture.shape().format;
            format.decoded()?;
            let [width, height] = format.block_size();
            let target = TextureRegion {
                origin: [self.area.x * width, self.area.y * height, range.layers.start],
                size: [self.area.width * width, self.area.height * height, range.layers.len() as u32],
                ..TextureRegion::level(texture, Aspect::Color, range.levels.start)
            };
            Some(Transfer::Decode { target })
        })
    }

    fn cleared<Value>(&self, index: u32, value: fn(ClearColor) -> Value) -> Attachment<Value> {
        Attachment {
            target: self.target(index),
            load: Load::Clear(value(self.clears[index as usize])),
            store: true,
            resolve: None,
        }
    }

    fn attachment<Value>(
        &self,
        output: Output,
        aspect: Aspect,
        segment: Segment,
        value: fn(ClearColor) -> Value,
    ) -> Attachment<Value> {
        let index = output.attachment;
        let ops = self.blueprint.attachments[index as usize].ops(aspect);
        let is_needed_later =
            !segment.last || self.blueprint.subpasses[self.subpass + 1..].iter().any(|later| later.reads(index));
        // What is not stored keeps its old contents, which is all that `NONE` asks for.
        let store = ops.store == AttachmentStoreOp::STORE || is_needed_later;
        let loads = segment.first && self.loads_in_tiles(index);
        let load = match ops.load {
            AttachmentLoadOp::CLEAR if loads => Load::Clear(value(self.clears[index as usize])),
            // Clearing is cheaper, but desktop GPUs keep the contents, and some programs count on that.
            AttachmentLoadOp::DONT_CARE if loads && !store => Load::Clear(value([0; 4])),
            _ => Load::Keep,
        };
        let resolve = output.resolve.filter(|_| segment.last).map(|resolve| self.target(resolve));
        Attachment { target: self.target(index), load, store, resolve }
    }

    pub fn pass(&self, segment: Segment, commands: Vec<RenderCommand>) -> RenderPass {
        let subpass = self.subpass();
        let attached =
            subpass.outputs().next().map(|output| self.blueprint.attachments[output.attachment as usize].samples);
        let color = |index: u8| {
            Some(self.attachment((*subpass.colors.get(usize::from(index))?)?, Aspect::Color, segment, |bits| bits))
        };
        RenderPass {
            area: self.area,
            samples: attached.unwrap_or(segment.samples),
            layers: self.layers(subpass.view_mask),
            colors: segment.locations.with_unused().map(color),
            depth: subpass.depth.map(|output| self.attachment(output, Aspect::Depth, segment, depth)),
            stencil: subpass.stencil.map(|output| self.attachment(output, Aspect::Stencil, segment, stencil)),
            commands,
        }
    }
}
