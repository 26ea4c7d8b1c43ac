//! Boxes along the axes.

use wide::f32x4;

use crate::ray::layout::Transform;

/// The fourth lanes are zero or infinite, and mean nothing. No lane is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub lower: f32x4,
    pub upper: f32x4,
}

pub fn vector([x, y, z]: [f32; 3]) -> f32x4 {
    f32x4::from_array([x, y, z, 0.0])
}

impl Bounds {
    pub const EMPTY: Self = Self { lower: f32x4::INFINITY, upper: f32x4::NEG_INFINITY };

    /// Nothing if a corner is NaN or they are crossed.
    pub fn between(corners: [[f32; 3]; 2]) -> Option<Self> {
        // From +0 to -0, the area's sign would depend on the CPU's minima.
        let [lower, upper] = corners.map(|corner| vector(corner) + f32x4::ZERO);
        lower.simd_le(upper).all().then_some(Self { lower, upper })
    }

    pub fn point(point: f32x4) -> Self {
        Self { lower: point, upper: point }
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { lower: self.lower.fast_min(other.lower), upper: self.upper.fast_max(other.upper) }
    }

    /// Half of its surface.
    #[inline]
    pub fn area(self) -> f32 {
        let [x, y, z, _] = (self.upper - self.lower).to_array();
        x * y + (x + y) * z
    }

    /// Adding zero drops the sign of a zero, on which CPUs' minima disagree.
    pub fn corners(self) -> [[f32; 3]; 2] {
        [self.lower, self.upper].map(|corner| {
            let [x, y, z, _] = (corner + f32x4::ZERO).to_array();
            [x, y, z]
        })
    }

    /// A box around this one in another space, with room for the rounding of rays that are taken back from there.
    pub fn transformed(self, transform: &Transform) -> Option<Self> {
        let [lower, upper] = self.corners();
        let ends = transform.map(|row| {
            let (mut ends, mut size) = ([row[3]; 2], row[3].abs());
            for axis in (0..3).filter(|&axis| row[axis] != 0.0) {
                let [a, b] = [lower[axis] * row[axis], upper[axis] * row[axis]];
                ends = [ends[0] + a.min(b), ends[1] + a.max(b)];
                size += a.abs().max(b.abs());
            }
            let margin = 8.0 * f32::EPSILON * size;
            [ends[0] - margin, ends[1] + margin]
        });
        Self::between([0, 1].map(|side| ends.map(|ends| ends[side])))
    }
}
