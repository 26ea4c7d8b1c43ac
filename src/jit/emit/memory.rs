//! Loads and stores, chosen by how the address varies between lanes. Stores take effect in the active lanes alone, in
//! the order of the lanes.

use super::{Backend, Emitter, RegType, Regs};
use crate::ir::{Access, Binary, Locality, Sharing, Type, Unary, Value};

impl<B: Backend> Emitter<'_, B> {
    /// Gives each of the access's words.
    pub(super) fn load(&mut self, access: &Access) -> Vec<Regs<B>> {
        let backend = self.backend;
        let within = self.within_limit(access);
        let mut words = vec![Regs::<B>::new(); access.count.into()];
        let mut append = |loaded: Regs<B>| words.iter_mut().zip(loaded).for_each(|(word, reg)| word.push(reg));
        if let Some(group) = self.consecutive_group(access) {
            for register in 0..self.unit.registers() {
                let mask = within.as_ref().map(|within| within[register]);
                append(backend.load_groups(access, &self.group_pointers(access, group, register), mask));
            }
            return words;
        }
        let run = self.same_address_run(access);
        let pointers = self.pointers(access, run, within.as_ref());
        if access.locality == Locality::Wandering && run == 1 {
            self.prefetch_beside(&pointers);
        }
        if self.has_one_address(access) {
            let word = |at: u8| backend.load_unit(access, backend.offset_by(pointers[0], (4 * at).into()));
            append((0..access.count).map(word).collect());
        } else {
            let width = self.unit.width;
            for first in (0..self.unit.routine.lanes).step_by(width as usize) {
                append(backend.gather(access, &pointers[(first / run) as usize..][..width.div_ceil(run) as usize]));
            }
        }
        match within {
            Some(within) => words.iter().map(|word| self.zero_outside(&within, word)).collect(),
            None => words,
        }
    }

    /// The CPU finds no stride in a walk across a texture. Neighbouring lanes mostly share lines, so a few serve all.
    fn prefetch_beside(&self, pointers: &[B::Pointer]) {
        for (quad, side) in pointers.chunks(4).zip([64, -64].into_iter().cycle()) {
            self.backend.prefetch(self.backend.offset_by(quad[0], side), false);
        }
    }

    pub(super) fn store(&mut self, access: &Access, values: &[Value]) {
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
        let words_in = |register: usize| Regs::<B>::from_iter(words.iter().map(|word| word[register]));
        let mask = if access.sharing == Sharing::Spare && within.is_none() { None } else { self.acting(within) };
        if let Some(group) = self.consecutive_group(access) {
            let store = |mask: Option<&Regs<B>>| {
                for register in 0..self.unit.registers() {
                    let pointers = self.group_pointers(access, group, register);
                    backend.store_groups(access, &pointers, &words_in(register), mask.map(|mask| mask[register]));
                }
            };
            return match &mask {
                Some(mask) if backend.avoids_mask(access) => self.unless_full(mask, store),
                mask => store(mask.as_ref()),
            };
        }
        let pointers = self.lane_pointers(access);
        let masked = mask.map(|mask| (backend.lane_bits(&mask), self.nowhere()));
        let pointer = |lane: usize| {
            let Some((bits, nowhere)) = masked else { return pointers[lane] };
            let acts =
                self.backend.with_constant(Binary::Ne, self.backend.with_constant(Binary::And, bits, 1 << lane), 0);
            backend.select_pointer(acts, pointers[lane], nowhere)
        };
        let width = self.unit.width as usize;
        for register in 0..self.unit.registers() {
            backend.scatter(access, (register * width..(register + 1) * width).map(pointer), &words_in(register));
        }
    }

    /// Emits `store` twice, and runs it with no mask where that is full. All registers share the branch: between several,
    /// LLVM would compute each register's value only when its turn came.
    fn unless_full(&self, mask: &Regs<B>, store: impl Fn(Option<&Regs<B>>)) {
        let backend = self.backend;
        let [partial, done] = ["partial", "stored"].map(|name| backend.block(name));
        let missing = Regs::<B>::from_iter(mask.iter().map(|&mask| backend.unary(Unary::Not, mask)));
        backend.guard(backend.unary(Unary::Not, self.any(&missing)), partial);
        store(None);
        backend.jump(done);
        backend.enter(partial);
        store(Some(mask));
        backend.jump(done);
        backend.enter(done);
    }

    /// Room for a store that must not happen: choosing an address is cheaper than a branch.
    fn nowhere(&self) -> B::Pointer {
        self.backend.stack_slot(RegType::scalar(Type::I32), 4)
    }
}
