//! A camera that orbits a sphere and keeps it in view.

use glam::camera::rh::{proj, view};
use glam::{Mat4, Vec3};

use super::Origin;

const FIELD_OF_VIEW: f32 = 0.6;

/// Where the camera is, relative to what it looks at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orbit {
    /// Degrees round the vertical axis, from +z towards +x.
    pub yaw: f32,
    /// Degrees above the horizon.
    pub pitch: f32,
    /// At 1 the subject just fits; at 2 the camera is half as far.
    pub zoom: f32,
}

impl Default for Orbit {
    fn default() -> Orbit {
        Orbit { yaw: 30.0, pitch: 20.0, zoom: 1.0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sphere {
    pub centre: Vec3,
    pub radius: f32,
}

impl Sphere {
    pub const UNIT: Sphere = Sphere { centre: Vec3::ZERO, radius: 1.0 };

    pub fn around(points: impl Iterator<Item = Vec3> + Clone) -> Sphere {
        let points = points.filter(|point| point.is_finite());
        let bounds = |(low, high): (Vec3, Vec3), point| (low.min(point), high.max(point));
        let (low, high) = points.clone().fold((Vec3::MAX, Vec3::MIN), bounds);
        let centre = 0.5 * low + 0.5 * high;
        let radius = points.map(|point| point.as_dvec3().distance(centre.as_dvec3())).fold(0.0, f64::max) as f32;
        Sphere { centre, radius: if radius > 0.0 { radius } else { 1.0 } }
    }
}

pub struct Camera {
    pub eye: Vec3,
    pub light: Vec3,
    pub view: Mat4,
    pub projection: Mat4,
}

impl Camera {
    /// Leaves positions as they are, for geometry that is in clip space already.
    pub const FLAT: Camera = Camera { eye: Vec3::Z, light: Vec3::Z, view: Mat4::IDENTITY, projection: Mat4::IDENTITY };

    pub fn framing(subject: Sphere, orbit: Orbit, aspect: f32, origin: Origin) -> Camera {
        let narrower_half = libm::atanf(libm::tanf(FIELD_OF_VIEW / 2.0) * aspect.min(1.0));
        let distance = 1.05 * subject.radius / libm::sinf(narrower_half) / orbit.zoom;
        let (yaw_sin, yaw_cos) = libm::sincosf(orbit.yaw.to_radians());
        let (pitch_sin, pitch_cos) = libm::sincosf(orbit.pitch.to_radians());
        let back = Vec3::new(yaw_sin * pitch_cos, pitch_sin, yaw_cos * pitch_cos);
        let up = Vec3::new(-yaw_sin * pitch_sin, pitch_cos, -yaw_cos * pitch_sin);
        let eye = subject.centre + distance * back;
        let perspective = match origin {
            Origin::TopLeft => proj::directx::perspective,
            Origin::BottomLeft => proj::opengl::perspective,
        };
        // The far plane leaves room for what a vertex shader adds.
        let projection = perspective(FIELD_OF_VIEW, aspect, 0.02 * distance, distance + 100.0 * subject.radius);
        let light = subject.centre + subject.radius * Vec3::new(2.0, 4.0, 3.0);
        Camera { eye, light, view: view::look_to_mat4(eye, -back, up), projection }
    }
}
