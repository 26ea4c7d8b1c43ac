//! What a checked shader does besides its work: it notes faults in its [`FaultLog`](crate::shader::FaultLog).

use super::Lowering;
use crate::ir::{Atomic, Bool, F32, Sharing, Type as IrType, U32, Unary, Word};
use crate::shader::spirv::{Form, Type};
use crate::shader::{BuiltIn, FaultKind, ImageAction, ImageType, Outputs, Stage, Texel};

impl<'f> Lowering<'_, 'f> {
    pub fn is_checked(&self) -> bool {
        self.program.fault_log.is_some()
    }

    /// `ty` is what is indexed.
    pub fn check_index(&mut self, ty: &Type, index: U32<'f>) {
        if let (true, Form::Sequence { count: count @ 1.., .. }) = (self.is_checked(), &ty.form) {
            self.note(
                index.ge(*count),
                self.f.constant(FaultKind::IndexOutOfRange as u32),
                self.f.constant(self.f.line()),
            );
        }
    }

    /// `ask` runs a query on the image.
    pub fn check_texel(
        &mut self,
        ty: ImageType,
        texel: Texel<'f>,
        ask: impl Fn(&mut Self, ImageAction<'f>) -> [Word<'f>; 4],
    ) {
        if !self.is_checked() {
            return;
        }
        let (size, levels) = (ask(self, ImageAction::Size { level: texel.level }), ask(self, ImageAction::Levels)[0]);
        let indices =
            texel.coordinates.into_iter().take(ty.dimension.coordinates()).chain(ty.arrayed.then_some(texel.layer));
        let outside =
            indices.zip(size).fold(texel.level.unsigned().ge(levels.typed::<u32>()), |outside, (index, count)| {
                outside | index.unsigned().ge(count.typed::<u32>())
            });
        self.note(outside, self.f.constant(FaultKind::TexelOutOfRange as u32), self.f.constant(self.f.line()));
    }

    /// Notes the first output that is not finite.
    pub fn check_outputs(&mut self, outputs: &Outputs<'f>) {
        if !self.is_checked() {
            return;
        }
        let words = outputs.built_ins.iter().flat_map(|(_, words)| words).chain(&outputs.values);
        let floats = words.filter(|word| word.ty() == IrType::F32).map(|word| word.typed::<f32>());
        let is_finite = |float: F32<'f>| float.abs().lt(f32::INFINITY);
        let Some(float) = floats.reduce(|first, next| is_finite(first).select(next, first)) else { return };
        let kind = float.is_nan().select(FaultKind::NanOutput as u32, FaultKind::InfiniteOutput as u32);
        self.note(!is_finite(float), kind, float.word().unary(Unary::Origin).typed());
    }

    fn note(&mut self, condition: Bool<'f>, kind: U32<'f>, place: U32<'f>) {
        let (f, Some(log)) = (self.f, &self.program.fault_log) else { return };
        let (condition, invocation) = match self.program.stage {
            Stage::Fragment => {
                let [x, y] = [0, 1].map(|at| self.environment.built_in(BuiltIn::FragCoord, at).typed::<f32>().to_u32());
                (condition & !self.environment.helpers() & !self.discarded.get(), y << 16 | x)
            }
            Stage::Vertex => (condition, self.environment.built_in(BuiltIn::VertexIndex, 0).typed()),
            _ => return,
        };
        let slots =
            f.constant(log.slots.as_ptr() as i64).memory(Sharing::Shared).limited(size_of_val(&*log.slots) as u32);
        f.when(condition, || {
            let (slot, zero) = ((place * FaultKind::ALL.len() as u32 + kind) * 8, f.constant(0));
            slots.atomic(Atomic::Add, slot, f.constant(1), zero);
            slots.atomic(Atomic::UMax, slot + 4, !invocation, zero);
        });
    }
}
