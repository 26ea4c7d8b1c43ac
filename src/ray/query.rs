//! A shader's operations on a ray query. Any order of them is safe.

use std::array::from_fn;

use super::layout::{Tag, WIDTH};
use super::state::{BLOCK_BYTES, Cell, Head, Hit, RAYS, State, block_bytes, flag, kind, set_all};
use super::structure::{Address, Instance, Item, Structure, Transform, Triangle, Vector};
use super::traversal;
use crate::address::AddressTable;
use crate::ir::{Bool, F32, Memory, U32};

pub struct Ray<'f> {
    pub structure: Address<'f>,
    pub flags: U32<'f>,
    pub mask: U32<'f>,
    pub origin: Vector<'f>,
    pub direction: Vector<'f>,
    pub range: [F32<'f>; 2],
}

/// One query of each lane.
#[derive(Clone, Copy)]
pub struct Query<'f> {
    blocks: Memory<'f>,
    state: State<'f>,
}

impl<'f> Query<'f> {
    pub fn bytes_for(lanes: u32) -> u32 {
        lanes.div_ceil(RAYS) * block_bytes(lanes.min(RAYS))
    }

    /// `blocks` is at the same address in all lanes.
    pub fn at(blocks: Memory<'f>) -> Self {
        let column = blocks.builder().per_lane(|lane| lane / RAYS * BLOCK_BYTES + lane % RAYS * 4);
        Self { blocks, state: State::new(blocks, column) }
    }

    /// Must come first, since the memory holds what other shaders have left.
    pub fn reset(&self) {
        let state = &self.state;
        state.item.initialize(Tag::Nothing as u32);
        [state.candidate(), state.committed()].iter().for_each(|hit| hit.kind.initialize(kind::NONE));
        // These can be read before a ray has been started.
        state.flags.initialize(0);
        let range = [state.least_distance, state.committed().distance];
        state.origin.into_iter().chain(state.direction).chain(range).for_each(|cell| cell.initialize(0.0));
    }

    pub fn start(&self, ray: Ray<'f>) {
        let state = &self.state;
        state.flags.set(ray.flags);
        state.mask.set(ray.mask);
        set_all(state.address, ray.structure);
        set_all(state.origin, ray.origin);
        set_all(state.direction, ray.direction);
        set_all([state.least_distance, state.committed().distance], ray.range);
        [state.candidate(), state.committed()].iter().for_each(|hit| hit.kind.set(kind::NONE));
        state.item.set(Tag::Start as u32);
    }

    /// Goes on to the next candidate, and says whether there is one.
    pub fn proceed(&self, table: AddressTable<'f>) -> Bool<'f> {
        let f = self.blocks.builder();
        self.state.proceeds.initialize(f.active().select(1u32, 0));
        self.state.candidate().kind.set(kind::NONE);
        for block in (0..f.lanes().div_ceil(RAYS)).map(|at| self.blocks.at(at * BLOCK_BYTES)) {
            Head(block).set(table, f.lanes().min(RAYS));
            f.run(traversal::routine(), block);
        }
        self.state.candidate().kind.get().ne(kind::NONE)
    }

    pub fn end(&self) {
        self.state.item.set(Tag::Nothing as u32);
    }

    pub fn confirm_triangle(&self) {
        self.commit(kind::TRIANGLE, self.state.candidate().distance.get());
    }

    pub fn generate_hit_in_box(&self, distance: F32<'f>) {
        self.commit(kind::BOX, distance);
    }

    fn commit(&self, kind: u32, distance: F32<'f>) {
        let f = self.blocks.builder();
        let state = &self.state;
        let (from, to) = (state.candidate(), state.committed());
        let is_in_range = distance.ge(state.least_distance.get()) & distance.le(to.distance.get());
        f.when(from.kind.get().eq(kind) & is_in_range, || {
            let words = |hit: Hit<'f>| [hit.kind, hit.instance, hit.leaf, hit.slot, hit.quality];
            set_all(words(to), words(from).map(Cell::get));
            set_all(to.name, from.name.map(Cell::get));
            set_all(to.barycentrics, from.barycentrics.map(Cell::get));
            to.distance.set(distance);
            f.when(state.has(flag::END_ON_FIRST_HIT), || self.end());
        });
    }

    pub fn flags(&self) -> U32<'f> {
        self.state.flags.get()
    }

