//! Tests one ray against a node's eight boxes.

use std::mem::offset_of;

use super::stack::{self, STRETCH};
use crate::ir::Sharing;
use crate::ray::layout::{Node, Tag, WIDTH};
use crate::ray::state::State;
use crate::ray::structure::Item;

/// From an axis's lower bounds to its upper ones.
pub const PLANES_BYTES: u32 = 4 * WIDTH as u32;

/// Pushes the children that the ray meets, and gives its next item.
pub fn visit<'f>(ray: &State<'f>) -> Item<'f> {
    let node = ray.place.get().memory(Sharing::Constant);
    let offsets = node.builder().lane() * 4;
    let frame = ray.frames.second_if(ray.next_item().is(Tag::TopNode));

    let mut near = ray.least_distance.get();
    let mut far = ray.committed().distance.get();
    for axis in 0..3 {
        let inverse = frame.inverse[axis].get();
        let near_planes = frame.near_planes[axis].get();
        let planes = |at| node.at(at).load::<f32>(offsets);
        near = planes(near_planes).mul_add(inverse, frame.near_term[axis].get()).max(near);
        far = planes(near_planes ^ PLANES_BYTES).mul_add(inverse, frame.far_term[axis].get()).min(far);
    }

    // The lanes go into the order of the ray's octant, and those that it meets are packed together.
    let order = stack::nibbles(node.load(frame.order.get()));
    let margin = far.mul_add(STRETCH, -near).word().shuffle(WIDTH as u32, order);
    let met = margin.typed::<f32>().ge(0.0).lane_bits();
    let sources = order.word().shuffle(WIDTH as u32, stack::compacted(met)).typed();
    let height = ray.height.get();
    stack::write(ray, height, node.at(offset_of!(Node, children) as u32).load(offsets), near, sources);
    stack::prefetch(ray, stack::pop_from(ray, height + met.count_ones()))
}
