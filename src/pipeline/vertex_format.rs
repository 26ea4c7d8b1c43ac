//! How a shaded vertex lies in memory: for the next shader, or for the rasterizer.

use super::args::read_each;
use super::constants::{DrawConstants, SUBPIXELS};
use super::varyings::VaryingSource;
use crate::ir::{F32, Memory, U32, Word};
use crate::limits;
use crate::shader::{BuiltIn, Interface, Interpolation, Outputs, Semantic};

/// What a stage writes for each vertex.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum VertexFormat {
    Linked(LinkedFormat),
    Raster(RasterFormat),
}

impl VertexFormat {
    /// A multiple of four.
    pub fn words(&self) -> usize {
        match self {
            Self::Linked(format) => format.words(),
            Self::Raster(format) => format.layout.words(),
        }
    }

    pub fn bytes(&self) -> u32 {
        4 * self.words() as u32
    }

    /// The words of a vertex. `draw` has the [`DrawConstants`] of each viewport.
    pub fn encode<'f>(&self, draw: Memory<'f>, interface: &Interface, outputs: &Outputs<'f>) -> Vec<U32<'f>> {
        self.encode_from(draw, &|semantic| outputs.get(interface, semantic))
    }

    /// The same for a vertex whose `output` gives what its shader has.
    pub fn encode_from<'f>(&self, draw: Memory<'f>, output: &dyn Fn(Semantic) -> Option<Word<'f>>) -> Vec<U32<'f>> {
        let vertex = Shaded { draw, output };
        let mut words = match self {
            Self::Linked(format) => format.0.iter().map(|&semantic| vertex.get(semantic).to_bits()).collect(),
            Self::Raster(format) => format.encode(&vertex),
        };
        words.resize(self.words(), draw.builder().constant(0));
        words
    }
}

/// A word for each thing that the next shader reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinkedFormat(pub Vec<Semantic>);

impl LinkedFormat {
    pub fn words(&self) -> usize {
        self.0.len().next_multiple_of(4)
    }

    pub fn bytes(&self) -> u32 {
        4 * self.words() as u32
    }

    pub fn find(&self, semantic: Semantic) -> Option<u32> {
        self.0.iter().position(|&held| held == semantic).map(|word| word as u32)
    }
}

/// Where the words of a vertex are, for the rasterizer. Each part is padded to four words.
///
/// ```text
///  window     x and y in pixels, depth and 1/w; or, outside some plane, a NaN and a bit for each such plane
///  position   x, y, z and w in clip space
///  varyings   what the fragment stage interpolates
///  extras     clip distances, cull distances, then whichever it has of the point's size, layer and viewport
///  captured   what transform feedback records
/// ```
///
/// Planes are numbered as in [`plane_distances`], followed by the clip and cull distances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VertexLayout {
    pub varyings: u32,
    pub clip_distances: u32,
    pub cull_distances: u32,
    pub has_point_size: bool,
    pub has_layer: bool,
    pub has_viewport: bool,
    pub captured: u32,
}

impl VertexLayout {
    pub const POSITION: usize = 4;
    /// The corners of a polygon's outline need no position any more, and keep the polygon's depth slope in its place.
    pub const POLYGON_SLOPE: usize = Self::POSITION;
    pub const VARYINGS: usize = 8;
    /// The least w that is projected, which keeps its reciprocal finite.
    pub const LEAST_W: f32 = 1e-30;

    pub fn varying_words(self) -> usize {
        self.varyings.next_multiple_of(4) as usize
    }

    pub fn distances(self) -> usize {
        Self::VARYINGS + self.varying_words()
    }

    fn after_distances(self, present: &[bool]) -> usize {
        let words = present.iter().filter(|&&is_present| is_present).count();
        self.distances() + (self.clip_distances + self.cull_distances) as usize + words
    }

    pub fn point_size(self) -> Option<usize> {
        self.has_point_size.then(|| self.after_distances(&[]))
    }

    pub fn layer(self) -> Option<usize> {
        self.has_layer.then(|| self.after_distances(&[self.has_point_size]))
    }

    pub fn viewport(self) -> Option<usize> {
        self.has_viewport.then(|| self.after_distances(&[self.has_point_size, self.has_layer]))
    }

    pub fn captures(self) -> usize {
        self.after_distances(&[self.has_point_size, self.has_layer, self.has_viewport]).next_multiple_of(4)
    }

    pub fn words(self) -> usize {
        self.captures() + self.captured.next_multiple_of(4) as usize
    }
}

/// How far a position is inside the guard band's four planes, the near plane and the far plane.
pub fn plane_distances<T>([x, y, z, w]: [T; 4], [[left, right], [top, bottom]]: [[T; 2]; 2]) -> [T; 6]
where
    T: Copy + std::ops::Sub<Output = T> + std::ops::Mul<Output = T>,
{
    [x - left * w, right * w - x, y - top * w, bottom * w - y, z, w - z]
}

