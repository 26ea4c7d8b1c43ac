//! Copies the primitives into a tree's leaves, and fits its boxes around them from the bottom up.
//!
//! For an update the tree comes from the program's memory, so nothing in it is trusted.

use std::array::from_fn;
use std::mem::offset_of;

use wide::f32x4;

use super::bounds::Bounds;
use super::geometry::{instance_bounds, triangle_bounds};
use super::{Geometry, Leaves, Primitives, StructureBuild, in_batches};
use crate::Error;
use crate::ray::layout::{Header, InstanceLeaf, Item, Name, Node, Transform, WIDTH, triangle_row};
use crate::runtime::Runtime;

const NODES_IN_BATCH: usize = 64;

type NodeBounds = [[[f32; WIDTH]; 2]; 3];

pub fn fit(runtime: &Runtime, build: &StructureBuild) -> Result<(), Error> {
    let Some(header) = build.target.read::<Header>(0) else { return Ok(()) };
    let fitter = Fitter { runtime, build };
    let ends = header.level_ends.map(|end| build.target.size().min(end as usize));
    for (level, end) in ends.into_iter().enumerate().rev() {
        let start = level.checked_sub(1).map_or(size_of::<Header>(), |above| ends[above]);
        let count = end.saturating_sub(start) / size_of::<Node>();
        in_batches(runtime, count, NODES_IN_BATCH, |at| fitter.node(start + at * size_of::<Node>()))?;
    }
    build.target.write(offset_of!(Header, bounds), fitter.item(header.root).corners());
    Ok(())
}

struct Fitter<'a> {
    runtime: &'a Runtime,
    build: &'a StructureBuild,
}

impl Fitter<'_> {
    fn node(&self, offset: usize) {
        let target = &self.build.target;
        let children: [Item; WIDTH] = target.read(offset + offset_of!(Node, children)).unwrap_or_default();
        let corners = children.map(|child| self.item(child).corners());
        let bounds: NodeBounds = from_fn(|axis| from_fn(|side| corners.map(|corners| corners[side][axis])));
        target.write(offset + offset_of!(Node, bounds), bounds);
    }

    /// Fills it in if it is a leaf, and gives its bounds.
    fn item(&self, item: Item) -> Bounds {
        let StructureBuild { leaves, ref target, .. } = *self.build;
        if item.is_node() {
            let bounds: NodeBounds = target.read(item.offset() + offset_of!(Node, bounds)).unwrap_or_default();
            let lower = bounds.map(|[lower, _]| lower.into_iter().fold(f32::INFINITY, f32::min));
            let upper = bounds.map(|[_, upper]| upper.into_iter().fold(f32::NEG_INFINITY, f32::max));
            return Bounds::between([lower, upper]).unwrap_or(Bounds::EMPTY);
        }
        let count = item.count_of(leaves.tag());
        let primitive = |slot| match leaves {
            Leaves::Triangles => self.triangle(item, count, slot),
            Leaves::Boxes => self.box_bounds(item),
            Leaves::Instances => self.instance(item),
        };
        (0..count).filter_map(primitive).fold(Bounds::EMPTY, Bounds::union)
    }

    #[inline]
    fn source(&self, leaf: Item, count: usize, slot: usize) -> Option<(&Geometry, Name)> {
        let StructureBuild { leaves, target, geometries, .. } = self.build;
        let [geometry, primitive] = leaves.name_offsets(count, slot).map(|offset| target.read(leaf.offset() + offset));
        let name = Name { geometry: geometry?, primitive: primitive? };
        Some((geometries.get(name.geometry_index())?, name))
    }

    #[inline]
    fn triangle(&self, leaf: Item, count: usize, slot: usize) -> Option<Bounds> {
        let (Geometry { primitives: Primitives::Triangles(triangles), .. }, name) = self.source(leaf, count, slot)?
        else {
            return None;
        };
        let vertices = triangles.get(name.primitive as usize);
        for (corner, vertex) in vertices.unwrap_or([f32x4::ZERO; 3]).into_iter().enumerate() {
            for axis in 0..3 {
                let row = axis * triangle_row::PER_AXIS as usize + corner;
                self.build.target.write(leaf.offset() + 4 * (row * count + slot), vertex.to_array()[axis]);
            }
        }
        vertices.map(triangle_bounds)
    }

    fn box_bounds(&self, leaf: Item) -> Option<Bounds> {
        let (geometry, name) = self.source(leaf, 1, 0)?;
        geometry.primitives.bounds(self.runtime, name.primitive as usize)
    }

    fn instance(&self, leaf: Item) -> Option<Bounds> {
        let (geometry, name) = self.source(leaf, 1, 0)?;
        let given = geometry.primitives.instance(self.runtime, name.primitive as usize).unwrap_or_default();
        let to_object = inverse(&given.to_world);
        let bounds = to_object.and(instance_bounds(self.runtime, &given));
        // Empty bounds are not enough to hide it, since a lone instance is the root, which every ray enters.
        let given = if bounds.is_some() { given } else { given.masked_out() };
        let filled = InstanceLeaf { name, to_object: to_object.unwrap_or_default(), given, ..Default::default() };
        self.build.target.write(leaf.offset(), filled);
        bounds
    }
}

/// Nothing if it has none that is finite.
fn inverse(transform: &Transform) -> Option<Transform> {
    let m = transform.map(|row| row.map(f64::from));
    let at = |row: usize, column: usize| m[row % 3][column % 3];
    let cofactor = |r: usize, c: usize| at(r + 1, c + 1) * at(r + 2, c + 2) - at(r + 1, c + 2) * at(r + 2, c + 1);
    let determinant: f64 = (0..3).map(|column| m[0][column] * cofactor(0, column)).sum();
    let inverse: Transform = from_fn(|row| {
        let [x, y, z] = from_fn(|column| cofactor(column, row) / determinant);
        [x, y, z, -(x * m[0][3] + y * m[1][3] + z * m[2][3])].map(|number| number as f32)
    });
    inverse.as_flattened().iter().all(|number| number.is_finite()).then_some(inverse)
}
