//! A batch: the fragments that go through interpolation, the shader and the output stage together.
//!
//! The three stages pass values in *rows*, each with one word for every lane of the batch.

use super::args::read;
use super::constants::DrawConstants;
use super::depth_stencil::Samples;
use super::list::{FragmentList, ListFormat, ListItem, ListedVector, Packing};
use super::resources::Slot;
use super::state::MAX_COLOR_TARGETS;
use super::tile::TileContext;
use super::varyings::Varyings;
use crate::ir::{Bool, Builder, F32, Memory, Sharing, U32};
use crate::limits::SAMPLES;

pub const BATCH_LANES: u32 = 256;
/// The padding spreads the rows over the cache's sets.
const ROW_BYTES: u32 = BATCH_LANES * 4 + 64;
pub const BATCH_BYTES: u32 = Row::Varying(Varyings::MOST).index() * ROW_BYTES;

#[repr(C)]
pub struct BatchArgs {
    pub table: *const Slot,
    pub tile: *const TileContext,
    pub draw: *const DrawConstants,
    /// The batch's part of a list, padded to whole vectors with items that cover nothing.
    pub list: *const ListItem,
    /// At most [`BATCH_LANES`].
    pub lanes: u32,
    /// The sample that is being shaded, where each is shaded by itself.
    pub sample: u32,
    pub outcome: *mut Outcome,
}

/// What the output stage tells of a batch.
#[derive(Default)]
#[repr(C)]
pub struct Outcome {
    /// The number of samples that pass late tests.
    pub passed: u32,
    /// Not zero if a fragment that was taken to be solid is not.
    pub flaws: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Row {
    /// A pixel's [`Coverage`](super::samples::Coverage). The shader's stage narrows it.
    Coverage,
    /// All ones for a back face.
    Back,
    /// What the shader gives as the stencil reference.
    Stencil,
    FragCoord(u32),
    /// The depth of a sample, for a late test.
    Depth(u32),
    /// One of the shader's colour outputs. The second source follows the last target.
    Color {
        target: u32,
        channel: u32,
    },
    Varying(u32),
}

impl Row {
    pub const SECOND_SOURCE: u32 = MAX_COLOR_TARGETS as u32;

    const fn index(self) -> u32 {
        match self {
            Self::Coverage => 0,
            Self::Back => 1,
            Self::Stencil => 2,
            Self::FragCoord(component) => 3 + component,
            Self::Depth(sample) => Self::FragCoord(4).index() + sample,
            Self::Color { target, channel } => Self::Depth(SAMPLES).index() + 4 * target + channel,
            Self::Varying(word) => Self::Color { target: Self::SECOND_SOURCE, channel: 4 }.index() + word,
        }
    }
}

/// One vector of a batch.
#[derive(Clone, Copy)]
pub struct BatchVector<'f> {
    pub f: &'f Builder,
    pub listed: ListedVector<'f>,
    /// Where each row holds its lanes.
    offsets: U32<'f>,
}

impl<'f> BatchVector<'f> {
    /// Records a loop over the batch, in a routine that takes [`BatchArgs`].
    pub fn each<R>(f: &'f Builder, samples: u32, packing: Packing, body: impl FnOnce(Self) -> R) -> R {
        let list = FragmentList { memory: read!(f.args(), BatchArgs.list), format: ListFormat::for_samples(samples) };
        f.count(0, read!(f.args(), BatchArgs.lanes), f.lanes(), |first| {
            body(Self { f, listed: list.vector(packing, first), offsets: first * 4 + f.lane() * 4 })
        })
    }

    /// A [`TileContext`].
    pub fn tile(self) -> Memory<'f> {
        read!(self.f.args(), BatchArgs.tile)
    }

    /// The [`DrawConstants`].
    pub fn draw(self) -> Memory<'f> {
        read!(self.f.args(), BatchArgs.draw)
    }

    pub fn sample(self) -> U32<'f> {
        read!(self.f.args(), BatchArgs.sample)
    }

    /// One sample of the vector's pixels, for a test after the shader.
    pub fn samples(self, sample: u32, covered: Bool<'f>, depth: F32<'f>) -> Samples<'f> {
        Samples::new(sample, self.listed.pixels().offset, covered, depth)
    }

    fn row(self, row: Row, sharing: Sharing) -> Memory<'f> {
        read!(self.tile(), TileContext.batch).address().memory(sharing).at(row.index() * ROW_BYTES)
    }

    pub fn load(self, row: Row) -> U32<'f> {
        self.row(row, Sharing::Owned).load(self.offsets)
    }

    /// Loads from a row that the routine never stores to.
    pub fn input(self, row: Row) -> U32<'f> {
        self.row(row, Sharing::Constant).load(self.offsets)
    }

    /// Stores in the active lanes.
    pub fn store(self, row: Row, value: U32<'f>) {
        self.row(row, Sharing::Owned).store(self.offsets, value);
    }

    /// Stores in the active lanes, and leaves anything in the others.
    pub fn overwrite(self, row: Row, value: U32<'f>) {
        self.row(row, Sharing::Spare).store(self.offsets, value);
    }
}
