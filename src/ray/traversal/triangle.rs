//! Tests one ray against a leaf's triangles, and reports what it hits.
//!
//! The test is Woop, Benthin and Wald's, "Watertight Ray/Triangle Intersection" (2013): a shear takes the ray to an
//! axis, and three edge functions in the plane say whether that pierces the triangle. Their signs are exact here, so a
//! ray hits just one of two triangles that share an edge.

use std::array::from_fn;

use super::stack;
use crate::ir::{Bool, F32, Sharing, U32};
use crate::ray::layout::{Tag, WIDTH};
use crate::ray::state::{Cell, State, flag, kind, set_all};
use crate::ray::structure::{Instance, Item, Triangle, Vector};

/// Its function is the cross product of its ends.
#[derive(Clone, Copy)]
struct Edge<'f> {
    from: [F32<'f>; 2],
    to: [F32<'f>; 2],
}

impl<'f> Edge<'f> {
    /// It has the right sign, or is zero. Fusing would make it differ between the edge's two triangles.
    fn rounded(self) -> F32<'f> {
        self.to[0] * self.from[1] - self.to[1] * self.from[0]
    }

    /// Where the products round alike, their errors decide.
    fn exact(self) -> F32<'f> {
        let error = |a: F32<'f>, b: F32<'f>| a.mul_add(b, -(a * b));
        let rounded = self.rounded();
        rounded.eq(0.0).select(error(self.to[0], self.from[1]) - error(self.to[1], self.from[0]), rounded)
    }

    /// The sign for a ray that has been moved a little, so that it is on no edge.
    fn side(self) -> F32<'f> {
        let first_nonzero = |a: F32<'f>, b: F32<'f>| a.eq(0.0).select(b, a);
        first_nonzero(self.exact(), first_nonzero(self.to[1] - self.from[1], self.from[0] - self.to[0]))
    }
}

/// The least of three, with the sign turned if the greatest is negative. It is positive if they have one sign.
fn agreement(values: Vector<'_>) -> F32<'_> {
    let [u, v, w] = values;
    u.min(v).min(w).max(-u.max(v).max(w))
}

/// Notes which triangles the ray hits within its range, and says whether there are any.
pub fn test<'f>(ray: &State<'f>) -> Bool<'f> {
    let place = ray.place.get().memory(Sharing::Constant);
    let f = place.builder();
    let leaf = ray.next_item();
    let present = (1 << leaf.triangle_count()) - 1;
    let triangles = Triangle { place, leaf, slot: f.lane() };

    let [x, y, z]: [Vector; 3] = from_fn(|at| {
        let origin = ray.shear.origin[at].get();
        triangles.coordinates(ray.shear.axes[at].get()).map(|coordinate| coordinate - origin)
    });
    let factors = ray.shear.factors.map(Cell::get);
    let corners: [_; 3] = from_fn(|at| [z[at].mul_add(factors[0], x[at]), z[at].mul_add(factors[1], y[at])]);
    let edges: [_; 3] = from_fn(|opposite| Edge { from: corners[(opposite + 1) % 3], to: corners[(opposite + 2) % 3] });

    let rounded = edges.map(Edge::rounded);
    let touches_edge = (agreement(rounded).eq(0.0).lane_bits() & present).ne(0);
    let ([u, v, w], inside) = f.choose(
        touches_edge,
        || (edges.map(Edge::exact), agreement(edges.map(Edge::side))),
        || (rounded, agreement(rounded)),
    );
    let determinant = u + v + w;
    let distance = u.mul_add(z[0], v.mul_add(z[1], w * z[2])) * factors[2] / determinant;
    let is_in_range = distance.gt(ray.least_distance.get()) & distance.le(ray.committed().distance.get());
    let hits = (inside.gt(0.0) & is_in_range).lane_bits() & present;

    for (results, values) in ray.tests().into_iter().zip([distance, determinant, v, w]) {
        results.store(f.lane() * 4, values.cast::<u32>());
    }
    ray.leaf.set(leaf.0);
    ray.pending.set(hits);
    hits.ne(0)
}

/// Commits the pending triangles that are opaque. At one that is not, the ray pauses, and `on_pause` runs.
pub fn report<'f>(ray: &State<'f>, on_pause: impl FnOnce()) {
    let place = ray.place.get().memory(Sharing::Constant);
    let f = place.builder();
    let leaf = Item(ray.leaf.get());
    let pending = f.var(ray.pending.get());
    f.block(|end| {
        f.repeat(|done| {
            let slots = pending.get();
            f.exit_if(slots.eq(0), done);
            pending.set(slots & (slots - 1));
            let slot = slots.trailing_zeros() % WIDTH as u32;
            let [distance, determinant, v, w] = ray.tests().map(|results| results.load::<f32>(slot * 4));
            let name = Triangle { place, leaf, slot }.name();
            let case = (name[0] & 1) * 2 + determinant.gt(0.0).select(1u32, 0);
            let rule = |rule: Cell<'f, u32>| rule.get() >> case & 1;
            let is_opaque = rule(ray.rules.opaque).ne(0);
            let limit = ray.committed().distance.get();
            let is_nearer = f.choose(distance.eq(limit), || is_opaque & wins_tie(ray, name), || distance.lt(limit));

            f.when(is_nearer & rule(ray.rules.kept).ne(0), || {
                let hit = ray.hits.second_if(is_opaque);
                hit.kind.set(kind::TRIANGLE);
                hit.distance.set(distance);
                set_all([hit.instance, hit.leaf, hit.slot], [ray.instance.get(), leaf.0, slot]);
                set_all(hit.name, name);
                set_all(hit.barycentrics, [v, w].map(|edge| edge / determinant));
                hit.quality.set(rule(ray.rules.front));
                f.when(!is_opaque, || {
                    ray.pending.set(pending.get());
                    ray.item.set(Tag::Paused as u32);
                    on_pause();
                    f.exit(end);
                });
                f.when(ray.has(flag::END_ON_FIRST_HIT), || {
                    stack::clear(ray);
                    f.exit(end);
                });
            });
        });
        stack::drop_hidden(ray);
    });
}

/// Of two triangles at one distance, the one with the lower instance, geometry and primitive wins, however the tree was built.
fn wins_tie<'f>(ray: &State<'f>, name: [U32<'f>; 2]) -> Bool<'f> {
    let committed = ray.committed();
    let number = |instance: Cell<'f, u32>| Instance(ray.world().structure().place_of(Item(instance.get()))).number();
    let new = [number(ray.instance), name[0], name[1]];
    let old = [number(committed.instance), committed.name[0].get(), committed.name[1].get()];
    let is_lower = (0..2).rfold(new[2].lt(old[2]), |later, at| new[at].eq(old[at]).select(later, new[at].lt(old[at])));
    is_lower & committed.kind.get().eq(kind::TRIANGLE)
}
