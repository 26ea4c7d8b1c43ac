//! Loads and stores, chosen by how the address varies between lanes. Stores take effect in the active lanes alone, in
//! the order of the lanes.

use super::{Backend, Emitter, RegType, Regs};
use crate::ir::{Access, Binary, Locality, Op, Sharing, Stmt, Type, Unary, Value};
use smallvec::smallvec;
use std::iter::once;

/// How many statements after a gather are searched for others with its offsets.
const SIBLINGS_WITHIN: usize = 32;

impl<B: Backend> Emitter<'_, B> {
    /// Gives each of the access's words.
    pub(super) fn load(&self, access: &Access) -> Vec<Regs<B>> {
        let within = self.within_limit(access);
        let spanning = access.spanning(self.unit.analysis.shape(access.offset));
        let group = self.consecutive_group(&spanning);
        self.under(within, self.gains_unmasked(access, group), |within| match group {
            Some(group) => self.load_consecutive(access, &spanning, group, within),
            None => self.load_scattered(access, within),
        })
    }

    /// It takes the words of `access` from those of `spanning`.
    fn load_consecutive(
        &self,
        access: &Access,
        spanning: &Access,
        group: u32,
        within: Option<&Regs<B>>,
    ) -> Vec<Regs<B>> {
        let backend = self.backend;
        let load = |register: usize| {
            let pointers = self.group_pointers(spanning, group, register);
            let mut words = backend.load_groups(spanning, &pointers, within.map(|within| within[register]));
            if spanning.unit != access.unit {
                words[0] = backend.with_constant(Binary::And, words[0], (1 << (8 * access.bytes())) - 1);
            }
            words
        };
        by_word::<B>(access, (0..self.unit.registers()).map(load))
    }

    fn load_scattered(&self, access: &Access, within: Option<&Regs<B>>) -> Vec<Regs<B>> {
        let backend = self.backend;
        let run = self.same_address_run(access);
        let pointers = self.pointers(access, run, within);
        let words = if self.has_one_address(access) {
            let word = |at: u8| smallvec![backend.load_unit(access, backend.offset_by(pointers[0], (4 * at).into()))];
            (0..access.count).map(word).collect()
        } else {
            let width = self.unit.width;
            let gather =
                |first: u32| self.gather(access, &pointers[(first / run) as usize..][..width.div_ceil(run) as usize]);
            by_word::<B>(access, (0..self.unit.routine.lanes).step_by(width as usize).map(gather))
        };
        match within {
            Some(within) => words.iter().map(|word| self.zero_outside(within, word)).collect(),
            None => words,
        }
    }

    /// Whether each lane loads from an offset of its own, in memory that never changes.
    pub(super) fn is_plain_gather(&self, access: &Access) -> bool {
        let is_scattered = self.unit.analysis.shape(access.offset).group < 4;
        is_scattered && access.limit.is_none() && access.sharing == Sharing::Constant
    }

    /// Emits a plain gather and those in the `rest` that have its offsets, as the rows of a filter do. It goes register
    /// by register, since the offsets of all would not fit in the general ones.
    pub(super) fn gather_together(&mut self, first: Value, access: &Access, rest: &[Stmt]) {
        let (backend, routine) = (self.backend, self.unit.routine);
        let is_ready = |value: Value| self.homes.contains_key(&value) || routine[value].op.is_fixed();
        let later = rest.iter().take(SIBLINGS_WITHIN).map_while(|stmt| match stmt {
            Stmt::Def(value) => Some((*value, &routine[*value].op)),
            _ => None,
        });
        let siblings = later.filter(|&(value, _)| !is_ready(value)).filter_map(|(value, op)| match op {
            Op::Load(other) if other.offset == access.offset && self.is_plain_gather(other) && is_ready(other.base) => {
                Some((value, other))
            }
            _ => None,
        });
        let loads = Vec::from_iter(once((first, access)).chain(siblings));
        let mut gathered = vec![Vec::new(); loads.len()];
        for (first_lane, offsets) in (0..).step_by(self.unit.width as usize).zip(self.vectors(access.offset)) {
            let offsets = backend.take_apart(offsets);
            for (&(_, access), registers) in loads.iter().zip(&mut gathered) {
                let pointer = |(lane, &offset)| self.pointer_in(access, lane, offset);
                registers.push(self.gather(access, &Vec::from_iter((first_lane..).zip(&offsets).map(pointer))));
            }
        }
        for ((value, access), registers) in loads.into_iter().zip(gathered) {
            self.bind_words(value, by_word::<B>(access, registers.into_iter()));
        }
    }

    /// One register, from a pointer for each run of lanes.
    fn gather(&self, access: &Access, pointers: &[B::Pointer]) -> Regs<B> {
        // The CPU finds no stride in a walk across a texture. Neighbouring lanes mostly share lines, so a few serve all.
        if access.locality == Locality::Wandering && pointers.len() == self.unit.width as usize {
            for (quad, side) in pointers.chunks(4).zip([64, -64].into_iter().cycle()) {
                self.backend.prefetch(self.backend.offset_by(quad[0], side), false);
            }
        }
        self.backend.gather(access, pointers)
    }

    pub(super) fn store(&self, access: &Access, values: &[Value]) {
        let backend = self.backend;
        let within = self.within_limit(access);
        if self.has_one_address(access) && values.iter().all(|&value| self.is_uniform(value)) {
            let pointer = self.pointers(access, u32::MAX, None)[0];
            let pointer = within.map_or(pointer, |within| backend.select_pointer(within[0], pointer, self.nowhere()));
            for (at, &value) in (0..).zip(values) {
                backend.store_unit(access, backend.offset_by(pointer, 4 * at), self.scalar(value));
            }
            return;
        }
        let words = Vec::from_iter(values.iter().map(|&value| self.vectors(value)));
        let mask = if access.sharing == Sharing::Spare && within.is_none() { None } else { self.acting(within) };
        let group = self.consecutive_group(access);
        self.under(mask, self.gains_unmasked(access, group), |mask| {
            match (group, mask) {
                (Some(group), _) => self.store_consecutive(access, group, &words, mask),
                (None, Some(mask)) if self.is_strided(access) && access.bytes() < 4 => {
                    self.store_in_loop(access, values[0], mask)
                }
                (None, _) => self.store_scattered(access, &words, mask),
            }
            Vec::new()
        });
    }

    fn store_consecutive(&self, access: &Access, group: u32, words: &[Regs<B>], mask: Option<&Regs<B>>) {
        for register in 0..self.unit.registers() {
            let pointers = self.group_pointers(access, group, register);
            let mask = mask.map(|mask| mask[register]);
            self.backend.store_groups(access, &pointers, &column::<B>(words, register), mask);
        }
    }

    fn store_scattered(&self, access: &Access, words: &[Regs<B>], mask: Option<&Regs<B>>) {
        let backend = self.backend;
        // Without a mask every lane's offset is inside the memory, so none has wrapped.
        let pointers = if mask.is_some() { self.lane_pointers(access) } else { self.pointers(access, 1, None) };
        let masked = mask.map(|mask| (backend.lane_bits(mask), self.nowhere()));
        let pointer = |lane: usize| {
            let Some((bits, nowhere)) = masked else { return pointers[lane] };
            let acts = backend.with_constant(Binary::Ne, backend.with_constant(Binary::And, bits, 1 << lane), 0);
            backend.select_pointer(acts, pointers[lane], nowhere)
        };
        let width = self.unit.width as usize;
        for register in 0..self.unit.registers() {
            let pointers = (register * width..(register + 1) * width).map(pointer);
            backend.scatter(access, pointers, &column::<B>(words, register));
        }
    }

    /// For the few vectors at the edge of an array of bytes. LLVM is slow at taking a vector apart into those.
    fn store_in_loop(&self, access: &Access, value: Value, mask: &[B::Reg]) {
        let backend = self.backend;
        self.each_lane(&self.lanes(mask, [access.base, access.offset, value]), |_, values| {
            backend.store_unit(access, backend.offset(backend.pointer(values[0]), values[1]), values[2]);
        });
    }

    /// Whether an access is so much quicker without a mask that a full one is worth a branch.
    fn gains_unmasked(&self, access: &Access, consecutive_group: Option<u32>) -> bool {
        if consecutive_group.is_some() { self.backend.avoids_mask(access) } else { self.is_strided(access) }
    }

    /// Emits an access under a mask and, if it `gains_unmasked`, once more for a full one. All registers share the branch:
    /// between several, LLVM would compute each register's value only when its turn came.
    fn under(
        &self,
        mask: Option<Regs<B>>,
        gains_unmasked: bool,
        access: impl Fn(Option<&Regs<B>>) -> Vec<Regs<B>>,
    ) -> Vec<Regs<B>> {
        let Some(mask) = mask.as_ref().filter(|_| gains_unmasked) else { return access(mask.as_ref()) };
        let backend = self.backend;
        let [partial, done] = ["partial", "accessed"].map(|name| backend.block(name));
        let missing = Regs::<B>::from_iter(mask.iter().map(|&mask| backend.unary(Unary::Not, mask)));
        let region = backend.open_region();
        backend.expect(backend.unary(Unary::Not, self.any(&missing)), partial);
        let whole = Vec::from_iter(access(None).into_iter().flatten());
        let types = Vec::from_iter(whole.iter().map(|&reg| backend.type_of(reg)));
        let variables = Vec::from_iter(types.iter().map(|&ty| backend.variable(ty)));
        let give = |regs: Vec<B::Reg>| {
            variables.iter().zip(regs).for_each(|(&variable, reg)| backend.set(variable, reg));
            backend.jump(done);
        };
        give(whole);
        backend.enter(partial);
        give(access(Some(mask)).into_iter().flatten().collect());
        backend.close_region(region, done);
        backend.enter(done);
        let regs = Vec::from_iter(variables.iter().zip(types).map(|(&variable, ty)| backend.get(variable, ty)));
        regs.chunks(self.unit.registers()).map(Regs::<B>::from).collect()
    }

    /// Room for a store that must not happen: choosing an address is cheaper than a branch.
    fn nowhere(&self) -> B::Pointer {
        self.backend.stack_slot(RegType::scalar(Type::I32), 4)
    }
}

/// From the words of each register to the registers of each word.
fn by_word<B: Backend>(access: &Access, registers: impl Iterator<Item = Regs<B>>) -> Vec<Regs<B>> {
    let registers = Vec::from_iter(registers);
    (0..access.count.into()).map(|word| column::<B>(&registers, word)).collect()
}

fn column<B: Backend>(rows: &[Regs<B>], at: usize) -> Regs<B> {
    rows.iter().map(|row| row[at]).collect()
}
