//! Loads, chosen by how the address varies between lanes.
//!
//! There are no gathers: on most CPUs they are no quicker than a load a lane, and wide loads with a transpose fetch
//! several words for the price of one.

use super::llvm::{Reg, Ty, element_of, lanes_of, vector};
use super::{Emitter, Regs};
use crate::ir::{Access, Binary, Op, Sharing, Unit, Value};
use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::values::{InstructionOpcode as Opcode, PointerValue};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

/// Offsets that have been taken apart into scalars, and the block in which that happened.
pub type SpilledOffsets<'c> = FxHashMap<Value, (BasicBlock<'c>, Vec<Reg<'c>>)>;

impl<'c> Emitter<'_, 'c> {
    /// Gives each of the access's words.
    pub(super) fn load(&mut self, access: &Access) -> Vec<Regs<'c>> {
        let within = self.within_limit(access);
        if let Some(group) = self.consecutive_group(access) {
            return self.load_consecutive(access, group, within);
        }
        let run = self.same_address_run(access);
        let pointers = self.pointers(access, run, within.as_ref());
        if access.prefetches && run == 1 {
            self.prefetch_beside(&pointers);
        }
        let (llvm, width) = (&self.llvm, self.unit.width);
        let mut words = vec![Regs::new(); access.count.into()];
        if run > self.unit.routine.lanes {
            for (at, word) in (0..).zip(&mut words) {
                word.push(self.load_units(access, llvm.offset_by(pointers[0], 4 * at), 1));
            }
        } else {
            for first in (0..self.unit.routine.lanes).step_by(width as usize) {
                let some = &pointers[(first / run) as usize..][..width.div_ceil(run) as usize];
                let loaded = if run == 1 { self.load_lanes(access, some) } else { self.load_runs(access, some) };
                words.iter_mut().zip(loaded).for_each(|(word, reg)| word.push(reg));
            }
        }
        let finish = |word: Regs<'c>| {
            let word: Regs = word.into_iter().map(|reg| self.widen(access, reg)).collect();
            let zeros: Regs = smallvec![word[0].get_type().const_zero(); word.len()];
            within.as_ref().map_or(word.clone(), |within| self.blend(within, &word, &zeros))
        };
        words.into_iter().map(finish).collect()
    }

    pub(super) fn prefetch(&self, address: Value, to_write: bool) {
        self.prefetch_line(self.llvm.pointer(self.in_lane(address, 0)), to_write);
    }

    /// The CPU finds no stride in a walk across a texture. Neighbouring lanes mostly share lines, so a few serve all.
    fn prefetch_beside(&self, pointers: &[PointerValue<'c>]) {
        for (quad, side) in pointers.chunks(4).zip([64, -64].into_iter().cycle()) {
            self.prefetch_line(self.llvm.offset_by(quad[0], side), false);
        }
    }

    fn prefetch_line(&self, pointer: PointerValue<'c>, to_write: bool) {
        let llvm = &self.llvm;
        // Into every level, as data.
        llvm.call(
            "llvm.prefetch",
            &[llvm.pointer_type()],
            &[pointer.into(), llvm.word(to_write.into()), llvm.word(3), llvm.word(1)],
        );
    }

    /// How many neighbouring lanes use one address. More than the routine has if it is uniform.
    pub(super) fn same_address_run(&self, access: &Access) -> u32 {
        let runs = [access.base, access.offset].into_iter().chain(access.limit);
        let run = runs.map(|value| self.unit.analysis.shape(value).constant_run()).min().unwrap_or(1);
        if run < 4 { 1 } else { run }
    }

    /// How many neighbouring lanes of a register use neighbouring bytes, if that makes a vector.
    pub(super) fn consecutive_group(&self, access: &Access) -> Option<u32> {
        let [base, offset] = [access.base, access.offset].map(|value| self.unit.analysis.shape(value));
        let group = base.constant_run().min(offset.group).min(self.unit.width);
        (access.is_consecutive(offset) && group >= 4).then_some(group)
    }

    /// The lanes whose access fits its limit, if it has one.
    pub(super) fn within_limit(&self, access: &Access) -> Option<Regs<'c>> {
        let (llvm, limit) = (&self.llvm, access.limit?);
        let uniform = self.same_address_run(access) > self.unit.routine.lanes;
        let room = |&limit: &Reg<'c>| {
            let room =
                llvm.intrinsic("llvm.usub.sat", &[limit, llvm.constant_like(limit, (access.bytes() - 1).into())]);
            if lanes_of(room) == 1 && !uniform { self.broadcast(room) } else { room }
        };
        let rooms: Regs = self.natural(limit).iter().map(room).collect();
        let fits = |(offset, &room)| self.mask_from(llvm.compare(IntPredicate::ULT, offset, room));
        Some(self.operand(access.offset, uniform).into_iter().zip(rooms.iter().cycle()).map(fits).collect())
    }

    /// The address of the first lane of each run. Lanes that are not `within` the limit get the base.
    pub(super) fn pointers(&mut self, access: &Access, run: u32, within: Option<&Regs<'c>>) -> Vec<PointerValue<'c>> {
        let lanes = (0..self.unit.routine.lanes).step_by(run as usize);
        let shape = self.unit.analysis.shape(access.offset);
        let offsets: Vec<_> = if let Some(within) = within {
            let offsets = self.operand(access.offset, lanes_of(within[0]) == 1);
            let zeros: Regs = smallvec![offsets[0].get_type().const_zero(); offsets.len()];
            let safe = self.blend(within, &offsets, &zeros);
            if run == 1 {
                self.take_apart(&safe)
            } else {
                lanes.clone().map(|lane| self.pick_lane(&safe, lane)).collect()
            }
        } else if shape.group >= 4 {
            // The step from a group's first lane is a constant, which the instruction holds.
            let pointer = |lane: u32| {
                let first = self.pointer_in(access, lane, self.in_lane(access.offset, lane - lane % shape.group));
                self.llvm.offset_by(first, i64::from(shape.stride as i32) * i64::from(lane % shape.group))
            };
            return lanes.map(pointer).collect();
        } else {
            let block = self.llvm.current();
            if self.spilled_offsets.get(&access.offset).is_none_or(|(spilled_in, _)| *spilled_in != block) {
                self.spilled_offsets.insert(access.offset, (block, self.take_apart(&self.vectors(access.offset))));
            }
            self.spilled_offsets[&access.offset].1.clone()
        };
        lanes.zip(offsets).map(|(lane, offset)| self.pointer_in(access, lane, offset)).collect()
    }

    /// Each lane as a scalar. Extracting two at once is quicker than one, or than a store and a load for each.
    /// The `freeze` keeps LLVM from undoing that.
    fn take_apart(&self, regs: &[Reg<'c>]) -> Vec<Reg<'c>> {
        let llvm = &self.llvm;
        let lanes = |&reg: &Reg<'c>| {
            let pairs = llvm.bitcast(reg, vector(llvm.int(64), lanes_of(reg) / 2));
            (0..lanes_of(reg) / 2).flat_map(move |pair| {
                let both = llvm.freeze(llvm.extract(pairs, pair));
                let high = llvm.binary(Opcode::LShr, both, llvm.constant_like(both, 32));
                [both, high].map(|half| llvm.convert(Opcode::Trunc, half, llvm.int(32)))
            })
        };
        regs.iter().flat_map(lanes).collect()
    }

    fn pointer_in(&self, access: &Access, lane: u32, offset: Reg<'c>) -> PointerValue<'c> {
        let (llvm, routine) = (&self.llvm, self.unit.routine);
        // A constant added to the base goes last, where it needs no register.
        let (base, constant) = match routine[access.base].op {
            Op::Binary(Binary::Add, base, term) if self.outlast(&[base], access.base) => {
                routine.constant(term).map(|term| (base, term))
            }
            _ => None,
        }
        .unwrap_or((access.base, 0));
        let pointer =
            llvm.offset(llvm.pointer(self.in_lane(base, lane)), llvm.convert(Opcode::ZExt, offset, llvm.int(64)));
        llvm.offset_by(pointer, constant as i64)
    }

    /// The address of a group of consecutive units.
    pub(super) fn group_pointer(&self, access: &Access, first: u32) -> PointerValue<'c> {
        let (group, step) = (self.unit.analysis.shape(access.offset).group, access.bytes());
        // A group may start just before the memory and run into it. Its last offset has not wrapped.
        let anchor = if access.may_stray() { group - 1 } else { 0 };
        let start = self.in_lane(access.offset, first - first % group);
        let offset = self.llvm.binary(Opcode::Add, start, self.llvm.word(anchor * step));
        let back = (i64::from(first % group) - i64::from(anchor)) * i64::from(step);
        self.llvm.offset_by(self.pointer_in(access, first, offset), back)
    }

    pub(super) fn unit_type(&self, access: &Access, count: u32) -> Ty<'c> {
        vector(self.llvm.int(8 * access.unit as u32), count)
    }

    fn load_units(&self, access: &Access, pointer: PointerValue<'c>, count: u32) -> Reg<'c> {
        self.llvm.load(self.unit_type(access, count), pointer, access.sharing == Sharing::Volatile)
    }

    fn widen(&self, access: &Access, units: Reg<'c>) -> Reg<'c> {
        if access.unit == Unit::Long { units } else { self.llvm.convert(Opcode::ZExt, units, self.llvm.int(32)) }
    }

    fn load_consecutive(&self, access: &Access, group: u32, within: Option<Regs<'c>>) -> Vec<Regs<'c>> {
        let (llvm, width, count) = (&self.llvm, self.unit.width, u32::from(access.count));
        let piece = |first: u32| {
            let (pointer, ty) = (self.group_pointer(access, first), self.unit_type(access, group * count));
            let Some(within) = &within else { return self.load_units(access, pointer, group * count) };
            let mask = self.bits_from(within[(first / width) as usize]);
            let mask = llvm.shuffle(mask, mask, (0..group * count).map(|unit| first % width + unit / count));
            let loaded = llvm.variable();
            let whole = || llvm.set(loaded, self.load_units(access, pointer, group * count));
            self.whole_if_possible(access, mask, whole, || {
                let units = self.masked("llvm.masked.load", ty, &[pointer.into()], &[mask, ty.const_zero()]);
                llvm.set(loaded, units.expect("a load has a result"));
            });
            llvm.get(loaded, ty)
        };
        let pieces: Vec<_> = (0..self.unit.routine.lanes).step_by(group as usize).map(piece).collect();
        let registers: Vec<_> = pieces.chunks((width / group) as usize).map(|pieces| llvm.concat(pieces)).collect();
        let word = |all, at| self.widen(access, llvm.shuffle(all, all, (0..width).map(|lane| lane * count + at)));
        (0..count).map(|at| registers.iter().map(|&all| word(all, at)).collect()).collect()
    }

    /// Emits a `masked` access. Where the CPU has none, LLVM tests each lane, so the `whole` one serves a full mask.
    pub(super) fn whole_if_possible(
        &self,
        access: &Access,
        mask: Reg<'c>,
        whole: impl FnOnce(),
        masked: impl FnOnce(),
    ) {
        let (llvm, target) = (&self.llvm, self.unit.target);
        if target.has_mask_registers || (target.register_bits >= 256 && access.unit as u32 >= 4) {
            return masked();
        }
        let [partial, done] = ["partial", "accessed"].map(|name| llvm.block(name));
        let bits = llvm.bitcast(mask, llvm.int(lanes_of(mask)));
        llvm.guard(llvm.compare(IntPredicate::EQ, bits, llvm.constant_like(bits, u64::MAX)), partial);
        whole();
        llvm.jump(done);
        llvm.enter(partial);
        masked();
        llvm.jump(done);
        llvm.enter(done);
    }

    /// Calls a masked load or store. Before LLVM 22, an alignment stands between the two lists of arguments.
    pub(super) fn masked(&self, name: &str, ty: Ty<'c>, before: &[Reg<'c>], after: &[Reg<'c>]) -> Option<Reg<'c>> {
        let alignment: &[Reg] = if cfg!(feature = "core-llvm-19") { &[self.llvm.word(1)] } else { &[] };
        self.llvm.call(name, &[ty, self.llvm.pointer_type()], &[before, alignment, after].concat())
    }

    /// One register of each word, from an address for each run of lanes.
    fn load_runs(&self, access: &Access, pointers: &[PointerValue<'c>]) -> Regs<'c> {
        let (llvm, width) = (&self.llvm, self.unit.width);
        let run = width / pointers.len() as u32;
        if access.count == 1 || run > 4 {
            let word = |at: u8| {
                let spread =
                    |&pointer| llvm.splat(self.load_units(access, llvm.offset_by(pointer, (4 * at).into()), 1), run);
                llvm.concat(&pointers.iter().map(spread).collect::<Regs>())
            };
            return (0..access.count).map(word).collect();
        }
        let all = llvm.concat(&pointers.iter().map(|&pointer| self.load_units(access, pointer, 4)).collect::<Regs>());
        (0..access.count.into()).map(|at: u32| llvm.shuffle(all, all, (0..width).map(|lane| lane & !3 | at))).collect()
    }

    /// One register of each word, from an address for each lane. No shuffle crosses 128 bits.
    fn load_lanes(&self, access: &Access, pointers: &[PointerValue<'c>]) -> Regs<'c> {
        let (llvm, width) = (&self.llvm, self.unit.width);
        let gather = |ty, keep: &dyn Fn(usize) -> bool| {
            let chosen = pointers.iter().enumerate().filter(|(lane, _)| keep(lane % 4));
            let loaded = chosen.map(|(_, &pointer)| llvm.load(ty, pointer, access.sharing == Sharing::Volatile));
            llvm.concat(&loaded.collect::<Vec<_>>())
        };
        match access.count {
            1 => smallvec![gather(self.unit_type(access, 1), &|_| true)],
            2 => {
                let pairs =
                    |half| llvm.bitcast(gather(llvm.int(64), &|lane| lane / 2 == half), vector(llvm.int(32), width));
                let (low, high) = (pairs(0), pairs(1));
                [[0, 2, 4, 6], [1, 3, 5, 7]].iter().map(|&picks| self.shuffle_quads(low, high, picks)).collect()
            }
            _ => self.transpose([0, 1, 2, 3].map(|row| gather(self.unit_type(access, 4), &|lane| lane == row))).into(),
        }
    }

    /// In each four lanes, picks from those of `a` (0 to 3) and `b` (4 to 7).
    pub(super) fn shuffle_quads(&self, a: Reg<'c>, b: Reg<'c>, picks: [u32; 4]) -> Reg<'c> {
        debug_assert_eq!(element_of(a.get_type()), self.llvm.int(32));
        let pick = |lane: u32| picks[lane as usize % 4] / 4 * lanes_of(a) + (lane & !3) + picks[lane as usize % 4] % 4;
        self.llvm.shuffle(a, b, (0..lanes_of(a)).map(pick))
    }

    /// Transposes the 4x4 words in each 128 bits of four registers.
    pub(super) fn transpose(&self, [a, b, c, d]: [Reg<'c>; 4]) -> [Reg<'c>; 4] {
        let zip = |picks| (self.shuffle_quads(a, b, picks), self.shuffle_quads(c, d, picks));
        let (low, high) = (zip([0, 4, 1, 5]), zip([2, 6, 3, 7]));
        [(low, [0, 1, 4, 5]), (low, [2, 3, 6, 7]), (high, [0, 1, 4, 5]), (high, [2, 3, 6, 7])]
            .map(|((first, second), picks)| self.shuffle_quads(first, second, picks))
    }
}
