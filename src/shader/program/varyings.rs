//! Gives each scalar of an input or output variable its location and component, or its built-in.

use crate::shader::error::{Result, invalid, unsupported};
use crate::shader::spirv::{Decorations, Form, Kind, Sequence, Type};
use crate::shader::{BuiltIn, Capture, Interpolation, Sampling, Semantic, Varying, limits};
use rspirv::spirv::BuiltIn as Spirv;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Varying(Varying),
    /// One component of what the stage knows.
    BuiltIn(BuiltIn, u32, Option<Capture>),
    /// One component of what the lowering works out itself.
    Derived(Spirv, u32),
}

impl Slot {
    fn capture(&mut self) -> Option<&mut Option<Capture>> {
        match self {
            Self::Varying(Varying { capture, .. }) | Self::BuiltIn(_, _, capture) => Some(capture),
            Self::Derived(..) => None,
        }
    }

    pub fn semantic(&self) -> Option<Semantic> {
        match *self {
            Self::Varying(varying) => Some(varying.semantic()),
            Self::BuiltIn(name, component, _) => Some(Semantic::BuiltIn(name, component)),
            Self::Derived(..) => None,
        }
    }
}

pub fn slots(ty: &Type, decorations: Decorations) -> Result<Vec<Slot>> {
    let mut layout = Layout { slots: Vec::new(), location: None };
    layout.declared(ty, decorations, Decorations::default())?;
    if decorations.offset.is_none() {
        give_each_block_a_buffer(ty, &mut layout.slots);
    }
    Ok(layout.slots)
}

/// Transform feedback records the blocks of an array in consecutive buffers.
fn give_each_block_a_buffer(mut ty: &Type, slots: &mut [Slot]) {
    let mut blocks = 1usize;
    while let Form::Sequence { sequence: Sequence::Array { .. }, element, count } = &ty.form {
        blocks = blocks.saturating_mul(*count as usize);
        ty = element;
    }
    for (at, block) in (0..).zip(slots.chunks_mut((slots.len() / blocks.max(1)).max(1))) {
        for capture in block.iter_mut().filter_map(Slot::capture).flatten() {
            capture.buffer = capture.buffer.saturating_add(at);
        }
    }
}

struct Layout {
    slots: Vec<Slot>,
    location: Option<u32>,
}

impl Layout {
    /// A variable or a member, which inherits from what is around it.
    fn declared(&mut self, ty: &Type, own: Decorations, outer: Decorations) -> Result<()> {
        let decorations = Decorations {
            flat: own.flat | own.per_primitive | outer.flat,
            no_perspective: own.no_perspective | outer.no_perspective,
            centroid: own.centroid | outer.centroid,
            sample: own.sample | outer.sample,
            xfb_buffer: own.xfb_buffer.or(outer.xfb_buffer),
            xfb_stride: own.xfb_stride.or(outer.xfb_stride),
            stream: own.stream.or(outer.stream),
            ..own
        };
        self.location = own.location.or(self.location);
        let first = self.slots.len();
        match own.built_in {
            Some(built_in) => self.built_in(built_in, ty)?,
            None => self.varyings(ty, decorations)?,
        }
        if let (Some(buffer), Some(start)) = (decorations.xfb_buffer, own.offset) {
            for (at, slot) in (0..).zip(&mut self.slots[first..]) {
                if let Some(capture) = slot.capture() {
                    let (stride, offset) = (decorations.xfb_stride.unwrap_or(0), start.saturating_add(4 * at));
                    *capture = Some(Capture { stream: decorations.stream.unwrap_or(0), buffer, stride, offset });
                }
            }
        }
        Ok(())
    }

    fn varyings(&mut self, ty: &Type, decorations: Decorations) -> Result<()> {
        match &ty.form {
            _ if ty.scalars == 0 => Ok(()),
            Form::Struct { members, .. } => {
                members.iter().try_for_each(|member| self.declared(&member.ty, member.decorations, decorations))
            }
            Form::Sequence { sequence: Sequence::Matrix | Sequence::Array { .. }, element, count } => {
                (0..*count).try_for_each(|_| self.varyings(element, decorations))
            }
            Form::Scalar | Form::Sequence { .. } if ty.kind != Kind::Bool => self.vector(ty, decorations),
            _ => Err(invalid("an input or output is not made of numbers")),
        }
    }

