//! Cube maps: from a direction to a face and a place on it, and from past a face's edge onto its neighbour.

use super::axis::Position;
use super::image::{Image, Level};
use super::lod::Derivatives;
use crate::format::ChannelType;
use crate::ir::{Bool, F32, U32};

const SIGN: u32 = 1 << 31;
/// The column and row of each texel of a linear filter.
const TAPS: [[usize; 2]; 4] = [[0, 0], [1, 0], [0, 1], [1, 1]];

/// Where a direction meets the cube.
#[derive(Clone, Copy)]
pub struct Face<'f> {
    /// In the order +X, -X, +Y, -Y, +Z, -Z.
    pub index: U32<'f>,
    /// From 0 to 1, unless the direction is zero or not finite.
    pub coordinates: [F32<'f>; 2],
    direction: [F32<'f>; 3],
}

impl<'f> Face<'f> {
    pub fn new([x, y, z]: [F32<'f>; 3]) -> Self {
        let on_y = y.abs().ge(x.abs());
        let on_z = z.abs().ge(x.abs().max(y.abs()));
        let pick = |[x, y, z]: [F32<'f>; 3]| on_z.select(z, on_y.select(y, x));
        // The sign of a NaN differs between CPUs.
        let major = pick([x, y, z]).max(f32::MIN);
        let sign = major.cast::<u32>() & SIGN;
        let outward = |value: F32<'f>| (value.cast::<u32>() ^ sign).cast::<f32>();
        let scale = 0.5 / major.abs();
        let across = [pick([outward(-z), x, outward(x)]), (on_y & !on_z).select(outward(z), -y)];
        Self {
            index: on_z.select(4, on_y.select(2u32, 0)) + (sign >> 31),
            coordinates: across.map(|across| across.mul_add(scale, 0.5)),
            direction: [x, y, z],
        }
    }

    /// Where the direction meets the plane of the face that its quad's first lane is on, in face widths.
    pub fn on_plane_of_quad(&self) -> [F32<'f>; 3] {
        let scale = 0.5 / along_normal(self.index.quad([0; 4]), self.direction).abs();
        self.direction.map(|along| along * scale)
    }

    pub fn quad_straddles_seam(&self) -> Bool<'f> {
        self.index.ne(self.index.quad([0; 4])).any_in_quad()
    }

    /// The level of detail for a quad on several faces. Each face gives another, and the quad takes that of the lane
    /// whose direction reaches least far. On a sky box that is the face that is drawn, since the others lie past its edge.
    pub fn lod_at_seam(&self, size: &[F32<'f>]) -> F32<'f> {
        let step = |lane| self.project(self.direction.map(|along| along.quad([lane; 4]) - along.quad([0; 4])));
        let lod = Derivatives::from_steps([1, 2].map(|lane| step(lane).to_vec()), size).lod();
        let reach = along_normal(self.index, self.direction).abs();
        least_in_quad(reach.gt(least_in_quad(reach)).select(f32::MAX, lod))
    }

    /// How far the place on the face moves, along each axis of the cube, when the direction changes by a little.
    pub fn project(&self, change: [F32<'f>; 3]) -> [F32<'f>; 3] {
        let inverse = 1.0 / along_normal(self.index, self.direction);
        let shrinking = -along_normal(self.index, change) * inverse;
        [0, 1, 2].map(|axis| self.direction[axis].mul_add(shrinking, change[axis]) * (0.5 * inverse))
    }

    /// The four texels round a place, row by row, with those past an edge taken from the next face. The one past a
    /// corner does not exist, and is the mean of the others. `first_face` is the offset of +X.
    pub fn texels(
        &self,
        image: &Image<'f>,
        level: &Level<'f>,
        first_face: U32<'f>,
        positions: [Position<'f>; 2],
    ) -> [Vec<U32<'f>>; 4] {
        let outside = positions.map(|position| unclamped(position).map(|index| index.ge(level.size[0])));
        let texels =
            self.offsets(level, first_face, image.format.bytes(), positions, outside).map(|offset| image.load(offset));
        if image.format.channel_type() != ChannelType::Float {
            return texels;
        }
        let missing = TAPS.map(|[x, y]| outside[0][x] & outside[1][y]);
        let mean =
            image.format.mean_of_three([0, 1, 2].map(|at| missing[at].pick(texels[3].clone(), texels[at].clone())));
        [0, 1, 2, 3].map(|at| missing[at].pick(mean.clone(), texels[at].clone()))
    }

    fn offsets(
        &self,
        level: &Level<'f>,
        first_face: U32<'f>,
        bytes: u32,
        positions: [Position<'f>; 2],
        outside: [[Bool<'f>; 2]; 2],
    ) -> [U32<'f>; 4] {
        let last = level.size[0] - 1;
        let pitches = [last.builder().constant(bytes), level.row_pitch];
        let indices = positions.map(|position| unclamped(position).map(|index| index.signed().clamp(0, last.signed())));
        let seams = [0, 1].map(|axis| {
            // The first texel is at -1, or else only the second can be outside.
            let edge = positions[axis].whole().min(1) + 2 * axis as u32;
            let bit = |table: u32| (table >> (self.index * 4 + edge)) & 1;
            let face = bit(SEAMS.face[0]) + bit(SEAMS.face[1]) * 2 + bit(SEAMS.face[2]) * 4;
            let [across, along] = bit(SEAMS.horizontal).ne(0).pick([pitches[1], pitches[0]], pitches);
            let reversed = bit(SEAMS.reversed).ne(0);
            let start = (bit(SEAMS.far).ne(0).select(across, 0) + reversed.select(along, 0)) * last;
            (first_face + face * level.slice_pitch + start, reversed.select(0 - along, along))
        });
        TAPS.map(|taps| {
            let at = [0, 1].map(|axis| indices[axis][taps[axis]].unsigned());
            let own = first_face + self.index * level.slice_pitch + at[0] * pitches[0] + at[1] * pitches[1];
            [0, 1].into_iter().fold(own, |offset, axis| {
                let (start, step) = seams[axis];
                outside[axis][taps[axis]].select(start + at[1 - axis] * step, offset)
            })
        })
    }
}

fn along_normal<'f>(face: U32<'f>, [x, y, z]: [F32<'f>; 3]) -> F32<'f> {
    face.signed().gt(3).select(z, face.signed().gt(1).select(y, x))
}

fn least_in_quad(value: F32) -> F32 {
    let in_row = value.min(value.quad([1, 0, 3, 2]));
    in_row.quad([0; 4]).min(in_row.quad([2; 4]))
}

/// The two texels of a position that is counted from texel -1.
fn unclamped(position: Position) -> [U32; 2] {
    [position.whole() - 1, position.whole()]
}

/// For each face, the directions of its normal and of its two coordinates: ±1 for X, ±2 for Y and ±3 for Z.
const FRAMES: [[i8; 3]; 6] = [[1, -3, -2], [-1, 3, -2], [2, 1, 3], [-2, 1, -3], [3, 1, -2], [-3, -1, -2]];

/// What lies past each edge, as bit `4 * face + edge` of each word. The edges are left, right, top and bottom.
struct Seams {
    /// The bits of the neighbour's index.
    face: [u32; 3],
    /// The neighbour meets the edge with a row, not a column.
    horizontal: u32,
    /// That is its last row or column, not its first.
    far: u32,
    /// It counts along the edge from the other end.
    reversed: u32,
}

const SEAMS: Seams = {
    let mut seams = Seams { face: [0; 3], horizontal: 0, far: 0, reversed: 0 };
    let mut at = 0;
    while at < 24 {
        let frame = FRAMES[at / 4];
        let axis = at / 2 % 2;
        let out = frame[1 + axis] * if at % 2 == 0 { -1 } else { 1 };
        let along = frame[2 - axis];
        let face = (out.unsigned_abs() as u32 - 1) * 2 + (out < 0) as u32;
        let next = FRAMES[face as usize];
        let horizontal = (next[1].abs() == along.abs()) as usize;
        seams.face[0] |= (face & 1) << at;
        seams.face[1] |= (face >> 1 & 1) << at;
        seams.face[2] |= (face >> 2) << at;
        seams.horizontal |= (horizontal as u32) << at;
        seams.far |= ((next[1 + horizontal] == frame[0]) as u32) << at;
        seams.reversed |= ((next[2 - horizontal] != along) as u32) << at;
        at += 1;
    }
    seams
};
