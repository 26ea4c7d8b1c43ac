//! Appends blocks' quads to the [list](crate::pipeline::list).
//!
//! Where a quad goes depends on how many passed before it, and a CPU may hold back later loads until it knows the address
//! of each store. Blocks would then be tested one after the other. So a block is *held* until the next has been tested.

use super::{CoverArgs, twice};
use crate::ir::{Bool, Builder, Bundle, I64, U32, Var, Word};
use crate::pipeline::args::read;
use crate::pipeline::list::{self, FragmentList, ListFormat, QUADS_BEFORE_FLUSH};
use crate::pipeline::samples::Coverage;
use crate::pipeline::tile::{QUAD_BYTES, QUAD_ROW_BYTES};

const QUADS_IN_BLOCK: u32 = 4;

/// What is left of a block after its tests.
#[derive(Clone)]
pub struct TestedBlock<'f> {
    record: U32<'f>,
    /// In a plane.
    offset: U32<'f>,
    /// With one sample, the lanes that pass. With more, each quad's coverage of four samples at a time.
    passing: Vec<I64<'f>>,
}

impl<'f> TestedBlock<'f> {
    /// `passing` has the lanes that pass for each sample.
    pub fn new(record: U32<'f>, offset: U32<'f>, passing: &[U32<'f>]) -> Self {
        let passing = match passing {
            [lanes] => vec![lanes.widen()],
            _ => passing.chunks(4).map(transpose_nibbles).collect(),
        };
        Self { record, offset, passing }
    }

    fn empty(f: &'f Builder, samples: u32) -> Self {
        let zero = f.constant(0);
        Self::new(zero, zero, &vec![zero; samples as usize])
    }
}

impl<'f> Bundle<'f> for TestedBlock<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.record.each(visit);
        self.offset.each(visit);
        self.passing.each(visit);
    }
}

/// The end of the list, in a routine that takes [`CoverArgs`].
pub struct Listing<'f> {
    f: &'f Builder,
    samples: u32,
    /// Without those of the block that is held.
    quads: Var<'f, U32<'f>>,
    held: Var<'f, TestedBlock<'f>>,
}

impl<'f> Listing<'f> {
    /// For a list that has so many `quads` already.
    pub fn new(samples: u32, quads: U32<'f>) -> Self {
        let f = quads.builder();
        Self { f, samples, quads: f.var(quads), held: f.var(TestedBlock::empty(f, samples)) }
    }

    /// Whether the list may have too little room for another triangle, once it has the block that is held.
    pub fn is_full(&self) -> Bool<'f> {
        self.quads.get().gt(QUADS_BEFORE_FLUSH - QUADS_IN_BLOCK)
    }

    /// Appends the block that is held, and holds this one.
    pub fn hold(&self, block: TestedBlock<'f>) {
        self.append(&self.held.get());
        self.held.set(block);
    }

    /// Appends the block that is held, and gives the length of the list.
    pub fn catch_up(&self) -> U32<'f> {
        self.hold(TestedBlock::empty(self.f, self.samples));
        self.quads.get()
    }

    /// Appends the quads that have a sample left. No earlier block may still be held. All are written and only those are
    /// counted, since a branch here could not be predicted.
    pub fn append(&self, &TestedBlock { record, offset, ref passing }: &TestedBlock<'f>) {
        let memory = read!(self.f.args(), CoverArgs.list);
        let list = FragmentList { memory, format: ListFormat::for_samples(self.samples) };
        for pair in 0..2 {
            list.records().at(8 * pair).store(self.quads.get() * 4, twice(record));
        }
        if self.samples == 1 {
            return self.append_pairs(list, offset, passing[0].narrow().unsigned());
        }
        for quad in 0..QUADS_IN_BLOCK {
            let four_samples = |(first, quads): (u32, &I64<'f>)| {
                (*quads >> i64::from(16 * quad)).narrow().unsigned().field(0, 16) << (16 * first)
            };
            let bits = (0..).zip(passing).map(four_samples).reduce(|low, high| low | high);
            let coverage = Coverage(bits.expect("there are samples"));
            list.set_place(self.quads.get(), offset + (quad % 2 * QUAD_BYTES + quad / 2 * QUAD_ROW_BYTES), coverage);
            self.quads.set(self.quads.get() + coverage.any().select(1, 0));
        }
    }

    /// For a single sample. A table has the places of each pair of quads, without the empty ones, and another how many
    /// that leaves.
    fn append_pairs(&self, list: FragmentList<'f>, offset: U32<'f>, passing: U32<'f>) {
        let f = self.f;
        let places_of = |lanes: u32| {
            let quads = [(0, lanes % 16), (QUAD_BYTES, lanes / 16)].into_iter();
            quads.filter(|&(_, coverage)| coverage != 0).map(|(offset, coverage)| list::place(offset, coverage))
        };
        let places = f.table((0..256).flat_map(|lanes| places_of(lanes).chain([0; 2]).take(2)).collect());
        let counts = f.table((0..256).map(|lanes| places_of(lanes).count() as u32).collect());
        for row in 0..2 {
            let lanes = passing.field(8 * row, 8);
            let offsets = twice(offset) + twice(f.constant(row * QUAD_ROW_BYTES));
            list.places().store(self.quads.get() * 4, places.load::<i64>(lanes * 8) + offsets);
            self.quads.set(self.quads.get() + counts.load::<u32>(lanes * 4));
        }
    }
}

/// From up to four samples' nibbles of four quads, to four quads' nibbles of four samples: a 4x4 transposition, which
/// swaps within the 2x2 corners and then the corners themselves.
fn transpose_nibbles<'f>(samples: &[U32<'f>]) -> I64<'f> {
    let rows = (0i64..).zip(samples).map(|(sample, lanes)| lanes.widen() << (16 * sample));
    let swap = |bits: I64<'f>, distance: i64, mask: i64| {
        let differing = (bits ^ (bits >> distance)) & mask;
        bits ^ differing ^ (differing << distance)
    };
    let matrix = rows.reduce(|a, b| a | b).expect("there are samples");
    swap(swap(matrix, 12, 0x0000_F0F0_0000_F0F0), 24, 0x0000_0000_FF00_FF00)
}
