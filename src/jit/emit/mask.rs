//! Masks, which say in which lanes something holds.

use super::{Backend, Emitter, Regs};
use crate::ir::{Binary, Type};

impl<B: Backend> Emitter<'_, B> {
    pub(super) fn uniform_mask(&self, holds: bool) -> Regs<B> {
        self.spread(self.backend.constant(Type::Bool, holds.into()))
    }

    pub(super) fn active(&self) -> Regs<B> {
        self.mask.clone().unwrap_or_else(|| self.uniform_mask(true))
    }

    /// The active lanes among `lanes`.
    pub(super) fn active_among(&self, lanes: Regs<B>) -> Regs<B> {
        self.mask.as_ref().map_or(lanes.clone(), |mask| self.combine(Binary::And, mask, &lanes))
    }

    /// The lanes that are active and within an access's limit, or `None` if all are.
    pub(super) fn acting(&self, within: Option<Regs<B>>) -> Option<Regs<B>> {
        let Some(within) = within else { return self.mask.clone() };
        Some(self.active_among(if self.backend.type_of(within[0]).is_vector { within } else { self.spread(within[0]) }))
    }

    pub(super) fn blend(&self, mask: &[B::Reg], a: &[B::Reg], b: &[B::Reg]) -> Regs<B> {
        mask.iter().zip(a).zip(b).map(|((&mask, &a), &b)| self.backend.select(mask, a, b)).collect()
    }

    pub(super) fn zero_outside(&self, mask: &[B::Reg], regs: &[B::Reg]) -> Regs<B> {
        let zero = self.backend.constant_like(regs[0], 0);
        mask.iter().zip(regs).map(|(&mask, &reg)| self.backend.select(mask, reg, zero)).collect()
    }

    pub(super) fn any(&self, mask: &[B::Reg]) -> B::Reg {
        self.backend.any(mask[1..].iter().fold(mask[0], |either, &more| self.backend.binary(Binary::Or, either, more)))
    }
}
