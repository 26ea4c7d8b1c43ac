//! Culls triangles and sets up those that are left, a vector of them at a time.

use super::args::{put, read};
use super::constants::{DrawConstants, SUBPIXELS};
use super::vertex::VertexLayout;
use crate::ir::{Bool, Builder, F32, Memory, Routine, Sharing, U32};
use std::mem::offset_of;

/// The places of a triangle's vertices. The first is the provoking one.
pub type Triangle = [u32; 3];

/// All that later stages know of a triangle. Its varyings follow in fours: the first vertex's, then how far the
/// second's and the third's are from those.
#[repr(C)]
pub struct Record {
    /// The first vertex, in pixels. Every plane is measured from here.
    pub origin: [f32; 2],
    /// How the second and the third vertex's weights change along x and y.
    pub gradients: [[f32; 2]; 2],
    /// The first vertex's w over the second's and the third's.
    pub w_ratios: [f32; 2],
    /// At the origin, and its change along x and y.
    pub depth: [f32; 3],
    /// The first vertex's, negated for a back face.
    pub inverse_w: f32,
    /// The other two vertices in sub-pixels, clockwise.
    pub corners: [[i32; 2]; 2],
}

pub const RECORD_BYTES: u32 = size_of::<Record>() as u32;

/// The size of a record with its varyings.
pub fn record_bytes(layout: VertexLayout) -> u32 {
    RECORD_BYTES + 3 * 4 * layout.varying_words() as u32
}

/// How far ahead of the records their lines are taken back from the cores that read the last ones.
const PREFETCHED_BYTES: u32 = 4096;

/// The first and last pixel that a triangle may cover, each as x and y.
pub type Bounds = [[u16; 2]; 2];

#[derive(Default)]
#[repr(C)]
pub struct Culled {
    pub kept: u32,
    /// Not zero if some of those kept have to be clipped.
    pub to_clip: u32,
}

/// Lists have room for whole vectors and 16 bytes more, and the last triangle is repeated to fill it.
#[repr(C)]
pub struct SetupArgs {
    pub draw: *const DrawConstants,
    pub vertices: *const u32,
    pub vertex_bytes: u32,
    pub varying_bytes: u32,
    pub triangles: *mut Triangle,
    pub count: u32,
    pub culled: *mut Culled,
    pub records: *mut u8,
    pub bounds: *mut Bounds,
}

/// The first `words` words of the vertices of the triangles from `first` on.
fn fetch<'f>(first: U32<'f>, words: u32) -> [Vec<F32<'f>>; 3] {
    let (f, args) = (first.builder(), first.builder().args());
    let corners = read!(args, SetupArgs.triangles).load_words((first + f.lane()) * 12, 3);
    let vertex = |corner: usize| {
        let offset = corners[corner] * read!(args, SetupArgs.vertex_bytes);
        read!(args, SetupArgs.vertices).load_words(offset, words).into_iter().map(U32::cast).collect()
    };
    [0, 1, 2].map(vertex)
}

/// The second and third vertex, from the first.
fn sides<'f>(vertices: &[Vec<F32<'f>>; 3], word: usize) -> [F32<'f>; 2] {
    [1, 2].map(|corner| vertices[corner][word] - vertices[0][word])
}

/// Twice the area, positive if clockwise. The sides are exact, and Kahan's difference of products keeps the sign so.
fn area<'f>(vertices: &[Vec<F32<'f>>; 3]) -> F32<'f> {
    let ([x1, x2], [y1, y2]) = (sides(vertices, 0), sides(vertices, 1));
    let rounded = x2 * y1;
    x1.mul_add(y2, -rounded) + (-x2).mul_add(y1, rounded)
}

/// Along one axis, the first pixel that may have a sample in the triangle and the one after the last.
fn extent<'f>(draw: Memory<'f>, vertices: &[Vec<F32<'f>>; 3], axis: usize) -> [F32<'f>; 2] {
    let [a, b, c] = [0, 1, 2].map(|corner| vertices[corner][axis]);
    let ([start, end], reach) = (read!(draw, DrawConstants.scissor)[axis], read!(draw, DrawConstants.sample_reach));
    [(a.min(b).min(c) - (0.5 + reach)).ceil().max(start), (a.max(b).max(c) - (0.5 - reach)).ceil().min(end)]
}

