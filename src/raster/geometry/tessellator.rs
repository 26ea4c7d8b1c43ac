//! Cuts a patch's domain into triangles or lines, as Vulkan's tessellator must.
//!
//! Coordinates are multiples of 2^-16. So `1 - u` is exact, and two patches cut the side that they share at the same
//! points, whichever way round each has it.

use super::primitives::Primitives;
use crate::limits::TESSELLATION_LEVEL;
use crate::pipeline::MAX_LANES;
use crate::pipeline::plan::TessellationMode;
use crate::pipeline::tessellation::TessellationLevels;
use crate::shader::{Domain, PrimitiveKind, Spacing};

const ONE: u32 = 1 << 16;

/// How the span from 0 to [`ONE`] is cut. With fractional spacing, the two segments nearest its middle are shorter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Subdivision {
    segments: u32,
    /// How many whole segments would fit, in units of 1 / [`ONE`].
    level: u32,
}

impl Subdivision {
    const WHOLE: Self = Self { segments: 1, level: ONE };

    fn new(level: f32, spacing: Spacing) -> Self {
        let most = TESSELLATION_LEVEL;
        let (least, most) = match spacing {
            Spacing::Equal => (1, most),
            Spacing::FractionalEven => (2, most),
            Spacing::FractionalOdd => (1, most - 1),
        };
        // A NaN becomes zero, and so the least.
        let level = ((level * ONE as f32).ceil() as u32).clamp(least * ONE, most * ONE);
        let whole = level.div_ceil(ONE);
        match spacing {
            Spacing::Equal => Self { segments: whole, level: whole * ONE },
            Spacing::FractionalEven => Self { segments: whole.next_multiple_of(2), level },
            Spacing::FractionalOdd => Self { segments: whole | 1, level },
        }
    }

    /// An inner level of one counts as a little more, so that there is an inner ring.
    fn with_inside(self, spacing: Spacing) -> Self {
        if self.segments == 1 { Self::new(1.0 + f32::EPSILON, spacing) } else { self }
    }

    /// Where cut `index` lies, from 0 to `segments`.
    fn cut(self, index: u32) -> u32 {
        let half = self.segments / 2;
        let whole_segments = |halves: u32| ((u64::from(halves) << 31) / u64::from(self.level)) as u32;
        match index {
            0 => 0,
            _ if index > half => ONE - self.cut(self.segments - index),
            _ if index < half => whole_segments(2 * index),
            _ if self.segments.is_multiple_of(2) => ONE / 2,
            // However short a segment is, its ends differ.
            _ => (ONE / 2 - whole_segments(1)).max(self.cut(index - 1) + 1),
        }
    }

    /// Whether it is an odd inner level of one. As on GPUs, the inner ring then lies on the sides.
    fn is_barely_cut(self) -> bool {
        self.level == ONE + 1 && self.segments == 3
    }

    /// [`Self::cut`] for a quad's grid.
    fn grid_cut(self, index: u32) -> u32 {
        if self.is_barely_cut() { index / 2 * ONE } else { self.cut(index) }
    }
}

/// All that decides a pattern.
#[derive(Clone, Copy, PartialEq)]
struct Recipe {
    mode: TessellationMode,
    outer: [Subdivision; 4],
    inner: [Subdivision; 2],
}

impl Recipe {
    /// Nothing if the patch is discarded.
    fn new(mode: TessellationMode, levels: TessellationLevels) -> Option<Self> {
        let (sides, axes) = match mode.domain {
            Domain::Isolines => (2, 0),
            Domain::Triangles => (3, 1),
            Domain::Quads => (4, 2),
        };
        if !levels.outer[..sides].iter().all(|&level| level > 0.0) {
            return None;
        }
        let mut recipe = Self { mode, outer: [Subdivision::WHOLE; 4], inner: [Subdivision::WHOLE; 2] };
        (0..sides).for_each(|side| recipe.outer[side] = Subdivision::new(levels.outer[side], mode.spacing));
        (0..axes).for_each(|axis| recipe.inner[axis] = Subdivision::new(levels.inner[axis], mode.spacing));
        if mode.domain == Domain::Isolines {
            recipe.outer[0] = Subdivision::new(levels.outer[0], Spacing::Equal);
        }
        Some(recipe)
    }

    fn is_uncut(&self) -> bool {
        self.outer.iter().chain(&self.inner).all(|cuts| cuts.segments == 1)
    }
}

/// A vertex on one side of a ring, and how far along the domain's side it lies.
#[derive(Clone, Copy)]
struct RingVertex {
    index: u32,
    along: u32,
}

/// A ring's sides, counter-clockwise. Each ends with the vertex that the next starts with.
type Ring = Vec<Vec<RingVertex>>;

/// The vertices of a patch, and the primitives between them.
#[derive(Default)]
pub struct Pattern {
    coordinates: Vec<[f32; 2]>,
    vertex_count: u32,
    kind: Option<PrimitiveKind>,
    lines: Vec<[u32; 2]>,
    triangles: Vec<[u32; 3]>,
}

