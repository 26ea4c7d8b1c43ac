//! Culls triangles and sets up those that are left, a vector of them at a time.

use super::FixedStage;
use super::args::{Field, put, read};
use super::constants::{DrawConstants, SUBPIXELS};
use super::vertex_format::VertexLayout;
use crate::ir::{Bool, Builder, F32, Memory, Routine, Sharing, U32};
use smallvec::{SmallVec, smallvec};
use std::mem::offset_of;
use std::ops::{Add, Sub};

/// What three vertices stand for, in a draw's records. All that is said of triangles holds for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Figure {
    Triangle,
    /// With a fourth corner opposite the first. A point or a line is one, which has half the work of two triangles.
    Parallelogram,
}

impl Figure {
    /// The corners in turn, each as x and y.
    fn outline<T: Copy + Add<Output = T> + Sub<Output = T>>(self, [a, b, c]: [[T; 2]; 3]) -> SmallVec<[[T; 2]; 4]> {
        match self {
            Self::Triangle => smallvec![a, b, c],
            Self::Parallelogram => smallvec![a, b, [0, 1].map(|axis| b[axis] + (c[axis] - a[axis])), c],
        }
    }

    /// Where each side starts and ends, in turn.
    pub fn sides<T>(self, vertices: [[T; 2]; 3]) -> impl Iterator<Item = [[T; 2]; 2]>
    where
        T: Copy + Add<Output = T> + Sub<Output = T>,
    {
        let outline = self.outline(vertices);
        (0..outline.len()).map(move |side| [outline[side], *outline.get(side + 1).unwrap_or(&outline[0])])
    }
}

/// A vertex's place among the shaded ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct VertexSlot(pub u32);

/// Where a record, or what transform feedback has captured, starts in the arena. It counts bytes.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct ArenaOffset(pub u32);

impl Field for ArenaOffset {
    type Value<'f> = U32<'f>;

    fn read(memory: Memory<'_>) -> U32<'_> {
        u32::read(memory)
    }
}

/// A point, a line or a triangle. Only a [`Figure`] reaches the stages of this module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Primitive {
    /// Its vertices, the provoking one first. A line repeats its second, and a point its only one.
    pub corners: [VertexSlot; 3],
    /// Its number within its instance, or its patch's.
    pub id: u32,
}

const PRIMITIVE_BYTES: u32 = size_of::<Primitive>() as u32;

/// All that later stages know of a triangle. Its varyings follow, in groups of four:
///
/// ```text
///  │ Record │ first vertex │ second - first │ third - first │ first vertex │ second - first │ ...
///    64 B     varyings 0..4   varyings 0..4    varyings 0..4   varyings 4..8   varyings 4..8
/// ```
///
/// Its number, layer and viewport are among them, as flat ones, where the fragment shader reads those.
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

const RECORD_BYTES: u32 = size_of::<Record>() as u32;

/// The size of a record with its varyings.
pub fn record_bytes(layout: VertexLayout) -> u32 {
    RECORD_BYTES + 3 * 4 * layout.varying_words() as u32
}

/// Where a record holds a varying, for one of its vertices.
pub fn varying_offset(word: u32, corner: u32) -> u32 {
    RECORD_BYTES + word / 4 * 48 + corner * 16 + word % 4 * 4
}

/// How far ahead of the records their lines are taken back from the cores that read the last ones.
const PREFETCHED_BYTES: u32 = 4096;

/// Varyings are interpolated from the first vertex, so near one that is much closer they lose this many times their
/// precision.
pub const MOST_W_RATIO: f32 = 256.0;
/// A thin triangle's also lose some where that vertex is more than this many pixels outside the scissor.
pub const MOST_ORIGIN_DISTANCE: f32 = 1024.0;

/// The first and last pixel that a triangle may cover, each as x and y.
pub type Bounds = [[u16; 2]; 2];

/// What both stages work through.
#[repr(C)]
pub struct TriangleList {
    pub draw: *const DrawConstants,
    pub vertices: *const u32,
    pub vertex_bytes: u32,
    pub count: u32,
    /// It has room for whole vectors, and the last triangle is repeated to fill it.
    pub triangles: *mut Primitive,
}

/// A vector of triangles.
struct Triangles<'f> {
    figure: Figure,
    draw: Memory<'f>,
    /// The first words of each vertex: x, y, depth and 1/w.
    vertices: [Vec<F32<'f>>; 3],
}

