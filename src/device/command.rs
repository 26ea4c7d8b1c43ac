//! Recorded work. A list owns all that it names, and can be run any number of times.
//!
//! Each command sees the whole effect of those before it, so there are no barriers. A pass starts from default state,
//! and leaves none behind.

use super::{
    Attachment, ComputeCommand, Layers, Load, QueryCommand, Rect, RenderPass, StructureCommand, Target, TextureRegion,
    TextureView, Transfer, ViewRange,
};
use crate::format::Aspect;
use crate::pipeline::texture::ViewDimension;

#[derive(Clone, Debug, Default)]
pub struct CommandList {
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug)]
pub enum Command {
    Transfer(Transfer),
    Render(Box<RenderPass>),
    Compute(Vec<ComputeCommand>),
    Query(QueryCommand),
    Structure(StructureCommand),
}

impl Command {
    /// A [`Transfer::Clear`] or, for colours whose blank tiles are noted, a pass that only clears and so leaves those alone.
    pub fn clear(target: TextureRegion, value: [u32; 4]) -> Self {
        let TextureRegion { ref texture, aspect, level, origin: [x, y, layer], size: [width, height, layers] } = target;
        if !texture.has_blank_notes() || aspect != Aspect::Color || level != 0 {
            return Self::Transfer(Transfer::Clear { target, value });
        }
        let view = TextureView::new(
            texture,
            &ViewRange { levels: 0..1, ..ViewRange::whole(texture.shape(), ViewDimension::D2Array) },
        );
        let mut pass = RenderPass {
            area: Rect { x, y, width, height },
            samples: texture.shape().samples,
            layers: Layers::Count(layers),
            ..RenderPass::default()
        };
        pass.colors[0] =
            Some(Attachment { target: Target { view, layer }, load: Load::Clear(value), store: true, resolve: None });
        Self::Render(Box::new(pass))
    }
}