/// Whether a triangle whose extents hold at most 2x2 centres of pixels, and no other samples, surely covers none.
fn falls_between_pixels<'f>(
    draw: Memory<'f>,
    vertices: &[Vec<F32<'f>>; 3],
    extents: [[F32<'f>; 2]; 2],
    shows: Bool<'f>,
) -> Bool<'f> {
    let [narrow, low] = extents.map(|[start, end]| (end - start).le(2.0));
    let is_tiny = shows & narrow & low & read!(draw, DrawConstants.sample_reach).eq(0.0);
    let misses_all = || {
        let from_centre = |corner: usize| [0, 1].map(|axis| vertices[corner][axis] - (extents[axis][0] + 0.5));
        let corners = [0, 1, 2].map(from_centre);
        // Within four pixels every product and sum below is exact.
        let reach = corners.as_flattened().iter().map(|offset| offset.abs()).reduce(F32::max);
        let sign = area(vertices).cast::<u32>() & 1 << 31;
        let edges = [0, 1, 2].map(|from| {
            let ([ax, ay], [bx, by]) = (corners[from], corners[(from + 1) % 3]);
            let [start, right, down] =
                [ax.mul_add(by, -(bx * ay)), ay - by, bx - ax].map(|term| (term.cast::<u32>() ^ sign).cast::<f32>());
            [start, start + right, start + down, start + right + down]
        });
        let best = (0..4).map(|pixel| edges[0][pixel].min(edges[1][pixel]).min(edges[2][pixel])).reduce(F32::max);
        is_tiny & best.expect("there are pixels").lt(0.0) & reach.expect("there are corners").lt(4.0)
    };
    shows.builder().choose(is_tiny.any(), misses_all, || shows.builder().constant(false))
}

/// Moves the triangles that may show to the front of their list, in order.
pub fn cull(lanes: u32) -> Routine {
    Builder::build("cull", lanes, |f| {
        let (draw, triangles) = (read!(f.args(), SetupArgs.draw), read!(f.args(), SetupArgs.triangles));
        let (kept, to_clip) = (f.var(f.constant(0u32)), f.var(f.constant(0u32)));
        f.count(0, read!(f.args(), SetupArgs.count), lanes, |first| {
            let (vertices, exists) = (fetch(first, 2), (first + f.lane()).lt(read!(f.args(), SetupArgs.count)));
            let facing = area(&vertices) * read!(draw, DrawConstants.front_sign);
            let [front, back] = read!(draw, DrawConstants.keeps).map(|keeps| keeps.ne(0));
            let extents = [0, 1].map(|axis| extent(draw, &vertices, axis));
            let [wide, tall] = extents.map(|[start, end]| start.lt(end));
            let shows = ((facing.gt(0.0) & front) | (facing.lt(0.0) & back)) & wide & tall;
            let shows = shows & !falls_between_pixels(draw, &vertices, extents, shows);

            let outside = vertices.iter().map(|vertex| vertex[0].is_nan().select(vertex[1].cast::<u32>(), 0));
            let crosses = facing.is_nan() & outside.reduce(|a, b| a & b).expect("there are vertices").eq(0) & exists;
            to_clip.set(to_clip.get() | crosses.lane_bits());

            let pending = f.var(((shows & exists) | crosses).lane_bits());
            f.repeat(|done| {
                let bits = pending.get();
                f.exit_if(bits.eq(0), done);
                pending.set(bits & (bits - 1));
                triangles.store_words(kept.get() * 12, &triangles.load_words((first + bits.trailing_zeros()) * 12, 3));
                kept.set(kept.get() + 1);
            });
        });
        put!(read!(f.args(), SetupArgs.culled), Culled.kept = kept.get());
        put!(read!(f.args(), SetupArgs.culled), Culled.to_clip = to_clip.get());
    })
}

/// Writes each triangle's [`Record`], varyings and [`Bounds`].
pub fn set_up(lanes: u32) -> Routine {
    Builder::build("set_up", lanes, |f| {
        let args = f.args();
        let (draw, count, records) =
            (read!(args, SetupArgs.draw), read!(args, SetupArgs.count), read!(args, SetupArgs.records));
        let varying_bytes = read!(args, SetupArgs.varying_bytes);
        let record_bytes = varying_bytes * 3 + RECORD_BYTES;
        f.count(0, count, lanes, |first| {
            let vertices = fetch(first, 4);
            let [[left, right], [top, bottom]] =
                [0, 1].map(|axis| extent(draw, &vertices, axis).map(|pixel| pixel.to_i32_unchecked().unsigned()));
            let bounds = [left | top << 16, (right - 1) | (bottom - 1) << 16];
            read!(args, SetupArgs.bounds).store_words((first + f.lane()) * 8, &bounds);

            records.store_words((first + f.lane()).min(count - 1) * record_bytes, &record(draw, &vertices));

            f.count(first, count.min(first + lanes), 1, |triangle| {
                let corners = read!(args, SetupArgs.triangles).load_words(triangle * 12, 3);
                let copies = records.at(triangle * record_bytes).at(RECORD_BYTES);
                copies.at(PREFETCHED_BYTES - RECORD_BYTES).prefetch();
                let varyings = read!(args, SetupArgs.vertices).at(VertexLayout::VARYINGS as u32 * 4);
                let sources =
                    corners.into_iter().map(|corner| varyings.at(corner * read!(args, SetupArgs.vertex_bytes)));
                let sources: Vec<_> = sources.map(|source| source.address().memory(Sharing::Owned)).collect();
                f.count(0, varying_bytes, 16, |offset| {
                    copies.at(offset * 3).at(PREFETCHED_BYTES).prefetch();
                    // Each quad of lanes does the same, which leaves one.
                    let word = f.per_lane(|lane| lane % 4 * 4);
                    let [a, b, c] = [0, 1, 2].map(|corner| sources[corner].at(offset).load::<f32>(word));
                    for (at, value) in (0..).zip([a, b - a, c - a]) {
                        copies.at(offset * 3).at(16 * at).store(word, value.cast::<u32>());
                    }
                });
            });
        });
    })
}

/// Where a record holds the four varyings from `word` on, for one of its vertices.
pub fn varying_offset(word: u32, corner: u32) -> u32 {
    RECORD_BYTES + word / 4 * 48 + corner * 16
}

fn record<'f>(draw: Memory<'f>, vertices: &[Vec<F32<'f>>; 3]) -> Vec<U32<'f>> {
    const _: () = assert!(offset_of!(Record, depth) == 32 && offset_of!(Record, corners) == 48);
    let (area, first) = (area(vertices), &vertices[0]);
    let ([x1, x2], [y1, y2], [z1, z2]) = (sides(vertices, 0), sides(vertices, 1), sides(vertices, 2));
    let gradients = [y2, -x2, -y1, x1].map(|side| side * (1.0 / area));
    let slopes = [0, 1].map(|axis| gradients[axis].mul_add(z1, gradients[2 + axis] * z2));
    let w_ratios = [1, 2].map(|corner| vertices[corner][3] / first[3]);
    let inverse_w = (area * read!(draw, DrawConstants.front_sign)).gt(0.0).select(first[3], -first[3]);
    let depth = first[2] + depth_bias(draw, vertices, slopes);

    let corner = |at: usize| [0, 1].map(|axis| (vertices[at][axis] * SUBPIXELS as f32).to_i32_unchecked().unsigned());
    let corners = area.gt(0.0).pick([corner(1), corner(2)], [corner(2), corner(1)]);
    let floats = [&first[..2], &gradients, &w_ratios, &[depth], &slopes, &[inverse_w]].concat();
    floats.into_iter().map(F32::cast).chain(corners.into_iter().flatten()).collect()
}

fn depth_bias<'f>(draw: Memory<'f>, vertices: &[Vec<F32<'f>>; 3], slopes: [F32<'f>; 2]) -> F32<'f> {
    let greatest = vertices.iter().map(|vertex| vertex[2].abs()).reduce(F32::max).expect("there are vertices");
    let float_unit = (greatest.cast::<u32>() & f32::INFINITY.to_bits()).cast::<f32>() * f32::EPSILON;
    let (fixed_unit, [least, most]) = (read!(draw, DrawConstants.bias_unit), read!(draw, DrawConstants.bias_range));
    let constant = fixed_unit.gt(0.0).select(fixed_unit, float_unit) * read!(draw, DrawConstants.bias_constant);
    slopes[0].abs().max(slopes[1].abs()).mul_add(read!(draw, DrawConstants.bias_slope), constant).clamp(least, most)
}
