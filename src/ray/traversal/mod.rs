//! Takes a block of rays to their next candidates or their ends.
//!
//! One ray's step tests eight boxes or triangles in a vector, and seldom branches on the result. The rays take
//! turns, so the CPU overlaps their steps, and what each needs next is fetched meanwhile. That is as quick for
//! scattered rays as for coherent ones, and no ray's result depends on the others.

mod enter;
mod node;
mod stack;
mod triangle;

use std::sync::{Arc, LazyLock};

use super::layout::{Tag, WIDTH};
use super::state::{Head, State};
use super::structure::Item;
use crate::ir::{Bool, Builder, Memory, Routine, Sharing, U32, Var};

/// Its argument is the block.
pub fn routine() -> &'static Arc<Routine> {
    static ROUTINE: LazyLock<Arc<Routine>> =
        LazyLock::new(|| Builder::build("traverse", WIDTH as u32, |f| Traversal::new(f).run()).optimize().into());
    &ROUTINE
}

/// A bit for each ray.
#[derive(Clone, Copy)]
struct RaySet<'f>(Var<'f, U32<'f>>);

impl<'f> RaySet<'f> {
    fn new(f: &'f Builder) -> Self {
        Self(f.var(f.constant(0)))
    }

    fn add(self, rays: U32<'f>) {
        self.0.set(self.0.get() | rays);
    }

    fn take(self) -> U32<'f> {
        let rays = self.0.get();
        self.0.set(rays.builder().constant(0));
        rays
    }

    fn len(self) -> U32<'f> {
        self.0.get().count_ones()
    }
}

struct Traversal<'f> {
    f: &'f Builder,
    block: Memory<'f>,
    at_nodes: RaySet<'f>,
    at_triangles: RaySet<'f>,
    /// Those that have triangles to report, or have stopped at a candidate.
    at_hits: RaySet<'f>,
    /// The rays that are in no other set are at instances or boxes, or have ended.
    unfinished: Var<'f, U32<'f>>,
}

impl<'f> Traversal<'f> {
    fn new(f: &'f Builder) -> Self {
        Self {
            f,
            block: f.args().address().memory(Sharing::Owned),
            at_nodes: RaySet::new(f),
            at_triangles: RaySet::new(f),
            at_hits: RaySet::new(f),
            unfinished: f.var(f.constant(0)),
        }
    }

    fn run(&self) {
        let f = self.f;
        self.begin();
        // Each kind of step waits until it has as many rays as the others, since each change of kind is mispredicted.
        f.repeat_watched(|done| {
            f.when(self.at_hits.len().gt(0) | self.at_triangles.len().gt(self.at_nodes.len()), || {
                self.visit_triangles()
            });
            self.one_by_one(self.at_nodes.take(), |ray, bit| self.sort(node::visit(ray), bit));
            let busy = self.at_nodes.0.get() | self.at_triangles.0.get();
            let others = self.unfinished.get() & !busy;
            f.when(busy.eq(0) | others.count_ones().gt(3 * busy.count_ones()), || {
                self.visit_others(others);
                f.exit_if(self.unfinished.get().eq(0), done);
            });
        });
    }

    fn begin(&self) {
        let f = self.f;
        let head = Head(self.block);
        f.count(0, head.rays(), WIDTH as u32, |first| {
            let rays = self.eight_from(first);
            let proceeds = rays.proceeds.get().ne(0) & (first + f.lane()).lt(head.rays());
            let item = rays.next_item();
            f.when(proceeds & item.is(Tag::Start), || enter::world(&rays, head.table()));
            self.at_hits.add((proceeds & item.is(Tag::Paused)).lane_bits() << first);
            self.unfinished.set(self.unfinished.get() | proceeds.lane_bits() << first);
            self.sort_eight(&rays, proceeds, first);
        });
    }

    fn visit_triangles(&self) {
        let tested = self.at_triangles.take();
        self.one_by_one(tested, |ray, bit| self.at_hits.add(triangle::test(ray).select(bit, 0)));
        let with_hits = self.at_hits.take();
        let stopped = RaySet::new(self.f);
        self.one_by_one(with_hits, |ray, bit| triangle::report(ray, || stopped.add(bit)));
        let stopped = stopped.take();
        self.unfinished.set(self.unfinished.get() & !stopped);
        self.one_by_one((tested | with_hits) & !stopped, |ray, bit| self.sort(stack::pop_and_prefetch(ray), bit));
    }

    /// These steps have nothing to do eight times for one ray, so a vector takes eight rays.
    fn visit_others(&self, others: U32<'f>) {
        let f = self.f;
        let head = Head(self.block);
        f.count(0, head.rays(), WIDTH as u32, |first| {
            let rays = self.eight_from(first);
            let is_mine = (others >> first & f.per_lane(|lane| 1 << lane)).ne(0);
            let goes_on = f.var(is_mine & !rays.next_item().is(Tag::Nothing));
            f.when(goes_on.get(), || goes_on.set(enter::instance_or_box(&rays, head.table())));
            let goes_on = goes_on.get() & !rays.next_item().is(Tag::Nothing);
            self.unfinished.set(self.unfinished.get() & !((is_mine & !goes_on).lane_bits() << first));
            self.sort_eight(&rays, goes_on, first);
        });
    }

    /// `step` is given each ray, in all lanes, and its bit.
    fn one_by_one(&self, rays: U32<'f>, step: impl FnOnce(&State<'f>, U32<'f>)) {
        let left = self.f.var(rays);
        self.f.repeat(|done| {
            let rays = left.get();
            self.f.exit_if(rays.eq(0), done);
            left.set(rays & (rays - 1));
            step(&State::new(self.block, rays.trailing_zeros() * 4), rays & (0 - rays));
        });
    }

    fn eight_from(&self, first: U32<'f>) -> State<'f> {
        State::new(self.block, first * 4 + self.f.lane() * 4)
    }

    fn sort(&self, next: Item<'f>, bit: U32<'f>) {
        self.at_nodes.add(next.is_node().select(bit, 0));
        self.at_triangles.add(next.is(Tag::Triangles).select(bit, 0));
    }

    fn sort_eight(&self, rays: &State<'f>, lanes: Bool<'f>, first: U32<'f>) {
        let next = rays.next_item();
        self.at_nodes.add((lanes & next.is_node()).lane_bits() << first);
        self.at_triangles.add((lanes & next.is(Tag::Triangles)).lane_bits() << first);
    }
}
