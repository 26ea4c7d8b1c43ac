//! Appends a block's quads to the [list](crate::pipeline::list).

use super::{CoverArgs, Walk, twice};
use crate::ir::{I64, U32};
use crate::pipeline::args::read;
use crate::pipeline::list::{self, FragmentList, ListFormat};
use crate::pipeline::samples::Coverage;
use crate::pipeline::tile::{QUAD_BYTES, QUAD_ROW_BYTES};

impl<'f> Walk<'_, 'f> {
    fn list(&self) -> FragmentList<'f> {
        let memory = read!(self.tile.builder().args(), CoverArgs.list);
        FragmentList { memory, format: ListFormat::for_samples(self.cover.samples.count()) }
    }

    /// Appends a block's quads that have a sample left, given the lanes that pass for each sample. All are written and
    /// only those are counted, since a branch here could not be predicted.
    pub(super) fn list_quads(&self, record: U32<'f>, offset: U32<'f>, passing: &[U32<'f>]) {
        let list = self.list();
        for pair in 0..2 {
            list.records().at(8 * pair).store(self.quads.get() * 4, twice(record));
        }
        if let [lanes] = passing {
            return self.list_pairs(list, offset, *lanes);
        }
        let by_quad: Vec<_> = passing.chunks(4).map(transpose_nibbles).collect();
        for quad in 0..4 {
            let four_samples = |(first, quads): (u32, &I64<'f>)| {
                (*quads >> i64::from(16 * quad)).narrow().unsigned().field(0, 16) << (16 * first)
            };
            let bits = (0..).zip(&by_quad).map(four_samples).reduce(|low, high| low | high);
            let coverage = Coverage(bits.expect("there are samples"));
            list.set_place(self.quads.get(), offset + (quad % 2 * QUAD_BYTES + quad / 2 * QUAD_ROW_BYTES), coverage);
            self.quads.set(self.quads.get() + coverage.any().select(1, 0));
        }
    }

    /// For a single sample. A table has the places of each pair of quads, without the empty ones, and another how many
    /// that leaves.
    fn list_pairs(&self, list: FragmentList<'f>, offset: U32<'f>, passing: U32<'f>) {
        let f = offset.builder();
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
