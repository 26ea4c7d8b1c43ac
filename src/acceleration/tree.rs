//! Decides a structure's tree, a level at a time, and writes all of it but the coordinates.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::bounds::Bounds;
use super::split::{self, Branch, Reference};
use super::{Leaves, StructureBuild, for_each_mut, in_batches};
use crate::ray::layout::{Header, Item, LEVELS, Name, Node, SLACK_BYTES, Tag, WIDTH};
use crate::resource::BufferSlice;
use crate::runtime::Runtime;
use crate::{Error, limits};

/// About how many primitives a thread takes at once.
const BATCH: usize = 4096;

/// A node, with its first reference.
#[derive(Default)]
struct Planned {
    start: usize,
    branch: Branch,
    children: [Item; WIDTH],
}

pub fn lay_out(runtime: &Runtime, build: &StructureBuild) -> Result<(), Error> {
    let StructureBuild { leaves, ref target, .. } = *build;
    let given: u64 = build.geometries.iter().map(|geometry| u64::from(geometry.count)).sum();
    let room = target.size().min(limits::BUFFER_BINDING_BYTES as usize);
    if leaves.most_bytes(given) > room as u64 {
        return Err(Error::Unsupported(format!("{given} primitives do not fit a structure of {room} bytes")));
    }
    let mut references = active_primitives(runtime, build, given as usize)?;
    let count = references.len();
    let mut header = Header { leaves: leaves.tag() as u32, primitives: count as u32, ..Header::default() };

    // A box is tested only as a node's child.
    let needs_nodes = count > if leaves == Leaves::Boxes { 0 } else { leaves.size() };
    let mut nodes = Vec::new();
    let mut level = Vec::from_iter(needs_nodes.then_some(0..count));
    for (depth, level_end) in header.level_ends.iter_mut().enumerate() {
        let first = nodes.len();
        nodes.try_reserve_exact(level.len()).map_err(|_| out_of_memory::<Planned>(first + level.len()))?;
        nodes.resize_with(first + level.len(), Planned::default);
        split_level(runtime, &level, &mut nodes[first..], &mut references, leaves, LEVELS - depth)?;
        level = nodes[first..].iter().flat_map(Planned::ranges).filter(|child| child.len() > leaves.size()).collect();
        *level_end = node_offset(nodes.len());
    }

    let mut places = Places { leaves, next_node: 0, next_leaf: node_offset(nodes.len()) };
    if needs_nodes {
        header.root = places.node();
    } else if count > 0 {
        header.root = places.leaf(count);
        write_names(target, leaves, header.root, &references);
    }
    for Planned { branch, children, .. } in &mut nodes {
        for (child, range) in children.iter_mut().zip(&branch.children) {
            *child = if range.len() > leaves.size() { places.node() } else { places.leaf(range.len()) };
        }
    }
    header.bytes = places.next_leaf + SLACK_BYTES;
    target.write(0, header);

    in_batches(runtime, nodes.len(), BATCH / 32, |at| {
        let node @ Planned { branch, children, .. } = &nodes[at];
        target.write(node_offset(at) as usize, Node { children: *children, orders: branch.orders, ..Node::default() });
        for (&child, range) in children.iter().zip(node.ranges()).filter(|(child, _)| !child.is_node()) {
            write_names(target, leaves, child, &references[range]);
        }
    })
}

fn out_of_memory<T>(count: usize) -> Error {
    Error::OutOfMemory { bytes: count * size_of::<T>() }
}

fn active_primitives(runtime: &Runtime, build: &StructureBuild, given: usize) -> Result<Vec<Reference>, Error> {
    const INACTIVE: u32 = u32::MAX;
    let mut references = bytemuck::try_zeroed_vec(given).map_err(|()| out_of_memory::<Reference>(given))?;
    let mut rest = &mut references[..];
    let batches = build.geometries.iter().zip(0..).flat_map(|(geometry, index)| {
        let own = rest.split_off_mut(..geometry.count as usize).expect("each primitive has a reference");
        own.chunks_mut(BATCH).zip((0..).step_by(BATCH)).map(move |(batch, first)| (geometry, index, first, batch))
    });
    let has_inactive = AtomicBool::new(false);
    for_each_mut(runtime, batches, |(geometry, index, first, batch)| {
        for (reference, primitive) in batch.iter_mut().zip(*first..) {
            let name = Name::new(*index, geometry.is_opaque, primitive);
            *reference = match geometry.primitives.bounds(runtime, primitive as usize) {
                Some(bounds) => Reference::new(name, bounds),
                None => {
                    has_inactive.store(true, Relaxed);
                    Reference::new(Name { primitive: INACTIVE, ..name }, Bounds::EMPTY)
                }
            };
        }
    })?;
    if has_inactive.into_inner() {
        references.retain(|reference| reference.name().primitive != INACTIVE);
    }
    Ok(references)
}

/// Makes a node of each range. They and their descendants may take `levels` levels.
fn split_level(
    runtime: &Runtime,
    ranges: &[Range<usize>],
    nodes: &mut [Planned],
    references: &mut [Reference],
    leaves: Leaves,
    levels: usize,
) -> Result<(), Error> {
    let mut work = Vec::from_iter(ranges.iter().cloned().zip(nodes));
    work.sort_unstable_by_key(|(range, _)| range.start);
    // Each batch has the references from its first node's to its last one's.
    let (mut rest, mut taken) = (references, 0);
    let batches = work.chunk_by_mut(|a, b| a.0.start / BATCH == b.0.start / BATCH).map(|batch| {
        let first = std::mem::replace(&mut taken, batch[batch.len() - 1].0.end);
        (first, rest.split_off_mut(..taken - first).expect("the ranges are apart"), batch)
    });
    for_each_mut(runtime, batches, |(first, references, batch)| {
        for (range, node) in batch.iter_mut() {
            // A lopsided split could leave a child too large for the levels below.
            let must_divide = range.len() as u64 > leaves.size() as u64 * (WIDTH as u64).pow(levels as u32 - 1);
            let own = &mut references[range.start - *first..range.end - *first];
            node.start = range.start;
            node.branch = split::branch(own, leaves.size(), must_divide);
        }
    })
}

impl Planned {
    /// The references of each child.
    fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.branch.children.iter().map(|child| self.start + child.start as usize..self.start + child.end as usize)
    }
}

/// Hands out the room for nodes and leaves.
struct Places {
    leaves: Leaves,
    next_node: usize,
    next_leaf: u32,
}

impl Places {
    fn node(&mut self) -> Item {
        let tag = if self.leaves == Leaves::Instances { Tag::TopNode } else { Tag::BottomNode };
        let node = Item::new(tag, node_offset(self.next_node));
        self.next_node += 1;
        node
    }

    fn leaf(&mut self, count: usize) -> Item {
        let leaf = Item::leaf(self.leaves.tag(), self.next_leaf, count);
        self.next_leaf += self.leaves.bytes(count);
        leaf
    }
}

fn node_offset(index: usize) -> u32 {
    (size_of::<Header>() + index * size_of::<Node>()) as u32
}

fn write_names(target: &BufferSlice, leaves: Leaves, leaf: Item, references: &[Reference]) {
    for (slot, name) in references.iter().map(Reference::name).enumerate() {
        let [geometry, primitive] = leaves.name_offsets(references.len(), slot);
        target.write(leaf.offset() + geometry, name.geometry);
        target.write(leaf.offset() + primitive, name.primitive);
    }
}
