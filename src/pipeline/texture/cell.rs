//! Finds the texels of a lookup in one level, and loads them for the filter.

use std::mem::offset_of;

use super::axis::{Axis, Position, Scale, Spans};
use super::filter::{Second, Share, Values};
use super::image::{Level, halves};
use super::pair::Pair;
use super::sample::Sampling;
use super::{AddressMode, SamplerDescriptor};
use crate::format::ROUNDER;
use crate::ir::{Bool, Bundle, Memory, U32, Word};
use crate::shader::Dimension;

/// An offset, and the lanes in which the border stands in for what is there.
type Spot<'f> = (U32<'f>, Option<Bool<'f>>);

fn add<'f>(a: Spot<'f>, b: Spot<'f>) -> Spot<'f> {
    (a.0 + b.0, a.1.into_iter().chain(b.1).reduce(|a, b| a | b))
}

/// The texels round a place in one level: two by two, in each of two slices if the image is 3D.
#[derive(Clone)]
pub struct Cell<'f> {
    level: U32<'f>,
    /// The left texel of each row. Without a second, that is one row pitch further.
    top: Spot<'f>,
    bottom: Option<Spot<'f>>,
    /// The second column and row less the first, 16 bits each. Without it, the right texels follow the left ones.
    gap: Option<U32<'f>>,
    /// Where each column is border.
    outside: [Option<Bool<'f>>; 2],
    positions: Vec<Position<'f>>,
    slices: Option<[Spot<'f>; 2]>,
}

impl<'f> Bundle<'f> for Cell<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.level.each(visit);
        self.top.each(visit);
        self.bottom.each(visit);
        self.gap.each(visit);
        self.outside.each(visit);
        self.positions.each(visit);
        self.slices.each(visit);
    }
}