/// Keeps the last pattern, since neighbouring patches mostly have the same levels.
#[derive(Default)]
pub struct Tessellator {
    recipe: Option<Recipe>,
    pattern: Pattern,
}

impl Tessellator {
    /// For a patch that starts with its [`TessellationLevels`]. Nothing if they discard it.
    pub fn pattern(&mut self, mode: TessellationMode, patch: &[u32]) -> Option<&Pattern> {
        let levels = bytemuck::cast_slice(&patch[..size_of::<TessellationLevels>() / 4])[0];
        let recipe = Recipe::new(mode, levels)?;
        if self.recipe.replace(recipe) != Some(recipe) {
            self.pattern.cut(&recipe);
        }
        Some(&self.pattern)
    }
}

impl Pattern {
    pub fn vertex_count(&self) -> u32 {
        self.vertex_count
    }

    /// Each vertex's u and v, and room for a vector more.
    pub fn padded_coordinates(&self) -> &[[f32; 2]] {
        &self.coordinates
    }

    /// Lists the primitives, for vertices whose slots count from `base`.
    pub fn connect(&self, base: u32, patch_id: u32, output: &mut impl Primitives) {
        match self.kind {
            Some(PrimitiveKind::Point) => (base..base + self.vertex_count).for_each(|at| output.push(&[at], patch_id)),
            Some(PrimitiveKind::Line) => {
                self.lines.iter().for_each(|&[a, b]| output.push(&[base + a, base + b], patch_id))
            }
            _ => output.push_triangles(&self.triangles, base, |_| patch_id),
        }
    }