    /// Fills one location, or two with more than two 64-bit scalars. Each of those is two components, the low one first.
    fn vector(&mut self, ty: &Type, decorations: Decorations) -> Result<()> {
        let location = self.location.ok_or_else(|| invalid("an input or output has no location"))?;
        limits::LOCATION.check(location as usize)?;
        let Decorations { component: first, index, .. } = decorations;
        let words = ty.bytes / 4;
        if first > 4u32.saturating_sub(words) || index > 1 {
            return Err(invalid(format!("an input or output does not fit in location {location}")));
        }
        let interpolation = match ty.kind {
            Kind::Float | Kind::Half if !decorations.flat && decorations.no_perspective => Interpolation::Linear,
            Kind::Float | Kind::Half if !decorations.flat => Interpolation::Perspective,
            _ => Interpolation::Flat,
        };
        let sampling = match (decorations.sample, decorations.centroid) {
            (true, _) => Sampling::Sample,
            (_, true) => Sampling::Centroid,
            _ => Sampling::Center,
        };
        let ty = ty.kind.scalar_type();
        let varying = |word: u32| {
            let (location, component) = (location + word / 4, word % 4);
            Varying { location, component, index, ty, interpolation, sampling, capture: None }
        };
        self.slots.extend((first..first + words).map(varying).map(Slot::Varying));
        let last = location + (words - 1) / 4;
        limits::LOCATION.check(last as usize)?;
        self.location = Some(last + 1);
        Ok(())
    }

    fn built_in(&mut self, name: Spirv, ty: &Type) -> Result<()> {
        macro_rules! known {
            ($($name:ident: $kind:ident $scalars:expr),*; $($derived:ident: $derived_kind:ident $count:expr),*) => {
                match name {
                    $(Spirv::$name => (Some(BuiltIn::$name), Kind::$kind, $scalars),)*
                    $(Spirv::$derived => (None, Kind::$derived_kind, $count),)*
                    _ => return Err(unsupported(format!("the built-in {name:?}"))),
                }
            };
        }
        let distances = ty.scalars.min(crate::limits::CLIP_DISTANCES);
        let (built_in, kind, scalars) = known! {
            Position: Float 4, PointSize: Float 1, ClipDistance: Float distances, CullDistance: Float distances,
            VertexIndex: Unsigned 1, InstanceIndex: Unsigned 1, BaseVertex: Unsigned 1, BaseInstance: Unsigned 1,
            DrawIndex: Unsigned 1, ViewIndex: Unsigned 1, Layer: Unsigned 1, ViewportIndex: Unsigned 1,
            PrimitiveId: Unsigned 1, FragCoord: Float 4, PointCoord: Float 2, FrontFacing: Bool 1,
            SampleId: Unsigned 1, SamplePosition: Float 2, SampleMask: Unsigned 1, FragDepth: Float 1,
            FragStencilRefEXT: Unsigned 1, InvocationId: Unsigned 1, PatchVertices: Unsigned 1, TessCoord: Float 3,
            TessLevelOuter: Float 4, TessLevelInner: Float 2,
            NumWorkgroups: Unsigned 3, WorkgroupId: Unsigned 3, LocalInvocationId: Unsigned 3,
            GlobalInvocationId: Unsigned 3, LocalInvocationIndex: Unsigned 1, CullPrimitiveEXT: Bool 1,
            PrimitivePointIndicesEXT: Unsigned 1, PrimitiveLineIndicesEXT: Unsigned 2,
            PrimitiveTriangleIndicesEXT: Unsigned 3, PrimitiveShadingRateKHR: Unsigned 1;
            HelperInvocation: Bool 1, DeviceIndex: Unsigned 1, SubgroupSize: Unsigned 1, NumSubgroups: Unsigned 1,
            SubgroupId: Unsigned 1, SubgroupLocalInvocationId: Unsigned 1, SubgroupEqMask: Unsigned 4,
            SubgroupGeMask: Unsigned 4, SubgroupGtMask: Unsigned 4, SubgroupLeMask: Unsigned 4,
            SubgroupLtMask: Unsigned 4
        };
        if ty.scalars != scalars || ty.kinds()?.iter().any(|found| found.ir() != kind.ir()) {
            return Err(invalid(format!("the built-in {name:?} has the wrong type")));
        }
        let slot = |at| built_in.map_or(Slot::Derived(name, at), |built_in| Slot::BuiltIn(built_in, at, None));
        self.slots.extend((0..scalars).map(slot));
        Ok(())
    }
}