    pub fn least_distance(&self) -> F32<'f> {
        self.state.least_distance.get()
    }

    pub fn origin(&self) -> Vector<'f> {
        self.state.origin.map(Cell::get)
    }

    pub fn direction(&self) -> Vector<'f> {
        self.state.direction.map(Cell::get)
    }

    pub fn intersection(&self, is_committed: bool, table: AddressTable<'f>) -> Intersection<'f> {
        let hit = if is_committed { self.state.committed() } else { self.state.candidate() };
        Intersection { query: *self, hit, is_committed, table }
    }
}

/// What it does not have is zero, so that no shader sees what an earlier one left.
pub struct Intersection<'f> {
    query: Query<'f>,
    hit: Hit<'f>,
    is_committed: bool,
    table: AddressTable<'f>,
}

impl<'f> Intersection<'f> {
    /// SPIR-V's number for its type.
    pub fn kind(&self) -> U32<'f> {
        if self.is_committed { self.hit.kind.get() } else { self.is(kind::BOX).select(1, 0) }
    }

    pub fn distance(&self) -> F32<'f> {
        let distance = self.hit.distance.get();
        if self.is_committed { distance } else { self.is(kind::TRIANGLE).select(distance, 0.0) }
    }

    pub fn geometry(&self) -> U32<'f> {
        self.word(self.hit.name[0]) >> 1
    }

    pub fn primitive(&self) -> U32<'f> {
        self.word(self.hit.name[1])
    }

    pub fn barycentrics(&self) -> [F32<'f>; 2] {
        self.hit.barycentrics.map(|cell| self.is(kind::TRIANGLE).select(cell.get(), 0.0))
    }

    pub fn is_front_face(&self) -> Bool<'f> {
        self.is(kind::TRIANGLE) & self.hit.quality.get().ne(0)
    }

    pub fn is_opaque_box(&self) -> Bool<'f> {
        self.is(kind::BOX) & self.hit.quality.get().ne(0)
    }

    pub fn instance(&self) -> Instance<'f> {
        let top = Structure::at(self.table, self.query.state.address.map(|cell| self.word(cell)));
        Instance(top.place_of(Item(self.hit.instance.get())))
    }

    pub fn object_origin(&self) -> Vector<'f> {
        self.instance().to_object().point(self.query.origin())
    }

    pub fn object_direction(&self) -> Vector<'f> {
        self.instance().to_object().direction(self.query.direction())
    }

    /// The transform's four columns.
    pub fn matrix(&self, is_to_world: bool) -> [Vector<'f>; 4] {
        let Transform(rows) = if is_to_world { self.instance().to_world() } else { self.instance().to_object() };
        from_fn(|column| rows.map(|row| row[column]))
    }

    pub fn vertices(&self) -> [Vector<'f>; 3] {
        let f = self.table.bytes.builder();
        let address = self.instance().address().map(|word| self.is(kind::TRIANGLE).select(word, 0));
        let leaf = Item(self.hit.leaf.get());
        let place = Structure::at(self.table, address).place_of(leaf);
        let triangle = Triangle { place, leaf, slot: self.hit.slot.get() % WIDTH as u32 };
        let axes = [0, 1, 2].map(|axis| triangle.coordinates(f.constant(axis)));
        from_fn(|vertex| axes.map(|axis| axis[vertex]))
    }

    fn is(&self, kind: u32) -> Bool<'f> {
        self.hit.kind.get().eq(kind)
    }

    fn word(&self, cell: Cell<'f, u32>) -> U32<'f> {
        self.is(kind::NONE).select(0, cell.get())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Sharing};

    #[test]
    fn a_query_that_was_never_started_shows_nothing_of_what_its_memory_held() {
        const LANES: u32 = 4;
        let routine = Builder::build("reader", LANES, |f| {
            let [blocks, seen] = [0, 8].map(|offset| f.args().pointer(offset).memory(Sharing::Owned));
            let query = Query::at(blocks);
            query.reset();
            let hit = query.intersection(true, AddressTable { entries: f.args(), bytes: f.constant(0) });
            let floats = [query.origin(), query.direction(), hit.object_origin()].concat();
            let floats = floats.into_iter().chain([query.least_distance(), hit.distance()]);
            seen.store(f.lane() * 4, floats.fold(query.flags(), |bits, float| bits | float.cast::<u32>()));
        });
        let mut blocks = vec![0xFF; Query::bytes_for(LANES) as usize];
        let mut seen = [0xFF; 4 * LANES as usize];
        let args = [blocks.as_ptr() as u64, seen.as_ptr() as u64];
        routine.interpret(bytemuck::cast_slice(&args), &[], &mut [&mut blocks, &mut seen], 10_000).unwrap();
        assert_eq!(seen, [0; 4 * LANES as usize]);
    }
}
