//! Finds the texels that a lookup filters in one level, and loads them.
//!
//! ```text
//!            left   right
//!          ┌──────┬──────┐     Neighbours in a row come in one load, unless the address mode wraps between them.
//!   top    │    · │      │     The sample's position (·) lies between the four centres, and gives the weights.
//!          ├──────┼──────┤
//!   bottom │      │      │     A 3D image has such a square in each of two slices.
//!          └──────┴──────┘
//! ```

use std::mem::offset_of;

use super::axis::{Axis, Corners, Position, Scale};
use super::filter::{Second, Share, Values};
use super::image::Level;
use super::packed::PackedXy;
use super::pair::Pair;
use super::runs::Runs;
use super::sample::Sampling;
use super::{AddressMode, SamplerDescriptor};
use crate::format::ROUNDER;
use crate::ir::{Bool, Bundle, Memory, U32, Word};
use crate::shader::Dimension;

const TOP: usize = 0;
const BOTTOM: usize = 1;

/// Where a texel lies, or one axis's part of that.
#[derive(Clone, Copy)]
pub struct TexelAddress<'f> {
    /// In bytes.
    offset: U32<'f>,
    /// The lanes in which the border stands in for the texel, if the address mode has a border.
    border: Option<Bool<'f>>,
}

impl<'f> std::ops::Add for TexelAddress<'f> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { offset: self.offset + other.offset, border: either(self.border, other.border) }
    }
}

impl<'f> Bundle<'f> for TexelAddress<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.offset.each(visit);
        self.border.each(visit);
    }
}

fn either<'f>(a: Option<Bool<'f>>, b: Option<Bool<'f>>) -> Option<Bool<'f>> {
    a.into_iter().chain(b).reduce(|a, b| a | b)
}