impl<'f> Triangles<'f> {
    fn load(figure: Figure, list: Memory<'f>, first: U32<'f>, words: u32) -> Self {
        let corners =
            read!(list, TriangleList.triangles).load_words((first + first.builder().lane()) * PRIMITIVE_BYTES, 3);
        let vertex = |corner: usize| {
            let offset = corners[corner] * read!(list, TriangleList.vertex_bytes);
            read!(list, TriangleList.vertices).load_words(offset, words).into_iter().map(U32::cast).collect()
        };
        Self { figure, draw: read!(list, TriangleList.draw), vertices: [0, 1, 2].map(vertex) }
    }

    /// The second and third vertex, from the first.
    fn sides(&self, word: usize) -> [F32<'f>; 2] {
        [1, 2].map(|corner| self.vertices[corner][word] - self.vertices[0][word])
    }

    /// Twice the area, positive if clockwise. The sides are exact, and Kahan's difference of products keeps the sign so.
    fn area(&self) -> F32<'f> {
        let [x1, x2] = self.sides(0);
        let [y1, y2] = self.sides(1);
        let rounded = x2 * y1;
        x1.mul_add(y2, -rounded) + (-x2).mul_add(y1, rounded)
    }

    /// Positive for a front face, and NaN if a vertex is not projected.
    fn facing(&self) -> F32<'f> {
        self.area() * read!(self.draw, DrawConstants.front_sign)
    }

    /// Along each axis, the first pixel that may have a sample in the triangle and the one after the last.
    fn extents(&self) -> [[F32<'f>; 2]; 2] {
        let reach = read!(self.draw, DrawConstants.sample_reach);
        let outline = self.figure.outline(self.vertices.each_ref().map(|vertex| [vertex[0], vertex[1]]));
        [0, 1].map(|axis| {
            let extreme = |of: fn(F32<'f>, F32<'f>) -> F32<'f>| outline.iter().map(|corner| corner[axis]).reduce(of);
            let [least, greatest] = [F32::min, F32::max].map(|of| extreme(of).expect("there are corners"));
            let [start, end] = read!(self.draw, DrawConstants.scissor)[axis];
            [(least - (0.5 + reach)).ceil().max(start), (greatest - (0.5 - reach)).ceil().min(end)]
        })
    }

    /// Whether a triangle whose extents hold at most 2x2 centres of pixels, and no other samples, surely covers none.
    fn falls_between_pixels(&self, shows: Bool<'f>) -> Bool<'f> {
        let extents = self.extents();
        let [narrow, low] = extents.map(|[start, end]| (end - start).le(2.0));
        let is_tiny = shows & narrow & low & read!(self.draw, DrawConstants.sample_reach).eq(0.0);
        let misses_all = || {
            let from_centre = |corner: usize| [0, 1].map(|axis| self.vertices[corner][axis] - (extents[axis][0] + 0.5));
            let corners = [0, 1, 2].map(from_centre);
            // Within four pixels every product and sum below is exact.
            let reach = corners.as_flattened().iter().map(|offset| offset.abs()).reduce(F32::max);
            let sign = self.area().cast::<u32>() & 1 << 31;
            let inwards = |term: F32<'f>| (term.cast::<u32>() ^ sign).cast::<f32>();
            let edges = [0, 1, 2].map(|from| {
                let [ax, ay] = corners[from];
                let [bx, by] = corners[(from + 1) % 3];
                let [start, right, down] = [ax.mul_add(by, -(bx * ay)), ay - by, bx - ax].map(inwards);
                [start, start + right, start + down, start + right + down]
            });
            let best = (0..4).map(|pixel| edges[0][pixel].min(edges[1][pixel]).min(edges[2][pixel])).reduce(F32::max);
            is_tiny & best.expect("there are pixels").lt(0.0) & reach.expect("there are corners").lt(4.0)
        };
        shows.builder().choose(is_tiny.any(), misses_all, || shows.builder().constant(false))
    }

    /// Whether a projected triangle may cover a sample.
    fn shows(&self) -> Bool<'f> {
        let [keeps_front, keeps_back] = read!(self.draw, DrawConstants.keeps).map(|keeps| keeps.ne(0));
        let is_kept = (self.facing().gt(0.0) & keeps_front) | (self.facing().lt(0.0) & keeps_back);
        let [wide, tall] = self.extents().map(|[start, end]| start.lt(end));
        let shows = is_kept & wide & tall;
        if self.figure == Figure::Triangle { shows & !self.falls_between_pixels(shows) } else { shows }
    }

    /// Whether some vertex is outside a plane, and not all are outside one.
    fn needs_clipping(&self) -> Bool<'f> {
        let outside = self.vertices.iter().map(|vertex| vertex[0].is_nan().select(vertex[1].cast::<u32>(), 0));
        self.facing().is_nan() & outside.reduce(|a, b| a & b).expect("there are vertices").eq(0)
    }

    fn may_be_ill_conditioned(&self) -> Bool<'f> {
        let [first, second, third] = &self.vertices;
        let [x, y] = [0, 1].map(|axis| {
            let [start, end] = read!(self.draw, DrawConstants.scissor)[axis];
            (start - first[axis]).max(first[axis] - end)
        });
        second[3].max(third[3]).gt(first[3] * MOST_W_RATIO) | x.max(y).gt(MOST_ORIGIN_DISTANCE)
    }

    /// The words of a [`Record`]. `polygon_slope` loads [`VertexLayout::POLYGON_SLOPE`].
    fn record(&self, polygon_slope: impl FnOnce() -> F32<'f>) -> Vec<U32<'f>> {
        const _: () = assert!(offset_of!(Record, depth) == 32 && offset_of!(Record, corners) == 48);
        let first = &self.vertices[0];
        let [[x1, x2], [y1, y2], [z1, z2]] = [0, 1, 2].map(|word| self.sides(word));
        let gradients = [y2, -x2, -y1, x1].map(|side| side * (1.0 / self.area()));
        let slopes = [0, 1].map(|axis| gradients[axis].mul_add(z1, gradients[2 + axis] * z2));
        let w_ratios = [1, 2].map(|corner| self.vertices[corner][3] / first[3]);
        let inverse_w = self.facing().gt(0.0).select(first[3], -first[3]);
        let is_outline = read!(self.draw, DrawConstants.is_outline).ne(0);
        let steepest = self.draw.builder().choose(is_outline, polygon_slope, || slopes[0].abs().max(slopes[1].abs()));
        let depth = first[2] + self.depth_bias(steepest);

        let in_subpixels = |pixels: F32<'f>| (pixels * SUBPIXELS as f32).to_i32_unchecked().unsigned();
        let [second, third] = [1, 2].map(|corner| [0, 1].map(|axis| in_subpixels(self.vertices[corner][axis])));
        let corners = self.area().gt(0.0).pick([second, third], [third, second]);
        let floats = [&first[..2], &gradients, &w_ratios, &[depth], &slopes, &[inverse_w]].concat();
        floats.into_iter().map(F32::cast).chain(corners.into_iter().flatten()).collect()
    }

    fn depth_bias(&self, slope: F32<'f>) -> F32<'f> {
        let draw = self.draw;
        let deepest = self.vertices.iter().map(|vertex| vertex[2].abs()).reduce(F32::max).expect("there are vertices");
        let float_unit = (deepest.cast::<u32>() & f32::INFINITY.to_bits()).cast::<f32>() * f32::EPSILON;
        let fixed_unit = read!(draw, DrawConstants.bias_unit);
        let constant = fixed_unit.gt(0.0).select(fixed_unit, float_unit) * read!(draw, DrawConstants.bias_constant);
        let [least, most] = read!(draw, DrawConstants.bias_range);
        slope.mul_add(read!(draw, DrawConstants.bias_slope), constant).clamp(least, most)
    }
}

/// Moves the triangles that may show to the front of their list, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CullTriangles(pub Figure);

#[repr(C)]
pub struct CullArgs {
    pub list: TriangleList,
    pub culled: *mut Culled,
}

#[derive(Default)]
#[repr(C)]
pub struct Culled {
    pub kept: u32,
    /// Not zero if some of those kept have to be clipped.
    pub to_clip: u32,
}

impl FixedStage for CullTriangles {
    type Args = CullArgs;

    fn routine(&self, lanes: u32) -> Routine {
        Builder::build("cull", lanes, |f| {
            let list = f.args().at(offset_of!(CullArgs, list) as u32);
            let count = read!(list, TriangleList.count);
            let primitives = read!(list, TriangleList.triangles);
            let kept = f.var(f.constant(0u32));
            let to_clip = f.var(f.constant(0u32));
            f.count(0, count, lanes, |first| {
                let triangles = Triangles::load(self.0, list, first, 2);
                let exists = (first + f.lane()).lt(count);
                let needs_clipping = triangles.needs_clipping() & exists;
                to_clip.set(to_clip.get() | needs_clipping.lane_bits());

                let to_keep = f.var(((triangles.shows() & exists) | needs_clipping).lane_bits());
                f.repeat(|done| {
                    let bits = to_keep.get();
                    f.exit_if(bits.eq(0), done);
                    to_keep.set(bits & (bits - 1));
                    let primitive = primitives.load_words((first + bits.trailing_zeros()) * PRIMITIVE_BYTES, 4);
                    primitives.store_words(kept.get() * PRIMITIVE_BYTES, &primitive);
                    kept.set(kept.get() + 1);
                });
            });
            put!(read!(f.args(), CullArgs.culled), Culled.kept = kept.get());
            put!(read!(f.args(), CullArgs.culled), Culled.to_clip = to_clip.get());
        })
    }
}

/// Writes each triangle's [`Record`], varyings and [`Bounds`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SetUpTriangles(pub Figure);

#[repr(C)]
pub struct SetUpArgs {
    pub list: TriangleList,
    pub varying_bytes: u32,
    /// Where in a record to put [`Primitive::id`], or zero.
    pub id_offset: u32,
    pub records: *mut u8,
    /// It has room for whole vectors.
    pub bounds: *mut Bounds,
    /// Not zero afterwards if some triangle's first vertex is past [`MOST_W_RATIO`] or [`MOST_ORIGIN_DISTANCE`].
    pub ill_conditioned: *mut u32,
}

impl FixedStage for SetUpTriangles {
    type Args = SetUpArgs;

    fn routine(&self, lanes: u32) -> Routine {
        Builder::build("set_up", lanes, |f| {
            let list = f.args().at(offset_of!(SetUpArgs, list) as u32);
            let count = read!(list, TriangleList.count);
            let records = read!(f.args(), SetUpArgs.records);
            let record_bytes = read!(f.args(), SetUpArgs.varying_bytes) * 3 + RECORD_BYTES;
            let ill_conditioned = f.var(f.constant(0u32));
            f.count(0, count, lanes, |first| {
                let index = first + f.lane();
                let triangles = Triangles::load(self.0, list, first, 4);
                let extents = triangles.extents().map(|extent| extent.map(|pixel| pixel.to_i32_unchecked().unsigned()));
                let [[left, right], [top, bottom]] = extents;
                let bounds = [left | top << 16, (right - 1) | (bottom - 1) << 16];
                read!(f.args(), SetUpArgs.bounds).store_words(index * size_of::<Bounds>() as u32, &bounds);

                // A parallelogram's sides are far from parallel, and it never starts at a far end.
                if self.0 == Figure::Triangle {
                    ill_conditioned.set(ill_conditioned.get() | triangles.may_be_ill_conditioned().lane_bits());
                }

                let record = triangles.record(|| polygon_slope(list, index));
                records.store_words(index.min(count - 1) * record_bytes, &record);
                f.count(first, count.min(first + lanes), 1, |triangle| {
                    write_varyings(list, triangle, records.at(triangle * record_bytes));
                });
            });
            read!(f.args(), SetUpArgs.ill_conditioned).store(0, ill_conditioned.get());
        })
    }
}

fn polygon_slope<'f>(list: Memory<'f>, triangle: U32<'f>) -> F32<'f> {
    let slot: U32 = read!(list, TriangleList.triangles).load(triangle * PRIMITIVE_BYTES);
    let slopes = read!(list, TriangleList.vertices).at(4 * VertexLayout::POLYGON_SLOPE as u32);
    slopes.load(slot * read!(list, TriangleList.vertex_bytes))
}

/// Copies one triangle's varyings to its record.
fn write_varyings<'f>(list: Memory<'f>, triangle: U32<'f>, record: Memory<'f>) {
    let f = list.builder();
    let primitive = read!(list, TriangleList.triangles).load_words(triangle * PRIMITIVE_BYTES, 4);
    let varyings = read!(list, TriangleList.vertices).address().memory(Sharing::Owned);
    let varyings = varyings.at(VertexLayout::VARYINGS as u32 * 4);
    let sources = [0, 1, 2].map(|corner| varyings.at(primitive[corner] * read!(list, TriangleList.vertex_bytes)));
    record.at(PREFETCHED_BYTES).prefetch();
    f.count(0, read!(f.args(), SetUpArgs.varying_bytes), 16, |offset| {
        let group = record.at(RECORD_BYTES).at(offset * 3);
        group.at(PREFETCHED_BYTES).prefetch();
        // Every four lanes copy the same four words, so this compiles to one 128-bit operation.
        let word = f.per_lane(|lane| lane % 4 * 4);
        let [a, b, c] = sources.map(|source| source.at(offset).load::<f32>(word));
        for (corner, value) in (0..).zip([a, b - a, c - a]) {
            group.at(16 * corner).store(word, value.cast::<u32>());
        }
    });
    let id_offset = read!(f.args(), SetUpArgs.id_offset);
    f.when(id_offset.ne(0), || record.store(id_offset, primitive[3]));
}
