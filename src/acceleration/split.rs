//! Sorts primitives into a node's children, by the surface area heuristic on bins along each axis.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use wide::{f32x4, i32x4};

use super::bounds::Bounds;
use crate::ray::layout::{Name, WIDTH};

const MOST_BINS: usize = 16;
/// A plane through more primitives than this is chosen from a sample of them.
const MOST_SAMPLES: usize = 4096;
/// Boxes are cut off here, so that their areas and centres are finite.
const FARTHEST: f32 = 1e15;

/// A primitive's bounds, with its name in the two spare lanes.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Reference([i32x4; 2]);

impl Reference {
    const XYZ: i32x4 = i32x4::from_array([-1, -1, -1, 0]);

    #[inline]
    pub fn new(name: Name, bounds: Bounds) -> Self {
        let corner = |corner: f32x4, word: u32| {
            let near = corner.fast_max(f32x4::splat(-FARTHEST)).fast_min(f32x4::splat(FARTHEST));
            (bytemuck::cast::<_, i32x4>(near) & Self::XYZ) | i32x4::from_array([0, 0, 0, word as i32])
        };
        Self([corner(bounds.lower, name.geometry), corner(bounds.upper, name.primitive)])
    }

    pub fn name(&self) -> Name {
        let [geometry, primitive] = self.0.map(|corner| corner.to_array()[3] as u32);
        Name { geometry, primitive }
    }

    #[inline]
    fn bounds(&self) -> Bounds {
        Bounds { lower: bytemuck::cast(self.0[0] & Self::XYZ), upper: bytemuck::cast(self.0[1] & Self::XYZ) }
    }

    /// Twice its centre.
    #[inline]
    fn centre(&self) -> f32x4 {
        let bounds = self.bounds();
        bounds.lower + bounds.upper
    }

    #[inline]
    fn centre_along(&self, axis: usize) -> f32 {
        let words: &[f32; 8] = bytemuck::cast_ref(self);
        words[axis] + words[4 + axis]
    }
}

/// A node's children, as ranges of its references.
#[derive(Default)]
pub struct Branch {
    pub children: SmallVec<[Range<u32>; WIDTH]>,
    /// As in a [`Node`](crate::ray::layout::Node).
    pub orders: [u32; 8],
}

/// Splits until there are eight children or all are leaves. With `evenly`, each is about an eighth.
pub fn branch(references: &mut [Reference], leaf_size: usize, evenly: bool) -> Branch {
    let mut branch = Branch { children: smallvec![0..references.len() as u32], orders: [0x7654_3210; 8] };
    let mut areas = [0.0f32; WIDTH];
    for new in 1..WIDTH {
        let weight = |&at: &usize| if evenly { branch.children[at].len() as f32 } else { areas[at] };
        let large = (0..new).filter(|&at| branch.children[at].len() > leaf_size);
        let Some(old) = large.max_by(|a, b| weight(a).total_cmp(&weight(b))) else { break };
        let Range { start, end } = branch.children[old];
        let part = &mut references[start as usize..end as usize];
        let split = if evenly { None } else { by_area(part, leaf_size) };
        let split = split.unwrap_or(Split { axis: 0, lower_count: part.len() / 2, areas: [areas[old] / 2.0; 2] });

        let middle = start + split.lower_count as u32;
        branch.children[old].end = middle;
        branch.children.push(middle..end);
        [areas[old], areas[new]] = split.areas;
        for (octant, order) in branch.orders.iter_mut().enumerate() {
            *order = with_child(*order, new as u32, old as u32, octant >> split.axis & 1 == 1);
        }
    }
    branch
}

/// Moves `new`, which is in its own place, to just before `old` or just after it. A place is four bits of `order`.
fn with_child(order: u32, new: u32, old: u32, is_after: bool) -> u32 {
    let place = (0..new).find(|place| order >> (4 * place) & 15 == old).unwrap_or(0) + u32::from(is_after);
    let below = |place: u32| ((1u64 << (4 * place)) - 1) as u32;
    let moved = order & below(new) & !below(place);
    let kept = order & (below(place) | !below(new + 1));
    kept | moved << 4 | new << (4 * place)
}

struct Split {
    axis: usize,
    lower_count: usize,
    areas: [f32; 2],
}

#[derive(Clone, Copy)]
struct Bin {
    bounds: Bounds,
    count: u32,
}