impl<'f> Sampling<'f> {
    fn axis(&self, level: &Level<'f>, axis: usize) -> Axis<'f> {
        let (size, snapped) = (level.size[axis], self.snapped);
        // Wrapping keeps every index on the face, and shows which cells cross a seam.
        let inside = |coordinate, mode| Axis { mode, coordinate, size, offset: None, scale: Scale::Inside, snapped };
        match self.face {
            Some(face) => inside(face.coordinates[axis].clamp(0.0, 1f32.next_down()), AddressMode::Repeat),
            None if axis >= self.image.ty.dimension.coordinates() => {
                inside(self.image.f.constant(0.0), AddressMode::ClampToEdge)
            }
            None => Axis {
                mode: self.key.address[axis],
                coordinate: self.lookup.coordinates[axis],
                size,
                offset: self.lookup.offset.map(|offset| offset[axis]),
                scale: if self.key.unnormalized { Scale::Texels } else { Scale::Normalized },
                snapped,
            },
        }
    }

    /// The offset of the lookup's array layer, or of its cube's first face.
    fn layer(&self, level: &Level<'f>) -> U32<'f> {
        if !self.image.ty.arrayed {
            return level.offset;
        }
        let faces = if self.face.is_some() { 6 } else { 1 };
        let last = (self.image.first_level().size[2] / faces - 1).signed().to_f32();
        let layer = (self.lookup.layer.clamp(0.0, last) + ROUNDER).cast::<u32>() & 0xffff;
        level.offset + layer * faces * level.slice_pitch
    }

    /// The texel of the lookup's layer or face whose column and row are the halves of `place`.
    fn offset_of(&self, level: &Level<'f>, place: U32<'f>) -> U32<'f> {
        let layer = self.layer(level);
        self.face.map_or(layer, |face| layer + face.index * level.slice_pitch) + self.image.offset_of(level, place)
    }

    pub fn nearest(&self, level: U32<'f>) -> Spot<'f> {
        let level = &self.image.level(level);
        let [x, y] = [0, 1].map(|axis| self.axis(level, axis).nearest());
        let z = self.is_volume().then(|| self.axis(level, 2).nearest());
        let (place, outside) = add((x.index, x.outside), (y.index << 16, y.outside));
        let spot = (self.offset_of(level, place), outside);
        z.map_or(spot, |z| add(spot, (z.index * level.slice_pitch, z.outside)))
    }

    fn is_volume(&self) -> bool {
        self.image.ty.dimension == Dimension::D3
    }

    pub fn cell(&self, index: U32<'f>) -> Cell<'f> {
        let level = &self.image.level(index);
        let axes = [0, 1].map(|axis| self.axis(level, axis));
        let (spans, positions) = Spans::linear(axes, level.extent, false);
        // A cell within a cube's face does not wrap, and one that crosses a seam is loaded in another way.
        let wraps = [axes[0].wraps(), axes[1].wraps() && self.face.is_none()];
        let mut cell = Cell { positions: positions.to_vec(), ..self.cell_of(index, spans, wraps) };
        if self.is_volume() {
            let (spans, [position, _]) = Spans::linear([self.axis(level, 2); 2], level.size[2], true);
            let slices = [spans.first, spans.second.unwrap_or(spans.first)];
            cell.slices = Some([0, 1].map(|at| (halves(slices[at])[0] * level.slice_pitch, spans.outside[0][at])));
            cell.positions.push(position);
        }
        cell
    }

    fn cell_of(&self, index: U32<'f>, spans: Spans<'f>, wraps: [bool; 2]) -> Cell<'f> {
        let level = &self.image.level(index);
        let below = match spans.second.filter(|_| wraps[1]) {
            Some(second) => Some(spans.first.bytes(second, [0, 1, 6, 7])),
            // A pitch that is the same in all lanes is added once, and the lanes' offsets serve both rows.
            None => self.image.key.mipmapped.then(|| spans.first + (1 << 16)),
        };
        Cell {
            level: index,
            top: (self.offset_of(level, spans.first), spans.outside[1][0]),
            bottom: below.map(|place| (self.offset_of(level, place), spans.outside[1][1])),
            gap: spans.second.filter(|_| wraps[0]).map(|second| second.sub16(spans.first)),
            outside: spans.outside[0],
            positions: Vec::new(),
            slices: None,
        }
    }

    pub fn linear(&self, cell: &Cell<'f>, share: Share<'f>) -> Values<'f> {
        let Some(slices) = cell.slices else { return self.bilinear(cell, share) };
        self.mixer.mix_in_turns(share, cell.positions[2], slices, |slice, share| {
            let (top, bottom) = (add(cell.top, slice), cell.bottom.map(|bottom| add(bottom, slice)));
            self.bilinear(&Cell { top, bottom, ..cell.clone() }, share)
        })
    }

    fn bilinear(&self, cell: &Cell<'f>, share: Share<'f>) -> Values<'f> {
        let (x, y, dimension) = (cell.positions[0], cell.positions[1], self.image.ty.dimension);
        let weights = self.mixer.across(share, x);
        let row = |row, weights, second| self.mixer.pair(&self.rows(cell, [row])[0], weights, x, second);
        if dimension == Dimension::D1 {
            return row(0, weights, Second::Always);
        }
        // Full-screen passes and user interfaces mostly sample such textures at the centres of rows or columns.
        if dimension == Dimension::D2 && !self.image.key.mipmapped && self.lookup.reference.is_none() {
            return self.mixer.mix(weights, y, Second::IfNeeded, |at, weights| row(at, weights, Second::IfNeeded));
        }
        let rows = self.both_rows(cell);
        self.mixer.mix(weights, y, Second::Always, |at, weights| self.mixer.pair(&rows[at], weights, x, Second::Always))
    }

