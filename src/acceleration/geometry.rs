//! What a structure is built from. A primitive that lies outside its buffer is inactive, like one whose x is NaN.

use wide::f32x4;

use super::bounds::{Bounds, vector};
use crate::format::{Field, Format, Layout, Numeric};
use crate::ray::layout::{Header, Instance, Tag, Transform};
use crate::resource::{BufferSlice, IndexFormat};
use crate::runtime::Runtime;

#[derive(Clone, Debug)]
pub struct Geometry {
    pub primitives: Primitives,
    pub count: u32,
    pub is_opaque: bool,
}

#[derive(Clone, Debug)]
pub enum Primitives {
    Triangles(Triangles),
    /// Each is its lower corner and its upper one.
    Boxes {
        corners: BufferSlice,
        stride: usize,
    },
    /// Each is an `Instance`, or the device address of one.
    Instances {
        array: BufferSlice,
        has_addresses: bool,
    },
    /// Their address leads nowhere.
    Missing,
}

#[derive(Clone, Debug)]
pub struct Triangles {
    pub vertices: BufferSlice,
    pub stride: usize,
    pub format: Positions,
    pub indices: Option<(BufferSlice, IndexFormat)>,
    /// Holds a `Transform`.
    pub transform: Option<BufferSlice>,
}

/// How a vertex is stored.
#[derive(Clone, Copy, Debug)]
pub struct Positions {
    coordinate: Coordinate,
    has_z: bool,
}

#[derive(Clone, Copy, Debug)]
enum Coordinate {
    Float,
    Half,
    Snorm16,
    Unorm16,
    Snorm8,
    Unorm8,
}

impl Positions {
    /// Nothing unless structures can be built from the format.
    pub fn of(format: Format) -> Option<Self> {
        let Layout::Color(fields, numeric) = format.layout() else { return None };
        let [Some(x @ Field { offset: 0, .. }), Some(_), z, _] = fields.channels else { return None };
        let coordinate = match (numeric, x.bits) {
            (Numeric::Float, 32) => Coordinate::Float,
            (Numeric::Float, 16) => Coordinate::Half,
            (Numeric::Snorm, 16) => Coordinate::Snorm16,
            (Numeric::Unorm, 16) => Coordinate::Unorm16,
            (Numeric::Snorm, 8) => Coordinate::Snorm8,
            (Numeric::Unorm, 8) => Coordinate::Unorm8,
            _ => return None,
        };
        Some(Self { coordinate, has_z: z.is_some() })
    }

    #[inline(always)]
    fn read(self, buffer: &BufferSlice, offset: usize) -> Option<[f32; 3]> {
        Some(match self.coordinate {
            Coordinate::Float => self.read_as::<f32>(buffer, offset)?,
            Coordinate::Half => self.read_as(buffer, offset)?.map(|bits| half::f16::from_bits(bits).to_f32()),
            Coordinate::Snorm16 => normalized(self.read_as(buffer, offset)?, i16::MAX),
            Coordinate::Unorm16 => normalized(self.read_as(buffer, offset)?, u16::MAX),
            Coordinate::Snorm8 => normalized(self.read_as(buffer, offset)?, i8::MAX),
            Coordinate::Unorm8 => normalized(self.read_as(buffer, offset)?, u8::MAX),
        })
    }

    #[inline]
    fn read_as<T: bytemuck::Pod>(self, buffer: &BufferSlice, offset: usize) -> Option<[T; 3]> {
        if self.has_z { buffer.read(offset) } else { buffer.read(offset).map(|[x, y]: [T; 2]| [x, y, T::zeroed()]) }
    }
}

fn normalized<T: Copy + Into<f32>>(coordinates: [T; 3], one: T) -> [f32; 3] {
    coordinates.map(|coordinate| (coordinate.into() / one.into()).max(-1.0))
}