/// The planes of [`plane_distances`] that bound depth.
pub const DEPTH_PLANES: std::ops::Range<usize> = 4..6;

/// What the last shader before the rasterizer writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RasterFormat {
    pub layout: VertexLayout,
    pub varyings: Vec<(VaryingSource, Interpolation)>,
    pub captured: Vec<Semantic>,
    pub unclipped_depth: bool,
    /// The near plane is at z = -w, as in OpenGL.
    pub negative_depth: bool,
}

/// A vertex as its shader left it.
struct Shaded<'a, 'f> {
    draw: Memory<'f>,
    output: &'a dyn Fn(Semantic) -> Option<Word<'f>>,
}

impl<'f> Shaded<'_, 'f> {
    /// An output that the shader lacks is zero.
    fn get(&self, semantic: Semantic) -> Word<'f> {
        (self.output)(semantic).unwrap_or_else(|| self.draw.builder().constant(0u32).word())
    }

    fn built_in(&self, built_in: BuiltIn, component: u32) -> Word<'f> {
        self.get(Semantic::BuiltIn(built_in, component))
    }
}

impl RasterFormat {
    fn encode<'f>(&self, vertex: &Shaded<'_, 'f>) -> Vec<U32<'f>> {
        let layout = self.layout;
        let zero = vertex.draw.builder().constant(0u32);
        let float = |built_in, component| vertex.built_in(built_in, component).typed::<f32>();
        let mut position = [0, 1, 2, 3].map(|axis| float(BuiltIn::Position, axis));
        if self.negative_depth {
            position[2] = (position[2] + position[3]) * 0.5;
        }
        let clip = (0..layout.clip_distances).map(|plane| float(BuiltIn::ClipDistance, plane));
        let cull = (0..layout.cull_distances).map(|plane| float(BuiltIn::CullDistance, plane));
        let distances: Vec<_> = clip.chain(cull).collect();
        let viewport = vertex.built_in(BuiltIn::ViewportIndex, 0).typed::<u32>().min(limits::VIEWPORTS - 1);
        let window = self.project(vertex.draw, viewport, position, &distances);

        let mut words: Vec<U32> = window.into_iter().chain(position).map(F32::cast).collect();
        words.extend(self.varyings.iter().map(|&varying| match varying {
            (VaryingSource::Output(semantic), Interpolation::Flat) => vertex.get(semantic).to_bits(),
            // Only what is flat can be read as bits, so the other NaNs need not be canonical.
            (VaryingSource::Output(semantic), _) => vertex.get(semantic).typed(),
            (VaryingSource::LineSide(_), _) => zero,
        }));
        words.resize(layout.distances(), zero);
        words.extend(distances.into_iter().map(F32::cast));
        words.extend(layout.has_point_size.then(|| float(BuiltIn::PointSize, 0).cast()));
        words.extend(layout.has_layer.then(|| vertex.built_in(BuiltIn::Layer, 0).typed()));
        words.extend(layout.has_viewport.then_some(viewport));
        words.resize(layout.captures(), zero);
        words.extend(self.captured.iter().map(|&semantic| vertex.get(semantic).to_bits()));
        words
    }

    fn project<'f>(
        &self,
        draw: Memory<'f>,
        viewport: U32<'f>,
        position: [F32<'f>; 4],
        distances: &[F32<'f>],
    ) -> [F32<'f>; 4] {
        let f = draw.builder();
        let viewport = if self.layout.has_viewport { viewport } else { f.constant(0) };
        let [left, right, top, bottom] = read_each!(draw, viewport, DrawConstants.guard);
        let planes = plane_distances(position, [[left, right], [top, bottom]]).into_iter().chain(distances.to_vec());
        let planes = planes.enumerate().filter(|(plane, _)| !(self.unclipped_depth && DEPTH_PLANES.contains(plane)));
        let outside =
            planes.fold(f.constant(0u32), |bits, (plane, distance)| distance.ge(0.0).select(bits, bits | 1 << plane));
        let is_inside = outside.eq(0) & position[3].gt(VertexLayout::LEAST_W);

        let scale: [_; 3] = read_each!(draw, viewport, DrawConstants.scale);
        let offset: [_; 3] = read_each!(draw, viewport, DrawConstants.offset);
        let inverse_w = 1.0 / position[3];
        let [x, y, z] = [0, 1, 2].map(|axis| (position[axis] * inverse_w).mul_add(scale[axis], offset[axis]));
        let snap = |pixels: F32<'f>| (pixels * SUBPIXELS as f32).round() / SUBPIXELS as f32;
        [is_inside.select(snap(x), f32::NAN), is_inside.select(snap(y), outside.cast::<f32>()), z, inverse_w]
    }
}
