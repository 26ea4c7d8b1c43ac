//! Takes eight rays into the world, an instance or a box.

use std::array::from_fn;
use std::mem::offset_of;

use super::node::PLANES_BYTES;
use super::stack::{self, STRETCH};
use crate::address::AddressTable;
use crate::ir::{Bool, Memory, Sharing, U32};
use crate::ray::layout::{Node, Tag, instance_flag};
use crate::ray::state::{Cell, Frame, Shear, State, flag, kind, set_all};
use crate::ray::structure::{Instance, Item, Structure, Vector};

/// A smaller component of a direction counts as this much in tests of boxes, so that its inverse is finite.
const LEAST_COMPONENT: f32 = 1e-24;
/// Past this coordinate of the origin, the least component grows with it, so that their quotient is finite too.
const FAR_ORIGIN: f32 = LEAST_COMPONENT / f32::MIN_POSITIVE;
/// Boxes grow by this much, and by the rounding of the ray's origin, so that a ray along a face is inside.
const LEAST_MARGIN: f32 = 1e-12;

pub fn world<'f>(rays: &State<'f>, table: AddressTable<'f>) {
    let structure = Structure::at(table, rays.address.map(Cell::get));
    let origin = rays.origin.map(Cell::get);
    let direction = rays.direction.map(Cell::get);
    set_frame(rays.world(), structure, origin, direction);
    // A broken structure can lead to triangles outside any instance.
    let object = rays.object();
    object.start.set(structure.start.address());
    let offsets = [object.last, object.order, rays.pending].into_iter().chain(object.near_planes);
    offsets.chain(rays.shear.axes).for_each(|cell| cell.set(0));
    stack::clear(rays);

    let has_length = rays.least_distance.get().le(rays.committed().distance.get());
    let (root, _) = structure.root();
    let root = Item((is_finite(origin, direction) & has_length).select(root.0, Tag::Nothing as u32));
    rays.stack()[1].store(4, rays.least_distance.get());
    rays.item.set(root.0);
    rays.place.set(structure.place_of(root).address());
}

/// Another ray would meet every box, even a node's empty ones, and those end it.
fn is_finite<'f>(origin: Vector<'f>, direction: Vector<'f>) -> Bool<'f> {
    let [x, y, z] = from_fn(|axis| origin[axis].abs().le(f32::MAX) & direction[axis].abs().le(f32::MAX));
    x & y & z
}

/// Says which rays go on, rather than pause at a candidate.
pub fn instance_or_box<'f>(rays: &State<'f>, table: AddressTable<'f>) -> Bool<'f> {
    let f = table.bytes.builder();
    let item = rays.next_item();
    // Lanes that are not active may hold any address, and they load too.
    let place = f.active().select(rays.place.get(), rays.tests()[0].address()).memory(Sharing::Shared);
    let is_hidden = stack::popped_distance(rays).gt(rays.committed().distance.get() * STRETCH);
    let goes_on = f.var(f.constant(true));
    f.block(|end| {
        f.when(item.is(Tag::Instance) & !is_hidden, || {
            let instance = Instance(place.address().memory(Sharing::Constant));
            let structure = Structure::at(table, instance.address());
            let (root, has_boxes) = structure.root();
            let is_skipped = has_boxes.select(rays.has(flag::SKIP_BOXES), rays.has(flag::SKIP_TRIANGLES));
            let is_visible = (instance.mask() & rays.mask.get()).ne(0) & !is_skipped & !root.is(Tag::Nothing);
            let to_object = instance.to_object();
            let origin = to_object.point(rays.origin.map(Cell::get));
            let direction = to_object.direction(rays.direction.map(Cell::get));
            f.when(is_visible & is_finite(origin, direction), || {
                rays.instance.set(item.0);
                set_frame(rays.object(), structure, origin, direction);
                let is_positive_front = set_shear(rays.shear, origin, direction);
                set_rules(rays, instance, is_positive_front, has_boxes);
                rays.item.set(root.0);
                rays.place.set(structure.place_of(root).address());
                f.exit(end);
            });
        });
        f.when(item.is(Tag::Box) & !is_hidden, || {
            f.when(offer_box(rays, place), || {
                goes_on.set(f.constant(false));
                f.exit(end);
            });
        });
        let next = stack::pop_from(rays, rays.height.get());
        let places = [rays.world(), rays.object()].map(|frame| frame.structure().place_of(next).address());
        rays.place.set(stack::is_in_world(next).select(places[0], places[1]));
    });
    goes_on.get()
}

