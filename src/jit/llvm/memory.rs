//! Moves one register's lanes to and from memory.
//!
//! There are no gathers: on most CPUs they are no quicker than a load a lane, and wide loads with a transpose fetch
//! several words for the price of one.

use super::builder::{Reg, Ty, element_of, lanes_of, vector};
use super::function::{Function, Regs};
use crate::ir::{Access, Locality, Sharing, Unit};
use inkwell::values::{BasicValue, InstructionOpcode as Opcode, PointerValue};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

/// For the two words of a scattered load, the registers that they came in.
pub type LoadedPairs<'c> = FxHashMap<[Reg<'c>; 2], [Reg<'c>; 2]>;

impl<'c> Function<'_, 'c> {
    fn unit_type(&self, access: &Access, count: u32) -> Ty<'c> {
        vector(self.llvm.int(8 * access.unit as u32), count)
    }

    pub(super) fn load_units(&self, access: &Access, pointer: PointerValue<'c>, count: u32) -> Reg<'c> {
        self.llvm.load(self.unit_type(access, count), pointer, access.sharing == Sharing::Volatile)
    }

    pub(super) fn widen(&self, access: &Access, units: Reg<'c>) -> Reg<'c> {
        if access.unit == Unit::Long { units } else { self.llvm.convert(Opcode::ZExt, units, self.llvm.int(32)) }
    }

    pub(super) fn narrow(&self, access: &Access, words: Reg<'c>) -> Reg<'c> {
        self.llvm.convert(Opcode::Trunc, words, self.unit_type(access, 1))
    }

    pub(super) fn load_consecutive(
        &self,
        access: &Access,
        pointers: &[PointerValue<'c>],
        mask: Option<Reg<'c>>,
    ) -> Regs<'c> {
        let llvm = &self.llvm;
        let group = self.width / pointers.len() as u32;
        let count = u32::from(access.count);
        let piece = |(first, &pointer): (u32, &PointerValue<'c>)| {
            let Some(mask) = mask else { return self.load_units(access, pointer, group * count) };
            let mask = self.bits_from(llvm.shuffle(mask, mask, (0..group * count).map(|unit| first + unit / count)));
            let ty = self.unit_type(access, group * count);
            self.masked("llvm.masked.load", ty, &[pointer.into()], &[mask, ty.const_zero()])
                .expect("a load has a result")
        };
        let all = llvm.concat(&Vec::from_iter((0..).step_by(group as usize).zip(pointers).map(piece)));
        let word = |at| self.widen(access, llvm.shuffle(all, all, (0..self.width).map(|lane| lane * count + at)));
        (0..count).map(word).collect()
    }

    pub(super) fn store_consecutive(
        &self,
        access: &Access,
        pointers: &[PointerValue<'c>],
        words: &[Reg<'c>],
        mask: Option<Reg<'c>>,
    ) {
        let llvm = &self.llvm;
        // Masked stores are slow on some CPUs with AVX2, and missing from others. LLVM makes scalar stores of those with
        // a constant mask of one lane, and its search for some to merge takes minutes among hundreds.
        let rewrites = |mask: Reg<'c>| {
            let can_mask = self.target.has_mask_registers && mask.as_instruction_value().is_some();
            access.sharing == Sharing::Owned && access.limit.is_none() && !can_mask
        };
        let words: Regs = words.iter().map(|&word| self.narrow(access, word)).collect();
        let group = self.width / pointers.len() as u32;
        let count = u32::from(access.count);
        let groups = (0..).step_by(group as usize).zip(pointers);
        for ((first, &pointer), at) in groups.flat_map(|group| (0..count).map(move |at| (group, at))) {
            // Memory takes each lane's words together.
            let in_memory = |words: &[Reg<'c>]| {
                let all = llvm.concat(&words.iter().map(|&word| llvm.slice(word, first, group)).collect::<Regs>());
                let picks = (at * group..(at + 1) * group).map(|unit| unit % words.len() as u32 * group + unit / count);
                if count == 1 { all } else { llvm.shuffle(all, all, picks) }
            };
            let pointer = llvm.offset_by(pointer, (at * group * 4).into());
            let new = in_memory(&words);
            match mask.map(|mask| self.bits_from(in_memory(&[mask]))) {
                None if access.locality == Locality::Streaming => llvm.stream(pointer, new, group * access.unit as u32),
                None => llvm.store(pointer, new, false),
                Some(mask) if rewrites(mask) => {
                    llvm.store(pointer, llvm.select(mask, new, llvm.load(new.get_type(), pointer, false)), false);
                }
                Some(mask) => _ = self.masked("llvm.masked.store", new.get_type(), &[new, pointer.into()], &[mask]),
            }
        }
    }

    pub(super) fn store_lanes(
        &self,
        access: &Access,
        pointers: impl Iterator<Item = PointerValue<'c>>,
        words: &[Reg<'c>],
    ) {
        let llvm = &self.llvm;
        let words: Regs = words.iter().map(|&word| self.narrow(access, word)).collect();
        let rows = (words.len() > 1).then(|| self.transpose([0, 1, 2, 3].map(|at| words[at % words.len()])));
        for (lane, pointer) in (0..).zip(pointers) {
            let value = match rows {
                Some(rows) => llvm.slice(rows[lane as usize % 4], lane & !3, access.count.into()),
                None => llvm.extract(words[0], lane),
            };
            llvm.store(pointer, value, false);
        }
    }

    /// Calls a masked load or store. Before LLVM 22, an alignment stands between the two lists of arguments.
    fn masked(&self, name: &str, ty: Ty<'c>, before: &[Reg<'c>], after: &[Reg<'c>]) -> Option<Reg<'c>> {
        let alignment: &[Reg] = if cfg!(feature = "core-llvm-19") { &[self.llvm.word(1)] } else { &[] };
        self.llvm.call(name, &[ty, self.llvm.pointer_type()], &[before, alignment, after].concat())
    }

    /// One register of each word, from an address for each run of lanes.
    pub(super) fn load_runs(&self, access: &Access, pointers: &[PointerValue<'c>]) -> Regs<'c> {
        let (llvm, width) = (&self.llvm, self.width);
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
    pub(super) fn load_lanes(&self, access: &Access, pointers: &[PointerValue<'c>]) -> Regs<'c> {
        let llvm = &self.llvm;
        let gather = |ty, keep: &dyn Fn(usize) -> bool| {
            let chosen = pointers.iter().enumerate().filter(|(lane, _)| keep(lane % 4));
            let loaded = chosen.map(|(_, &pointer)| llvm.load(ty, pointer, access.sharing == Sharing::Volatile));
            llvm.concat(&loaded.collect::<Vec<_>>())
        };
        match access.count {
            1 => smallvec![gather(self.unit_type(access, 1), &|_| true)],
            2 => {
                // As doubles, since LLVM loads only those straight into the high half of a register.
                let pairs = [0, 1].map(|half| gather(llvm.double(), &|lane| lane / 2 == half));
                let words = self.split_pairs(pairs);
                self.loaded_pairs.borrow_mut().insert(words, pairs);
                words[..].into()
            }
            _ => self.transpose([0, 1, 2, 3].map(|row| gather(self.unit_type(access, 4), &|lane| lane == row))).into(),
        }
    }

    /// The first and the second word of each lane, from two registers that hold the words in pairs.
    fn split_pairs(&self, pairs: [Reg<'c>; 2]) -> [Reg<'c>; 2] {
        let [low, high] = pairs.map(|pairs| self.llvm.bitcast(pairs, vector(self.llvm.int(32), self.width)));
        [[0, 2, 4, 6], [1, 3, 5, 7]].map(|picks| self.shuffle_quads(low, high, picks))
    }

    /// The low halves of two words and their high halves, if one load gave both. Before the words are split, that takes a
    /// third of the shuffles.
    pub(super) fn zip_loaded(&self, words: [Reg<'c>; 2]) -> Option<[Reg<'c>; 2]> {
        let (llvm, halves) = (&self.llvm, 2 * self.width);
        let zip = |pairs| {
            let pairs = llvm.bitcast(pairs, vector(llvm.int(16), halves));
            llvm.shuffle(pairs, pairs, (0..halves).map(|at| at & !3 | [0, 2, 1, 3][at as usize % 4]))
        };
        self.loaded_pairs.borrow().get(&words).map(|pairs| self.split_pairs(pairs.map(zip)))
    }

    /// In each four lanes, picks from those of `a` (0 to 3) and `b` (4 to 7).
    fn shuffle_quads(&self, a: Reg<'c>, b: Reg<'c>, picks: [u32; 4]) -> Reg<'c> {
        debug_assert_eq!(element_of(a.get_type()), self.llvm.int(32));
        let pick = |lane: u32| picks[lane as usize % 4] / 4 * lanes_of(a) + (lane & !3) + picks[lane as usize % 4] % 4;
        self.llvm.shuffle(a, b, (0..lanes_of(a)).map(pick))
    }

    /// Transposes the 4x4 words in each 128 bits of four registers.
    fn transpose(&self, [a, b, c, d]: [Reg<'c>; 4]) -> [Reg<'c>; 4] {
        let zip = |picks| (self.shuffle_quads(a, b, picks), self.shuffle_quads(c, d, picks));
        let (low, high) = (zip([0, 4, 1, 5]), zip([2, 6, 3, 7]));
        [(low, [0, 1, 4, 5]), (low, [2, 3, 6, 7]), (high, [0, 1, 4, 5]), (high, [2, 3, 6, 7])]
            .map(|((first, second), picks)| self.shuffle_quads(first, second, picks))
    }
}