impl Bin {
    const EMPTY: Self = Self { bounds: Bounds::EMPTY, count: 0 };

    #[inline]
    fn join(self, other: Self) -> Self {
        Self { bounds: self.bounds.union(other.bounds), count: self.count + other.count }
    }
}

/// Nothing if the centres cannot be told apart.
fn by_area(references: &mut [Reference], leaf_size: usize) -> Option<Split> {
    // An odd step does not fall in with the rows of a grid.
    let samples = references.iter().step_by((references.len() / MOST_SAMPLES) | 1);
    let centres = samples.clone().fold(Bounds::EMPTY, |all, one| all.union(Bounds::point(one.centre())));
    let bin_count = (4 + references.len() / 12).min(MOST_BINS);
    let scale = f32x4::splat(bin_count as f32 - 0.01) / (centres.upper - centres.lower).fast_max(f32x4::splat(1e-30));

    let mut bins = [[Bin::EMPTY; MOST_BINS]; 3];
    for reference in samples {
        let places = ((reference.centre() - centres.lower) * scale).fast_trunc_int().to_array();
        for (bins, place) in bins.iter_mut().zip(places) {
            let bin = &mut bins[place as usize % MOST_BINS];
            *bin = bin.join(Bin { bounds: reference.bounds(), count: 1 });
        }
    }

    let planes = (0..3).filter_map(|axis| Some((axis, cheapest_plane(&bins[axis][..bin_count], leaf_size)?)));
    let (axis, plane) = planes.min_by(|a, b| a.1.cost.total_cmp(&b.1.cost))?;
    let [start, scale] = [centres.lower, scale].map(|vector| vector.to_array()[axis]);
    let is_lower = |reference: &Reference| (reference.centre_along(axis) - start) * scale < plane.bins_below as f32;
    Some(Split { axis, lower_count: partition(references, is_lower), areas: plane.areas })
}

struct Plane {
    bins_below: usize,
    cost: f32,
    areas: [f32; 2],
}

/// It has something on each side.
#[inline]
fn cheapest_plane(bins: &[Bin], leaf_size: usize) -> Option<Plane> {
    // A leaf costs the same however full it is.
    let cost = |side: Bin| side.bounds.area() * ((side.count + leaf_size as u32 - 1) >> leaf_size.ilog2()) as f32;
    let mut above = [Bin::EMPTY; MOST_BINS + 1];
    for at in (1..bins.len()).rev() {
        above[at] = above[at + 1].join(bins[at]);
    }
    let mut below = Bin::EMPTY;
    let mut best = (f32::INFINITY, 0, below);
    for at in 1..bins.len() {
        below = below.join(bins[at - 1]);
        // An empty side makes it NaN.
        let cost = cost(below) + cost(above[at]);
        if cost < best.0 {
            best = (cost, at, below);
        }
    }
    let (cost, bins_below, below) = best;
    (bins_below > 0).then(|| Plane {
        bins_below,
        cost,
        areas: [below, above[bins_below]].map(|side| side.bounds.area()),
    })
}

/// Lomuto's, which has no branch to mispredict.
fn partition(references: &mut [Reference], is_lower: impl Fn(&Reference) -> bool) -> usize {
    let mut lower_count = 0;
    for at in 0..references.len() {
        let moves = is_lower(&references[at]);
        references.swap(at, lower_count);
        lower_count += usize::from(moves);
    }
    lower_count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_octant_visits_a_row_of_boxes_from_its_own_end() {
        let reference = |x: u32| {
            let bounds = Bounds::between([[x as f32, 0.0, 0.0], [x as f32 + 1.0, 1.0, 1.0]]).unwrap();
            Reference::new(Name { geometry: 0, primitive: x }, bounds)
        };
        let mut references = [5, 2, 7, 0, 3, 6, 1, 4].map(reference);
        let Branch { children, orders } = branch(&mut references, 1, false);
        let visited = |order: u32| {
            let child = |place: u32| &children[(order >> (4 * place) & 15) as usize];
            Vec::from_iter((0..8).rev().map(|place| references[child(place).start as usize].name().primitive))
        };
        assert_eq!(visited(orders[0]), [0, 1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(visited(orders[1]), [7, 6, 5, 4, 3, 2, 1, 0]);
    }
}