    fn both_rows(&self, cell: &Cell<'f>) -> [Pair<'f>; 2] {
        let (Some(face), Some(gap)) = (self.face, cell.gap) else { return self.rows(cell, [0, 1]) };
        let across_seams = || {
            let (level, positions) = (self.image.level(cell.level), [cell.positions[0], cell.positions[1]]);
            let [a, b, c, d] = face.texels(&self.image, &level, self.layer(&level), positions);
            [[a, b], [c, d]].map(|row| self.join(row))
        };
        let within_face = || self.rows(&Cell { gap: None, ..cell.clone() }, [0, 1]);
        self.image.f.choose(gap.ne(0x1_0001).in_any_lane(), across_seams, within_face)
    }

    fn join(&self, texels: [Vec<U32<'f>>; 2]) -> Pair<'f> {
        self.mixer.loaded(Pair::join(self.image.format, texels))
    }

    /// The two texels of a row come in one load, and the right one again if in some lane it does not follow the left.
    fn rows<const N: usize>(&self, cell: &Cell<'f>, rows: [usize; N]) -> [Pair<'f>; N] {
        let (texels, bytes) = (self.image.texels(), self.image.format.bytes());
        let rows = rows.map(|row| match (row, cell.bottom) {
            (0, _) => (texels, cell.top),
            (_, Some(bottom)) => (texels, bottom),
            (_, None) => (texels.at(self.image.first_level().row_pitch), cell.top),
        });
        let mut pairs = rows
            .map(|(texels, (left, _))| self.mixer.loaded(self.walk(texels).load_words(left, (2 * bytes).div_ceil(4))));
        if let Some(gap) = cell.gap {
            let mend = |row: usize| {
                let ((texels, (offset, _)), [left, _]) = (rows[row], pairs[row].texels());
                self.join([left, texels.load_words(offset + gap.dot16(bytes).unsigned(), bytes.div_ceil(4))])
            };
            pairs =
                self.image.f.choose((gap & 0xffff).ne(1).in_any_lane(), || std::array::from_fn(mend), || pairs.clone());
        }
        std::array::from_fn(|row| {
            let spots = cell.outside.map(|outside| add(rows[row].1, (self.image.f.constant(0), outside)));
            if spots[0].1.is_none() {
                return pairs[row].clone();
            }
            let [left, right] = pairs[row].texels();
            self.join([self.bordered(left, spots[0].1), self.bordered(right, spots[1].1)])
        })
    }

    pub fn load(&self, (offset, outside): Spot<'f>) -> Vec<U32<'f>> {
        self.bordered(self.walk(self.image.texels()).load_words(offset, self.image.format.words() as u32), outside)
    }

    /// The texels, for a load that every sample makes.
    fn walk(&self, texels: Memory<'f>) -> Memory<'f> {
        if self.image.key.large { texels.prefetched() } else { texels }
    }

    /// The border colour is stored like a texel, and so loses the channels that the format lacks.
    fn bordered(&self, texel: Vec<U32<'f>>, outside: Option<Bool<'f>>) -> Vec<U32<'f>> {
        let Some(outside) = outside else { return texel };
        let channel = |at: usize| self.descriptor.field::<u32>(offset_of!(SamplerDescriptor, border) + 4 * at).word();
        outside.pick(self.image.format.encode(std::array::from_fn(channel)), texel)
    }

    /// One channel, or the comparison, of the four texels that a linear filter would mix in the first level.
    pub fn gather(&self, channel: usize) -> [Word<'f>; 4] {
        let first = self.image.f.constant(0);
        let spans = || Spans::gathered([0, 1].map(|axis| self.axis(&self.image.first_level(), axis)));
        let cell = if self.face.is_some() { self.cell(first) } else { self.cell_of(first, spans(), [true; 2]) };
        let [[top_left, top_right], [bottom_left, bottom_right]] = self.both_rows(&cell).map(|pair| pair.texels());
        [bottom_left, bottom_right, top_right, top_left].map(|texel| {
            self.image.swizzled(self.image.format.complete(self.image.f, self.mixer.texel(&texel)))[channel]
        })
    }
}
