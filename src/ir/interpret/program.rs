//! A routine that is ready to be interpreted, and the registers that hold its values.

use super::kernel::{self, CHUNK, Step};
use crate::ir::{Analysis, Label, Op, Routine, Stmt, Type, Value, VarId};
use std::ops::Range;
use std::sync::Arc;

pub struct Program {
    pub routine: Arc<Routine>,
    /// With it, even idle lanes hold what they do in machine code.
    analysis: Option<Analysis>,
    /// Of each value, and then of each variable.
    places: Vec<Place>,
    /// For each value that a kernel computes.
    pub steps: Vec<Option<Step>>,
    fixed: Vec<Value>,
    /// The words of a row: one for each lane, in whole chunks.
    row: usize,
    words: usize,
    /// The routines that it runs.
    others: Vec<Program>,
}

/// Where a value is among the registers. It has a row for each word, the low one first.
#[derive(Clone, Copy)]
pub struct Place {
    start: u32,
    is_wide: bool,
}

impl Program {
    /// For an optimised routine.
    pub fn with_shapes(routine: Arc<Routine>) -> Self {
        Self::new(Some(Analysis::new(&routine)), routine, Self::with_shapes)
    }

    pub fn without_shapes(routine: Arc<Routine>) -> Self {
        Self::new(None, routine, Self::without_shapes)
    }

    fn new(analysis: Option<Analysis>, routine: Arc<Routine>, prepare: fn(Arc<Routine>) -> Self) -> Self {
        let row = (routine.lanes as usize).max(CHUNK);
        let mut words = 0;
        let mut allot = |ty: Type, count: u8| {
            let place = Place { start: words as u32, is_wide: ty.bits() == 64 };
            words += row * usize::from(count) * if place.is_wide { 2 } else { 1 };
            place
        };
        let mut places = vec![allot(Type::I64, 1); routine.defs.len()];
        let mut steps = vec![None; routine.defs.len()];
        let fixed = Vec::from_iter((0..routine.defs.len() as u32).map(Value).filter(|&at| routine[at].op.is_fixed()));
        let mut defined = fixed.clone();
        let others = routine.others().into_iter().cloned().map(prepare).collect();
        // The optimiser leaves dead definitions in the list, and those need no room.
        routine.walk(|stmt| defined.extend(stmt.defined()));
        defined.extend(routine.subroutines.iter().flat_map(|subroutine| &subroutine.params));
        for &value in &defined {
            let count = if let Op::Load(access) = &routine[value].op { access.count } else { 1 };
            places[value.index()] = allot(routine[value].ty, count);
        }
        places.extend(routine.variables.types.iter().map(|&ty| allot(ty, 1)));
        for &value in &defined {
            steps[value.index()] = kernel::step(&routine, value, |value| places[value.index()].start as usize, row);
        }
        Self { routine, analysis, places, steps, fixed, row, words, others }
    }

    /// Those that a call has at once. Each run of an interleaving has a copy.
    pub fn register_bytes(&self) -> usize {
        let mut runs = 0;
        self.routine.walk(|stmt| {
            if let Stmt::Interleave { count, .. } = stmt {
                runs = runs.max(*count as usize);
            }
        });
        4 * self.words * (1 + runs) + self.others.iter().map(Self::register_bytes).sum::<usize>()
    }

    pub fn lanes(&self) -> usize {
        self.routine.lanes as usize
    }

    pub fn other(&self, routine: &Routine) -> &Self {
        self.others.iter().find(|other| other.routine.name == routine.name).expect("each is prepared")
    }

    /// The lanes that have to be computed: one, if the others are known to be the same.
    pub fn distinct_lanes(&self, value: Value) -> usize {
        if self.analysis.as_ref().is_some_and(|analysis| analysis.is_uniform(value)) { 1 } else { self.lanes() }
    }

    pub fn is_divergent(&self, label: Label) -> bool {
        self.analysis.as_ref().is_none_or(|analysis| analysis.is_divergent(label))
    }

    /// As [`Analysis::initial`].
    pub fn initial(&self, result: Value) -> Option<Value> {
        self.analysis.as_ref()?.initial(result)
    }

    pub fn place(&self, value: Value) -> Place {
        self.places[value.index()]
    }

    /// One of the words of a load.
    pub fn part(&self, load: Value, part: u8) -> Place {
        let place = self.place(load);
        Place { start: place.start + u32::from(part) * self.row as u32, ..place }
    }

    pub fn variable(&self, var: VarId) -> Place {
        self.places[self.routine.defs.len() + var.0 as usize]
    }

    /// With the values that belong to no block, and zeros elsewhere.
    pub fn registers(&self, args: u64, scratch: u64) -> Registers {
        let mut registers = Registers { words: vec![0; self.words], row: self.row };
        for &value in &self.fixed {
            let place = self.place(value);
            match &self.routine[value].op {
                Op::Const(bits) => registers.fill(place, *bits),
                Op::Lanes(lanes) => registers.words[place.start as usize..][..lanes.len()].copy_from_slice(lanes),
                Op::Table(words) => registers.fill(place, words.as_ptr() as u64),
                Op::Args => registers.fill(place, args),
                Op::Scratch => registers.fill(place, scratch),
                _ => unreachable!("it is fixed"),
            }
        }
        registers
    }
}

#[derive(Clone)]
pub struct Registers {
    words: Vec<u32>,
    row: usize,
}

impl Registers {
    fn rows(&self, place: Place) -> Range<usize> {
        place.start as usize..place.start as usize + if place.is_wide { 2 * self.row } else { self.row }
    }

    #[inline]
    pub fn get(&self, place: Place, lane: usize) -> u64 {
        let low = place.start as usize + lane;
        u64::from(self.words[low]) | if place.is_wide { u64::from(self.words[low + self.row]) << 32 } else { 0 }
    }

    #[inline]
    pub fn set(&mut self, place: Place, lane: usize, bits: u64) {
        let low = place.start as usize + lane;
        self.words[low] = bits as u32;
        if place.is_wide {
            self.words[low + self.row] = (bits >> 32) as u32;
        }
    }

    pub fn fill(&mut self, place: Place, bits: u64) {
        let rows = self.rows(place);
        let (low, high) = self.words[rows].split_at_mut(self.row);
        low.fill(bits as u32);
        high.fill((bits >> 32) as u32);
    }

    pub fn copy(&mut self, to: Place, from: Place) {
        let rows = self.rows(from);
        self.words.copy_within(rows, to.start as usize);
    }

    /// Copies the lanes of `mask`.
    pub fn blend(&mut self, to: Place, from: Place, mask: u64) {
        each_lane(mask).for_each(|lane| self.set(to, lane, self.get(from, lane)));
    }

    /// Copies to all places at once, so a source may be a target too.
    pub fn copy_all(&mut self, pairs: impl Iterator<Item = (Place, Place)> + Clone) {
        let end = self.words.len();
        pairs.clone().for_each(|(_, from)| self.words.extend_from_within(self.rows(from)));
        let mut staged = end;
        for (to, _) in pairs {
            let words = self.rows(to).len();
            self.words.copy_within(staged..staged + words, to.start as usize);
            staged += words;
        }
        self.words.truncate(end);
    }

    /// A bit for each of the first lanes of a condition.
    pub fn lane_bits(&self, place: Place, lanes: usize) -> u64 {
        self.words[place.start as usize..][..lanes].iter().rfold(0, |later, &holds| later << 1 | u64::from(holds))
    }

    #[inline]
    pub fn apply(&mut self, step: &Step) {
        step.run(self.words.as_chunks_mut().0);
    }
}

/// The lanes of a mask, in order.
pub fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
