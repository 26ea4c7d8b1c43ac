//! Counters that commands write and programs read back: samples, primitives, statistics and timestamps.

use std::{
    iter,
    ops::Range,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Instant,
};

use super::BufferSlice;

/// The clock of timestamp queries, in nanoseconds. It is never zero.
pub fn timestamp() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

#[derive(Debug)]
pub struct QuerySet {
    slots: Box<[Slot]>,
    /// A bit for each counter that is part of a result.
    reported: u32,
}

#[derive(Debug, Default)]
struct Slot {
    counters: [AtomicU64; Statistic::COUNT],
    available: AtomicBool,
}

/// The counters of a query for statistics, in Vulkan's order and with its meanings.
#[derive(Clone, Copy, Debug)]
pub enum Statistic {
    InputVertices,
    InputPrimitives,
    VertexInvocations,
    GeometryInvocations,
    GeometryPrimitives,
    ClippingInvocations,
    ClippingPrimitives,
    FragmentInvocations,
    ControlPatches,
    EvaluationInvocations,
    ComputeInvocations,
    TaskInvocations,
    MeshInvocations,
}

impl Statistic {
    const COUNT: usize = Self::MeshInvocations as usize + 1;
}

/// How results are laid out in memory.
#[derive(Clone, Copy, Debug)]
pub struct ResultLayout {
    pub stride: usize,
    /// Numbers have 64 bits, not 32.
    pub wide: bool,
    /// A number after the counters says whether the query has ended.
    pub availability: bool,
    /// The counters of a query that has not ended are written too.
    pub partial: bool,
}

impl QuerySet {
    /// `count` queries of one or two counters each.
    pub fn new(count: u32, counters: usize) -> Arc<Self> {
        Self::statistics(count, (1 << counters) - 1)
    }

    /// `count` queries, whose results have the [`Statistic`] of each bit of `reported`.
    pub fn statistics(count: u32, reported: u32) -> Arc<Self> {
        let reported = reported & ((1 << Statistic::COUNT) - 1);
        Arc::new(Self { slots: (0..count).map(|_| Slot::default()).collect(), reported })
    }

    pub fn query(self: &Arc<Self>, index: u32) -> Query {
        Query { set: self.clone(), index, outer: None }
    }

    pub fn reset(&self, range: Range<u32>) {
        for slot in self.slots(range) {
            slot.available.store(false, Ordering::Relaxed);
            slot.counters.iter().for_each(|counter| counter.store(0, Ordering::Relaxed));
        }
    }

    pub fn is_available(&self, range: Range<u32>) -> bool {
        self.slots(range).iter().all(|slot| slot.available.load(Ordering::Acquire))
    }

    /// Gives `write` each number of the results, as an offset and its bytes.
    pub fn read(&self, range: Range<u32>, layout: ResultLayout, mut write: impl FnMut(usize, &[u8])) {
        for (index, slot) in self.slots(range).iter().enumerate() {
            let mut put = |position: usize, number: u64| match layout.wide {
                true => write(index * layout.stride + position * 8, &number.to_ne_bytes()),
                false => write(index * layout.stride + position * 4, &(number as u32).to_ne_bytes()),
            };
            let available = slot.available.load(Ordering::Acquire);
            if available || layout.partial {
                let reported = (0..).zip(&slot.counters).filter(|(bit, _)| self.reported >> bit & 1 == 1);
                reported
                    .enumerate()
                    .for_each(|(position, (_, counter))| put(position, counter.load(Ordering::Relaxed)));
            }
            if layout.availability {
                put(self.reported.count_ones() as usize, available.into());
            }
        }
    }

    /// The addresses at which some queries are kept.
    pub(crate) fn span(&self, range: Range<u32>) -> Range<usize> {
        let slots = self.slots(range).as_ptr_range();
        slots.start.addr()..slots.end.addr()
    }

    fn slots(&self, range: Range<u32>) -> &[Slot] {
        &self.slots[range.start as usize..range.end as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Query {
    set: Arc<QuerySet>,
    index: u32,
    /// Another that is active at the same time, and counts the same statistics.
    outer: Option<Arc<Query>>,
}

impl Query {
    pub fn within(self, outer: Query) -> Self {
        Self { outer: Some(Arc::new(outer)), ..self }
    }

    pub fn is(&self, other: &Query) -> bool {
        self.span() == other.span()
    }

    /// Itself, and those that it is within.
    pub(crate) fn nest(&self) -> impl Iterator<Item = &Query> {
        iter::successors(Some(self), |query| query.outer.as_deref())
    }

    /// Adds to one of the counters. An occlusion query has only counter 0.
    pub fn add(&self, counter: usize, amount: u64) {
        self.slot().counters[counter].fetch_add(amount, Ordering::Relaxed);
    }

    pub fn count(&self, statistic: Statistic, amount: u64) {
        self.nest().for_each(|query| query.add(statistic as usize, amount));
    }

    /// Sets its one counter, and makes that available.
    pub(crate) fn finish(&self, value: u64) {
        self.slot().counters[0].store(value, Ordering::Relaxed);
        self.slot().available.store(true, Ordering::Release);
    }

    pub(crate) fn span(&self) -> Range<usize> {
        self.set.span(self.index..self.index + 1)
    }

    fn slot(&self) -> &Slot {
        &self.set.slots[self.index as usize]
    }
}

#[derive(Clone, Debug)]
pub enum QueryCommand {
    Reset(Arc<QuerySet>, Range<u32>),
    /// Makes what the query has counted available.
    End(Query),
    Timestamp(Query),
    Resolve {
        set: Arc<QuerySet>,
        range: Range<u32>,
        target: BufferSlice,
        layout: ResultLayout,
    },
}

impl QueryCommand {
    /// Carries the command out. All earlier commands must have finished.
    pub fn run(&self) {
        match self {
            Self::Reset(set, range) => set.reset(range.clone()),
            Self::End(query) => query.slot().available.store(true, Ordering::Release),
            Self::Timestamp(query) => query.finish(timestamp()),
            Self::Resolve { set, range, target, layout } => set.read(range.clone(), *layout, |offset, bytes| {
                (offset..).zip(bytes).for_each(|(offset, byte)| target.write(offset, *byte))
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ended_queries_are_resolved() {
        let set = QuerySet::new(2, 1);
        set.query(0).add(0, 5);
        set.query(1).add(0, 7);
        QueryCommand::End(set.query(1)).run();
        let target = BufferSlice::allocate(16).unwrap();
        let layout = ResultLayout { stride: 8, wide: false, availability: true, partial: false };
        QueryCommand::Resolve { set, range: 0..2, target: target.clone(), layout }.run();
        assert_eq!(target.read(0), Some([0u32, 0, 7, 1]));
    }
}
