//! The addresses of an access, and how they vary between lanes.

use super::{Backend, Emitter, Regs};
use crate::ir::{Access, Binary, Op, Type};

impl<B: Backend> Emitter<'_, B> {
    /// How many neighbouring lanes use one address. More than the routine has if it is uniform.
    pub(super) fn same_address_run(&self, access: &Access) -> u32 {
        let runs = [access.base, access.offset].into_iter().chain(access.limit);
        let run = runs.map(|value| self.unit.analysis.shape(value).constant_run()).min().unwrap_or(1);
        if run < 4 { 1 } else { run }
    }

    pub(super) fn has_one_address(&self, access: &Access) -> bool {
        self.same_address_run(access) > self.unit.routine.lanes
    }

    /// How many neighbouring lanes of a register use neighbouring bytes, if that makes a vector.
    pub(super) fn consecutive_group(&self, access: &Access) -> Option<u32> {
        let [base, offset] = [access.base, access.offset].map(|value| self.unit.analysis.shape(value));
        let group = base.constant_run().min(offset.group).min(self.unit.width);
        (access.is_consecutive(offset) && group >= 4 && self.backend.moves_groups(access)).then_some(group)
    }

    /// Whether the lanes of a buffer's access are a constant apart. If all are within the limit, one address serves them.
    pub(super) fn is_strided(&self, access: &Access) -> bool {
        let offset = self.unit.analysis.shape(access.offset);
        access.limit.is_some() && self.is_uniform(access.base) && offset.group >= 4 && offset.stride != 0
    }

    /// The lanes whose access fits its limit, if it has one.
    pub(super) fn within_limit(&self, access: &Access) -> Option<Regs<B>> {
        let limit = access.limit?;
        let uniform = self.has_one_address(access);
        Some(self.combine(Binary::ULt, &self.operand(access.offset, uniform), &self.operand(limit, uniform)))
    }

    /// The address of the first lane of each run. Lanes that are not `within` the limit get the base.
    pub(super) fn pointers(&self, access: &Access, run: u32, within: Option<&Regs<B>>) -> Vec<B::Pointer> {
        let backend = self.backend;
        let lanes = (0..self.unit.routine.lanes).step_by(run as usize);
        let shape = self.unit.analysis.shape(access.offset);
        let take_apart = |regs: Regs<B>| regs.into_iter().flat_map(|reg| backend.take_apart(reg)).collect();
        let offsets: Vec<_> = if let Some(within) = within {
            let safe = self.zero_outside(within, &self.operand(access.offset, !backend.type_of(within[0]).is_vector));
            match run {
                1 => take_apart(safe),
                _ => lanes.clone().map(|lane| self.pick_lane(Type::I32, &safe, lane)).collect(),
            }
        } else if shape.group >= 4 {
            // The step from a group's first lane is a constant, which the instruction holds.
            let mut first = None;
            let pointer = |lane: u32| {
                let in_group = lane % shape.group;
                let offset = match first {
                    Some(offset) if in_group > 0 => offset,
                    _ => *first.insert(self.in_lane(access.offset, lane - in_group)),
                };
                let step = i64::from(shape.stride as i32) * i64::from(in_group);
                backend.offset_by(self.pointer_in(access, lane, offset), step)
            };
            return lanes.map(pointer).collect();
        } else {
            take_apart(self.vectors(access.offset))
        };
        lanes.zip(offsets).map(|(lane, offset)| self.pointer_in(access, lane, offset)).collect()
    }

    /// The address of each lane, whether or not it is within the limit.
    pub(super) fn lane_pointers(&self, access: &Access) -> Vec<B::Pointer> {
        // Offsets that wrap within a group are outside the memory at first and inside it later, so each stands alone.
        let may_wrap = access.may_stray() && self.unit.analysis.shape(access.offset).stride != 0;
        let everywhere = may_wrap.then(|| self.uniform_mask(true));
        self.pointers(access, 1, everywhere.as_ref())
    }

    /// The address of each group of consecutive units in one register.
    pub(super) fn group_pointers(&self, access: &Access, group: u32, register: usize) -> Vec<B::Pointer> {
        let whole = self.unit.analysis.shape(access.offset).group;
        // A group may start just before the memory and run into it. Its last offset has not wrapped.
        let anchor = if access.may_stray() { whole - 1 } else { 0 };
        let pointer = |first: u32| {
            let start = self.in_lane(access.offset, first - first % whole);
            let offset = self.backend.with_constant(Binary::Add, start, (anchor * access.bytes()).into());
            let back = (i64::from(first % whole) - i64::from(anchor)) * i64::from(access.bytes());
            self.backend.offset_by(self.pointer_in(access, first, offset), back)
        };
        (0..self.unit.width).step_by(group as usize).map(|at| pointer(register as u32 * self.unit.width + at)).collect()
    }

    pub(super) fn pointer_in(&self, access: &Access, lane: u32, offset: B::Reg) -> B::Pointer {
        let Self { backend, unit, .. } = *self;
        // A constant added to the base goes last, where it needs no register.
        let (base, constant) = match unit.routine[access.base].op {
            Op::Binary(Binary::Add, base, term) if self.outlast(&[base], access.base) => {
                unit.routine.constant(term).map(|term| (base, term))
            }
            _ => None,
        }
        .unwrap_or((access.base, 0));
        backend.offset_by(backend.offset(backend.pointer(self.in_lane(base, lane)), offset), constant as i64)
    }
}