impl Triangles {
    /// Nothing unless all of it is there and finite.
    #[inline]
    pub(super) fn get(&self, primitive: usize) -> Option<[f32x4; 3]> {
        let indices = self.indices_of(primitive)?;
        let [a, b, c] = [self.vertex(indices[0])?, self.vertex(indices[1])?, self.vertex(indices[2])?];
        (a.is_finite() & b.is_finite() & c.is_finite()).all().then_some([a, b, c])
    }

    /// An infinite one is, so it needs a place in the tree in case an update brings it back.
    #[cold]
    fn is_active(&self, primitive: usize) -> bool {
        let has_x = |index| self.stored(index).is_some_and(|[x, _, _]| !x.is_nan());
        self.indices_of(primitive).is_some_and(|indices| indices.into_iter().all(has_x))
    }

    #[inline(always)]
    fn indices_of(&self, primitive: usize) -> Option<[usize; 3]> {
        Some(match &self.indices {
            None => [0, 1, 2].map(|corner| 3 * primitive + corner),
            Some((indices, IndexFormat::U8)) => indices.read::<[u8; 3]>(3 * primitive)?.map(usize::from),
            Some((indices, IndexFormat::U16)) => indices.read::<[u16; 3]>(6 * primitive)?.map(usize::from),
            Some((indices, IndexFormat::U32)) => indices.read::<[u32; 3]>(12 * primitive)?.map(|index| index as usize),
        })
    }

    #[inline(always)]
    fn stored(&self, index: usize) -> Option<[f32; 3]> {
        self.format.read(&self.vertices, index.checked_mul(self.stride)?)
    }

    #[inline]
    fn vertex(&self, index: usize) -> Option<f32x4> {
        let [x, y, z] = self.stored(index)?;
        Some(vector(match &self.transform {
            Some(rows) => rows.read::<Transform>(0)?.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3]),
            None => [x, y, z],
        }))
    }
}

#[inline]
pub(super) fn triangle_bounds([a, b, c]: [f32x4; 3]) -> Bounds {
    Bounds::point(a).union(Bounds::point(b)).union(Bounds::point(c))
}

/// Nothing if it holds nothing. An instance of instances counts as that, since a ray could go round in it for ever.
pub(super) fn instance_bounds(runtime: &Runtime, instance: &Instance) -> Option<Bounds> {
    let header = runtime.addressed(instance.address)?.read::<Header>(0);
    let header = header.filter(|header| header.leaves != Tag::Instance as u32)?;
    Bounds::between(header.bounds)?.transformed(&instance.to_world)
}

impl Primitives {
    /// Nothing if it is inactive, and empty if no ray can hit it until an update changes it.
    #[inline]
    pub(super) fn bounds(&self, runtime: &Runtime, primitive: usize) -> Option<Bounds> {
        match self {
            Self::Missing => None,
            Self::Triangles(triangles) => match triangles.get(primitive) {
                Some(vertices) => Some(triangle_bounds(vertices)),
                None => triangles.is_active(primitive).then_some(Bounds::EMPTY),
            },
            Self::Boxes { corners, stride } => {
                let corners: [[f32; 3]; 2] = corners.read(primitive.checked_mul(*stride)?)?;
                (!corners[0][0].is_nan()).then(|| Bounds::between(corners).unwrap_or(Bounds::EMPTY))
            }
            Self::Instances { .. } => {
                let instance = self.instance(runtime, primitive).filter(|instance| instance.address != 0)?;
                Some(instance_bounds(runtime, &instance).unwrap_or(Bounds::EMPTY))
            }
        }
    }

    pub(super) fn instance(&self, runtime: &Runtime, primitive: usize) -> Option<Instance> {
        match self {
            Self::Instances { array, has_addresses: false } => array.read(primitive * size_of::<Instance>()),
            Self::Instances { array, .. } => runtime.addressed(array.read(primitive * size_of::<u64>())?)?.read(0),
            _ => None,
        }
    }
}
