//! The tiles that a pass's area touches, in each of its layers.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Rect;
use super::memory::lengthen;
use crate::Error;
use crate::pipeline::tile::TILE;

/// A tile's number in its grid: layer by layer, and row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileIndex(pub u32);

#[derive(Clone, Copy)]
pub struct Grid {
    /// The column and row, in the picture, of the first tile.
    first: [u32; 2],
    columns: u32,
    rows: u32,
    pub layers: u32,
}

impl Grid {
    pub fn new(area: Rect, layers: u32) -> Self {
        let first = [area.x / TILE, area.y / TILE];
        let [right, bottom] = [area.x + area.width, area.y + area.height].map(|end| end.div_ceil(TILE));
        let [columns, rows] = if area.is_empty() { [0; 2] } else { [right - first[0], bottom - first[1]] };
        Grid { first, columns, rows, layers }
    }

    pub fn tiles_in_layer(self) -> u32 {
        self.columns * self.rows
    }

    pub fn tiles(self) -> u32 {
        self.tiles_in_layer() * self.layers
    }

    /// Of the tile in a column and row of the picture.
    #[inline]
    pub fn index(self, [column, row]: [u32; 2], layer: u32) -> TileIndex {
        TileIndex((layer * self.rows + row - self.first[1]) * self.columns + (column - self.first[0]))
    }

    pub fn layer(self, TileIndex(tile): TileIndex) -> u32 {
        tile / self.tiles_in_layer()
    }

    /// The tile's first pixel.
    pub fn origin(self, TileIndex(tile): TileIndex) -> [u32; 2] {
        [self.first[0] + tile % self.columns, self.first[1] + tile / self.columns % self.rows].map(|at| at * TILE)
    }
}

/// Some of a grid's tiles, a bit for each. Threads may add to it at once.
#[derive(Default)]
pub struct TileSet(Vec<AtomicU64>);

impl TileSet {
    pub fn reset(&mut self, grid: Grid) -> Result<(), Error> {
        self.0.clear();
        lengthen(&mut self.0, grid.tiles().div_ceil(u64::BITS) as usize)
    }

    fn bit(&self, TileIndex(tile): TileIndex) -> (&AtomicU64, u64) {
        (&self.0[(tile / u64::BITS) as usize], 1 << (tile % u64::BITS))
    }

    pub fn contains(&self, tile: TileIndex) -> bool {
        let (word, bit) = self.bit(tile);
        word.load(Relaxed) & bit != 0
    }

    pub fn insert(&self, tile: TileIndex) {
        if !self.contains(tile) {
            let (word, bit) = self.bit(tile);
            word.fetch_or(bit, Relaxed);
        }
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = TileIndex> {
        (0..).zip(&self.0).flat_map(|(at, word)| {
            let without_lowest = |bits: &u64| Some(bits & bits.wrapping_sub(1));
            let left = std::iter::successors(Some(word.load(Relaxed)), without_lowest).take_while(|&bits| bits != 0);
            left.map(move |bits| TileIndex(at * u64::BITS + bits.trailing_zeros()))
        })
    }
}