/// Makes the box the candidate, unless it is culled.
fn offer_box<'f>(rays: &State<'f>, place: Memory<'f>) -> Bool<'f> {
    let name = place.load_words(0, 2);
    let rule = |rule: Cell<'f, u32>| rule.get() >> ((name[0] & 1) * 2) & 1;
    let is_kept = rule(rays.rules.kept).ne(0);
    place.builder().when(is_kept, || {
        let hit = rays.candidate();
        hit.kind.set(kind::BOX);
        hit.instance.set(rays.instance.get());
        hit.quality.set(rule(rays.rules.opaque));
        set_all(hit.name, [name[0], name[1]]);
        rays.pending.set(0);
        rays.item.set(Tag::Paused as u32);
    });
    is_kept
}

/// Says whether a triangle with a positive determinant faces the ray.
fn set_shear<'f>(shear: Shear<'f>, origin: Vector<'f>, direction: Vector<'f>) -> Bool<'f> {
    // The axes are turned, never mirrored, so that a determinant's sign tells the facing.
    let [x, y, z] = direction.map(|component| component.abs());
    let is_x_longest = x.gt(y.max(z));
    let is_y_longest = !is_x_longest & y.gt(z);
    let turned = |all: Vector<'f>| -> Vector<'f> {
        from_fn(|at| is_x_longest.select(all[(at + 1) % 3], is_y_longest.select(all[(at + 2) % 3], all[at])))
    };
    let axis = |at: u32| is_x_longest.select((at + 1) % 3, is_y_longest.select((at + 2) % 3, at));
    let [x, y, z] = turned(direction);
    let inverse = 1.0 / z;
    set_all(shear.axes, [0, 1, 2].map(axis));
    set_all(shear.origin, turned(origin));
    set_all(shear.factors, [-(x * inverse), -(y * inverse), inverse]);
    z.gt(0.0)
}

fn set_frame<'f>(frame: Frame<'f>, structure: Structure<'f>, origin: Vector<'f>, direction: Vector<'f>) {
    frame.start.set(structure.start.address());
    frame.last.set(structure.last);
    let mut order = structure.last.builder().constant(offset_of!(Node, orders) as u32);
    for axis in 0..3 {
        let is_negative = direction[axis].lt(0.0);
        let least = origin[axis].abs().max(FAR_ORIGIN) * f32::MIN_POSITIVE;
        let size = 1.0 / direction[axis].abs().max(least);
        let inverse = is_negative.select(-size, size);
        let term = -(origin[axis] * inverse);
        let margin = origin[axis].abs().mul_add(4.0 * f32::EPSILON, LEAST_MARGIN) * size;
        frame.inverse[axis].set(inverse);
        frame.near_term[axis].set(term - margin);
        frame.far_term[axis].set(term + margin);
        let lower = 2 * PLANES_BYTES * axis as u32;
        frame.near_planes[axis].set(is_negative.select(lower + PLANES_BYTES, lower));
        order = order + is_negative.select(4u32 << axis, 0);
    }
    frame.order.set(order);
}

/// Each mask here has the four bits of [`Rules`](crate::ray::state::Rules). The ray's opacity overrides the instance's.
fn set_rules<'f>(rays: &State<'f>, instance: Instance<'f>, is_positive_front: Bool<'f>, has_boxes: Bool<'f>) {
    const ALL: u32 = 0b1111;
    const OPAQUE_GEOMETRY: u32 = 0b1100;
    const POSITIVE: u32 = 0b1010;
    let forced = |yes: Bool<'f>, no: Bool<'f>, otherwise: U32<'f>| yes.select(ALL, no.select(0, otherwise));
    let opaque = is_positive_front.builder().constant(OPAQUE_GEOMETRY);
    let opaque = forced(instance.has(instance_flag::OPAQUE), instance.has(instance_flag::NOT_OPAQUE), opaque);
    let opaque = forced(rays.has(flag::OPAQUE), rays.has(flag::NOT_OPAQUE), opaque);
    let front = (is_positive_front ^ instance.has(instance_flag::FLIP_FACING)).select(POSITIVE, ALL ^ POSITIVE);

    let culled = |yes: u32, no: u32, cases: U32<'f>| rays.has(yes).select(cases, 0) | rays.has(no).select(!cases, 0);
    let keeps_faces = has_boxes | instance.has(instance_flag::CULL_DISABLE);
    let by_face = keeps_faces.select(0, culled(flag::CULL_FRONT, flag::CULL_BACK, front));
    let by_opacity = culled(flag::CULL_OPAQUE, flag::CULL_NOT_OPAQUE, opaque);
    set_all([rays.rules.opaque, rays.rules.front, rays.rules.kept], [opaque, front, !(by_face | by_opacity)]);
}
