//! A ray's stack of items to visit, the nearest on top. Its bottom entry is nothing, which ends the ray.

use crate::ir::{Bool, F32, U32};
use crate::ray::layout::{Tag, WIDTH};
use crate::ray::state::{STACK_ENTRIES, State};
use crate::ray::structure::Item;

/// Stretches the far end of a range by more than rounding can have shortened it.
pub const STRETCH: f32 = 1.0 + 8.0 * f32::EPSILON;
/// Only a broken structure gets there.
const HIGHEST: u32 = STACK_ENTRIES - WIDTH as u32;
const PREFETCHED_LINES: u32 = 5;

/// Leaves only the bottom entry.
pub fn clear(ray: &State) {
    let [items, _] = ray.stack();
    items.store(0, Item::bare(items.builder(), Tag::Nothing).0);
    ray.height.set(1);
}

/// The places of the set bits of `lanes`, lowest first, one in each lane.
pub fn compacted(lanes: U32<'_>) -> U32<'_> {
    let places = |lanes: u32| (0..8).rev().filter(|lane| lanes >> lane & 1 == 1).fold(0, |all, lane| all << 4 | lane);
    nibbles(lanes.builder().table((0..256).map(places).collect()).load(lanes * 4))
}

/// A nibble in each lane's low bits, which is all that a shuffle reads.
pub fn nibbles(word: U32<'_>) -> U32<'_> {
    word >> word.builder().per_lane(|lane| 4 * lane)
}

/// Writes the lanes that `sources` name from `height` up.
pub fn write<'f>(ray: &State<'f>, height: U32<'f>, items: U32<'f>, distances: F32<'f>, sources: U32<'f>) {
    let offsets = height.builder().lane() * 4;
    for (entries, values) in ray.stack().into_iter().zip([items, distances.cast()]) {
        entries.at(height * 4).store(offsets, values.word().shuffle(WIDTH as u32, sources).typed::<u32>());
    }
}

/// Drops what lies behind the committed hit, among the top eight entries. Few rays have more.
pub fn drop_hidden(ray: &State) {
    let height = ray.height.get();
    let f = height.builder();
    let first = height.max(WIDTH as u32 + 1) - WIDTH as u32;
    let [items, distances] = ray.stack().map(|entries| entries.at(first * 4).load::<u32>(f.lane() * 4));
    let is_before = distances.cast::<f32>().le(ray.committed().distance.get() * STRETCH);
    let kept = is_before.lane_bits() & ((1 << (height - first)) - 1);
    write(ray, first, items, distances.cast(), compacted(kept));
    ray.height.set(first + kept.count_ones());
}

/// Makes the top entry of a stack of this height the next item.
pub fn pop_from<'f>(ray: &State<'f>, height: U32<'f>) -> Item<'f> {
    let height = (height - 1).min(HIGHEST);
    let item = Item(ray.stack()[0].load(height * 4));
    ray.height.set(height);
    ray.item.set(item.0);
    item
}

/// How far away the item that was popped last begins.
pub fn popped_distance<'f>(ray: &State<'f>) -> F32<'f> {
    ray.stack()[1].load(ray.height.get().min(HIGHEST) * 4)
}

/// For one ray.
pub fn pop_and_prefetch<'f>(ray: &State<'f>) -> Item<'f> {
    prefetch(ray, pop_from(ray, ray.height.get()))
}

/// Notes where one ray's next item is, and asks for it.
pub fn prefetch<'f>(ray: &State<'f>, item: Item<'f>) -> Item<'f> {
    let place = ray.frames.second_if(is_in_world(item)).structure().place_of(item);
    ray.place.set(place.address());
    (0..PREFETCHED_LINES).for_each(|line| place.at(64 * line).prefetch());
    item
}

/// Whether it is an instance or a node of instances, whose tags differ in one bit.
pub fn is_in_world(item: Item<'_>) -> Bool<'_> {
    const _: () = assert!(Tag::TopNode as u32 & 0b1011 == Tag::Instance as u32);
    (item.0 & 0b1011).eq(Tag::Instance as u32)
}