    fn cut(&mut self, recipe: &Recipe) {
        self.coordinates.clear();
        self.lines.clear();
        self.triangles.clear();
        match recipe.mode.domain {
            Domain::Isolines => self.isolines(recipe),
            Domain::Triangles => self.triangle(recipe),
            Domain::Quads => self.quad(recipe),
        }
        if recipe.mode.clockwise {
            self.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        self.kind = Some(recipe.mode.produces());
        self.vertex_count = self.coordinates.len() as u32;
        self.coordinates.resize((self.vertex_count + MAX_LANES) as usize, [0.0; 2]);
    }

    fn vertex(&mut self, place: [u32; 2]) -> u32 {
        self.coordinates.push(place.map(|at| at as f32 / ONE as f32));
        self.coordinates.len() as u32 - 1
    }

    fn isolines(&mut self, recipe: &Recipe) {
        let [lines, along, ..] = recipe.outer;
        for v in (0..lines.segments).map(|line| lines.cut(line)) {
            for cut in 0..=along.segments {
                let vertex = self.vertex([along.cut(cut), v]);
                self.lines.extend((cut > 0).then(|| [vertex - 1, vertex]));
            }
        }
    }

    /// Makes the ring that lies `depth` cuts inside the sides. `place` gives the vertex that lies some way along one.
    fn ring(&mut self, sides: &[Subdivision], depth: u32, place: impl Fn(usize, u32) -> [u32; 2]) -> Ring {
        let first = self.coordinates.len() as u32;
        let count: u32 = sides.iter().map(|cuts| cuts.segments - 2 * depth).sum();
        let side = |(side, cuts): (usize, &Subdivision)| {
            let last = cuts.segments - depth;
            let vertex = |cut: u32| {
                let along = cuts.cut(cut);
                let next = self.coordinates.len() as u32;
                // A ring of no size is one vertex.
                let is_new = cut < last || (count == 0 && next == first);
                let index = if is_new { self.vertex(place(side, along)) } else { next };
                RingVertex { index: if index - first >= count { first } else { index }, along }
            };
            (depth..=last).map(vertex).collect()
        };
        sides.iter().enumerate().map(side).collect()
    }

    /// Fills the space between two rings, side by side.
    fn stitch(&mut self, outer: &Ring, inner: &Ring) {
        for (outer, inner) in outer.iter().zip(inner) {
            let mut rest = [&outer[..], &inner[..]];
            // Each triangle takes the next segment of the side on which that segment's middle comes first.
            let middle = |side: &[RingVertex]| side.get(1).map_or(u32::MAX, |next| side[0].along + next.along);
            while rest.iter().any(|side| side.len() > 1) {
                let taken = usize::from(middle(rest[1]) < middle(rest[0]));
                self.triangles.push([rest[0][0].index, rest[taken][1].index, rest[1][0].index]);
                rest[taken] = &rest[taken][1..];
            }
        }
    }

    /// Concentric triangles. Each one's vertices lie straight inwards from the cuts of the inner level.
    fn triangle(&mut self, recipe: &Recipe) {
        let place = |inset: u32| {
            move |side: usize, along: u32| {
                let along = along.clamp(inset, ONE - inset);
                let third = (inset + 1) / 3;
                let [start, end, opposite] = [ONE - along - third, along - third, 2 * third];
                [[start, end], [opposite, start], [end, opposite]][side]
            }
        };
        // From u = 1 to v = 1, on to w = 1, and back.
        let mut outer = self.ring(&[recipe.outer[2], recipe.outer[0], recipe.outer[1]], 0, place(0));
        if !recipe.is_uncut() {
            let cuts = recipe.inner[0].with_inside(recipe.mode.spacing);
            for depth in 1..=cuts.segments / 2 {
                let inner = match cuts.is_barely_cut() {
                    true => self.ring(&[cuts; 3], depth, |side, _| place(0)(side, 0)),
                    // However short the first segment is, the ring keeps off the sides.
                    false => self.ring(&[cuts; 3], depth, place(cuts.cut(depth).max(2))),
                };
                self.stitch(&outer, &inner);
                outer = inner;
            }
        }
        if outer[0].len() == 2 {
            self.triangles.push([0, 1, 2].map(|side| outer[side][0].index));
        }
    }

    /// A grid, inside one ring.
    fn quad(&mut self, recipe: &Recipe) {
        let place = |side: usize, along: u32| [[along, 0], [ONE, along], [ONE - along, ONE], [0, ONE - along]][side];
        let outer = self.ring(&[recipe.outer[1], recipe.outer[2], recipe.outer[3], recipe.outer[0]], 0, place);
        if recipe.is_uncut() {
            return self.triangles.extend([[0, 1, 2], [0, 2, 3]]);
        }

        let [across, up] = recipe.inner.map(|cuts| cuts.with_inside(recipe.mode.spacing));
        let [columns, rows] = [across.segments - 1, up.segments - 1];
        let first = self.coordinates.len() as u32;
        let at = |column: u32, row: u32| first + (row - 1) * columns + (column - 1);
        for row in 1..=rows {
            let v = up.grid_cut(row);
            for column in 1..=columns {
                self.vertex([across.grid_cut(column), v]);
                if row > 1 && column > 1 {
                    let [a, b, c, d] =
                        [at(column - 1, row - 1), at(column, row - 1), at(column, row), at(column - 1, row)];
                    // Diagonals point at the middle, as on GPUs, so that the pattern is symmetric.
                    let rises = (2 * column <= across.segments + 1) == (2 * row <= up.segments + 1);
                    self.triangles.extend(if rises { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] });
                }
            }
        }
        let side = |cuts: Subdivision, index: &dyn Fn(u32) -> u32| {
            (1..cuts.segments).map(|cut| RingVertex { index: index(cut), along: cuts.cut(cut) }).collect()
        };
        let inner = vec![
            side(across, &|cut| at(cut, 1)),
            side(up, &|cut| at(columns, cut)),
            side(across, &|cut| at(across.segments - cut, rows)),
            side(up, &|cut| at(1, up.segments - cut)),
        ];
        self.stitch(&outer, &inner);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const SPACINGS: [Spacing; 3] = [Spacing::Equal, Spacing::FractionalEven, Spacing::FractionalOdd];

    fn level() -> impl Strategy<Value = f32> {
        prop_oneof![0.5f32..6.0, 1f32..70.0, (1..6u8).prop_map(f32::from)]
    }

    #[test]
    fn a_quad_with_an_odd_inner_level_of_one_is_not_cut_along_it() {
        let mode = TessellationMode {
            domain: Domain::Quads,
            spacing: Spacing::FractionalOdd,
            clockwise: false,
            points: false,
        };
        let mut pattern = Pattern::default();
        pattern.cut(&Recipe::new(mode, TessellationLevels { outer: [1.0; 4], inner: [1.0, 3.0] }).unwrap());
        assert!(pattern.coordinates.iter().all(|&[u, _]| u == 0.0 || u == 1.0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..ProptestConfig::default() })]

        #[test]
        fn triangles_face_one_way_and_fill_their_domain(
            outer in prop::array::uniform4(level()),
            inner in prop::array::uniform2(level()),
            spacing in prop::sample::select(&SPACINGS[..]),
            domain in prop::sample::select(&[Domain::Triangles, Domain::Quads][..]),
        ) {
            let mode = TessellationMode { domain, spacing, clockwise: false, points: false };
            let mut pattern = Pattern::default();
            pattern.cut(&Recipe::new(mode, TessellationLevels { outer, inner }).unwrap());
            let mut total = 0.0;
            for triangle in &pattern.triangles {
                let [a, b, c] = triangle.map(|vertex| pattern.coordinates[vertex as usize].map(f64::from));
                let area = ((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])) / 2.0;
                prop_assert!(area >= 0.0, "{a:?} {b:?} {c:?}");
                total += area;
            }
            prop_assert_eq!(total, if domain == Domain::Quads { 1.0 } else { 0.5 });
        }

        #[test]
        fn cuts_ascend_and_are_the_same_from_either_end(level in level(), spacing in prop::sample::select(&SPACINGS[..])) {
            let cuts = Subdivision::new(level, spacing);
            for index in 1..=cuts.segments {
                prop_assert!(cuts.cut(index - 1) < cuts.cut(index));
                prop_assert_eq!(cuts.cut(index), ONE - cuts.cut(cuts.segments - index));
            }
        }
    }
}