/// The texels of a linear filter in one level.
#[derive(Clone)]
pub struct Footprint<'f> {
    level: Level<'f>,
    top_left: TexelAddress<'f>,
    /// Without it, that texel is one row pitch further.
    bottom_left: Option<TexelAddress<'f>>,
    /// The bottom right texel's column and row less the top left's. Without it, the right texels follow the left.
    diagonal: Option<PackedXy<'f>>,
    /// Where the left column is border, and where the right is.
    column_borders: [Option<Bool<'f>>; 2],
    /// One for each axis.
    positions: Vec<Position<'f>>,
    slices: Option<[TexelAddress<'f>; 2]>,
}

impl<'f> Sampling<'f> {
    /// Whether the filter goes on over the edges of a cube's face.
    fn is_seamless(&self) -> bool {
        self.face.is_some() && self.key.seamless
    }

    fn is_volume(&self) -> bool {
        self.image.ty.dimension == Dimension::D3
    }

    fn axis(&self, level: &Level<'f>, axis: usize) -> Axis<'f> {
        let plain = Axis {
            mode: self.key.address[axis],
            coordinate: self.lookup.coordinates[axis],
            size: level.size[axis],
            length: level.lengths[axis],
            offset: None,
            scale: Scale::Normalized,
            snapped: self.snapped,
        };
        let inside = |coordinate, mode| Axis { mode, coordinate, scale: Scale::Inside, ..plain };
        match self.face {
            // Wrapping keeps every index on the face, and shows which footprints cross a seam.
            Some(face) if self.key.seamless => {
                inside(face.coordinates[axis].clamp(0.0, 1f32.next_down()), AddressMode::Repeat)
            }
            Some(face) => Axis { coordinate: face.coordinates[axis], ..plain },
            None if axis >= self.image.ty.dimension.coordinates() => {
                inside(self.image.f.constant(0.0), AddressMode::ClampToEdge)
            }
            None => Axis {
                offset: self.lookup.offset.map(|offset| offset[axis]),
                scale: if self.key.unnormalized { Scale::Texels } else { Scale::Normalized },
                ..plain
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

    /// A texel of the lookup's layer or face.
    fn address(&self, level: &Level<'f>, texel: PackedXy<'f>, border: Option<Bool<'f>>) -> TexelAddress<'f> {
        let layer = self.layer(level);
        let slice = self.face.map_or(layer, |face| layer + face.index * level.slice_pitch);
        TexelAddress { offset: slice + self.image.offset_of(level, texel), border }
    }

    pub fn nearest(&self, level: U32<'f>) -> TexelAddress<'f> {
        let level = &self.image.level(level);
        let [x, y] = [0, 1].map(|axis| self.axis(level, axis).nearest());
        let z = self.is_volume().then(|| self.axis(level, 2).nearest());
        let in_slice = self.address(level, PackedXy::new(x.index, y.index), either(x.border, y.border));
        z.map_or(in_slice, |z| in_slice + TexelAddress { offset: z.index * level.slice_pitch, border: z.border })
    }

    pub fn footprint(&self, level: U32<'f>) -> Footprint<'f> {
        let level = &self.image.level(level);
        let axes = [0, 1].map(|axis| self.axis(level, axis));
        let (corners, positions) = Corners::linear(axes, level.extent, false);
        // A footprint within a cube's face does not wrap, and one that crosses a seam is loaded in another way.
        let wraps = [axes[0].wraps(), axes[1].wraps() && !self.is_seamless()];
        let mut footprint = Footprint { positions: positions.to_vec(), ..self.between(level, corners, wraps) };
        if self.is_volume() {
            let (depths, [position, _]) = Corners::linear([self.axis(level, 2); 2], PackedXy(level.size[2]), true);
            let slice = |depth: PackedXy<'f>, border| TexelAddress { offset: depth.x() * level.slice_pitch, border };
            let [front_border, back_border] = depths.borders[0];
            let back = depths.second.unwrap_or(depths.first);
            footprint.slices = Some([slice(depths.first, front_border), slice(back, back_border)]);
            footprint.positions.push(position);
        }
        footprint
    }

    /// A footprint without weights.
    fn between(&self, level: &Level<'f>, corners: Corners<'f>, [x_wraps, y_wraps]: [bool; 2]) -> Footprint<'f> {
        let [column_borders, row_borders] = corners.borders;
        let below = match corners.second.filter(|_| y_wraps) {
            Some(second) => Some(corners.first.with_y_of(second)),
            // A pitch that is the same in all lanes is added once, and the lanes' offsets serve both rows.
            None => (self.image.key.mipmapped && !self.mixes_levels()).then(|| corners.first.next_row()),
        };
        Footprint {
            level: *level,
            top_left: self.address(level, corners.first, row_borders[TOP]),
            bottom_left: below.map(|texel| self.address(level, texel, row_borders[BOTTOM])),
            diagonal: corners.second.filter(|_| x_wraps).map(|second| second.minus(corners.first)),
            column_borders,
            positions: Vec::new(),
            slices: None,
        }
    }

    /// A linear filter in floats. Passes over a whole picture mostly ask for the centres of neighbouring texels, and then
    /// it only loads those.
    pub fn linear_or_centred(&self, footprint: &Footprint<'f>) -> Values<'f> {
        let (f, TexelAddress { offset, border }) = (self.image.f, footprint.top_left);
        let [x, y] = [0, 1].map(|axis| footprint.positions[axis]);
        let result = f.var(self.mixer.zeros());
        f.block(|done| {
            f.block(|filtered| {
                f.exit_if(x.either_has_fraction(y).in_any_lane(), filtered);
                let texel = Runs::new(&self.image, self.lookup.arrangement, offset).map_or_else(
                    || self.image.load(offset),
                    |runs| {
                        f.exit_if(runs.strays.in_any_lane(), filtered);
                        runs.load(self.image.texels())
                    },
                );
                result.set(self.mixer.unmixed(&self.bordered(texel, either(border, footprint.column_borders[0]))));
                f.exit(done);
            });
            result.set(self.linear(footprint, self.mixer.whole()));
        });
        result.get()
    }

    /// Whether it reads the colours of a 2D texture with one level. Full-screen passes and user interfaces mostly sample
    /// those at the centres of rows or columns.
    pub fn is_of_picture(&self) -> bool {
        self.image.ty.dimension == Dimension::D2 && !self.image.key.mipmapped && self.lookup.reference.is_none()
    }

    pub fn linear(&self, footprint: &Footprint<'f>, share: Share<'f>) -> Values<'f> {
        let Some(slices) = footprint.slices else { return self.bilinear(footprint, share) };
        self.mixer.mix_in_turns(share, footprint.positions[2], slices, |slice, share| {
            let top_left = footprint.top_left + slice;
            let bottom_left = footprint.bottom_left.map(|address| address + slice);
            self.bilinear(&Footprint { top_left, bottom_left, ..footprint.clone() }, share)
        })
    }

    fn bilinear(&self, footprint: &Footprint<'f>, share: Share<'f>) -> Values<'f> {
        let [x, y] = [0, 1].map(|axis| footprint.positions[axis]);
        let dimension = self.image.ty.dimension;
        let weights = self.mixer.across(share, x);
        let row = |row, weights, second| self.mixer.pair(&self.rows(footprint, [row])[0], weights, x, second);
        if dimension == Dimension::D1 {
            return row(TOP, weights, Second::Always);
        }
        if self.is_of_picture() {
            return self.mixer.mix(weights, y, Second::IfNeeded, |at, weights| row(at, weights, Second::IfNeeded));
        }
        let rows = self.both_rows(footprint);
        self.mixer.mix(weights, y, Second::Always, |at, weights| self.mixer.pair(&rows[at], weights, x, Second::Always))
    }

    fn both_rows(&self, footprint: &Footprint<'f>) -> [Pair<'f>; 2] {
        let Some((face, diagonal)) = self.face.zip(footprint.diagonal).filter(|_| self.is_seamless()) else {
            return self.rows(footprint, [TOP, BOTTOM]);
        };
        let across_seams = || {
            let level = &footprint.level;
            let positions = [0, 1].map(|axis| footprint.positions[axis]);
            let [a, b, c, d] = face.texels(&self.image, level, self.layer(level), positions);
            [[a, b], [c, d]].map(|row| self.join(row))
        };
        let within_face = || self.rows(&Footprint { diagonal: None, ..footprint.clone() }, [TOP, BOTTOM]);
        self.image.f.choose(diagonal.either_is_not_one().in_any_lane(), across_seams, within_face)
    }

    fn join(&self, texels: [Vec<U32<'f>>; 2]) -> Pair<'f> {
        self.mixer.loaded(Pair::join(self.image.format, texels))
    }

    /// The two texels of a row come in one load, and the right one again if in some lane it does not follow the left.
    fn rows<const N: usize>(&self, footprint: &Footprint<'f>, rows: [usize; N]) -> [Pair<'f>; N] {
        let texels = self.image.texels();
        let bytes = self.image.format.bytes();
        let starts = rows.map(|row| match (row, footprint.bottom_left) {
            (TOP, _) => (texels, footprint.top_left),
            (_, Some(bottom_left)) => (texels, bottom_left),
            (_, None) => (texels.at(footprint.level.row_pitch), footprint.top_left),
        });
        let mut pairs = starts.map(|(texels, left)| {
            self.mixer.loaded(self.prefetched(texels).load_words(left.offset, (2 * bytes).div_ceil(4)))
        });
        if let Some(diagonal) = footprint.diagonal {
            let reload_right = |row: usize| {
                let (texels, start) = starts[row];
                let [left, _] = pairs[row].texels();
                self.join([left, texels.load_words(start.offset + diagonal.x_times(bytes), bytes.div_ceil(4))])
            };
            let wrapped = diagonal.x_is_not_one().in_any_lane();
            pairs = self.image.f.choose(wrapped, || std::array::from_fn(reload_right), || pairs.clone());
        }
        std::array::from_fn(|row| {
            let (_, start) = starts[row];
            let [left_border, right_border] = footprint.column_borders.map(|column| either(start.border, column));
            if left_border.is_none() {
                return pairs[row].clone();
            }
            let [left, right] = pairs[row].texels();
            self.join([self.bordered(left, left_border), self.bordered(right, right_border)])
        })
    }

    pub fn load(&self, address: TexelAddress<'f>) -> Vec<U32<'f>> {
        let texel = self.prefetched(self.image.texels()).load_words(address.offset, self.image.format.words() as u32);
        self.bordered(texel, address.border)
    }

    /// The texels, for a load that every sample makes.
    fn prefetched(&self, texels: Memory<'f>) -> Memory<'f> {
        if self.image.key.large { texels.prefetched() } else { texels }
    }

    /// The border colour is stored like a texel, and so loses the channels that the format lacks.
    fn bordered(&self, texel: Vec<U32<'f>>, border: Option<Bool<'f>>) -> Vec<U32<'f>> {
        let Some(border) = border else { return texel };
        let channel = |at: usize| self.descriptor.field::<u32>(offset_of!(SamplerDescriptor, border) + 4 * at).word();
        border.pick(self.image.format.encode(std::array::from_fn(channel)), texel)
    }

    /// One channel, or the comparison, of the four texels that a linear filter would mix in the first level.
    pub fn gather(&self, channel: usize) -> [Word<'f>; 4] {
        let footprint = if self.is_seamless() {
            self.footprint(self.image.f.constant(0))
        } else {
            let level = &self.image.first_level();
            self.between(level, Corners::gathered([0, 1].map(|axis| self.axis(level, axis))), [true; 2])
        };
        let [[top_left, top_right], [bottom_left, bottom_right]] = self.both_rows(&footprint).map(|row| row.texels());
        [bottom_left, bottom_right, top_right, top_left].map(|texel| {
            self.image.swizzled(self.image.format.complete(self.image.f, self.mixer.texel(&texel)))[channel]
        })
    }
}
