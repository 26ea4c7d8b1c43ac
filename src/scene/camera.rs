//! A camera that orbits a sphere and keeps it in view, and the light's view of the same.

use glam::camera::rh::{proj, view};
use glam::{DVec3, Mat4, Vec3};

use super::Origin;

pub const FIELD_OF_VIEW: f32 = 0.6;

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

/// What a camera looks at: a box, and the sphere round the box's centre that holds every point.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub low: Vec3,
    pub high: Vec3,
    pub radius: f32,
}

impl Bounds {
    pub const UNIT: Bounds = Bounds { low: Vec3::NEG_ONE, high: Vec3::ONE, radius: 1.0 };

    pub fn around(points: impl Iterator<Item = Vec3> + Clone) -> Bounds {
        let points = points.filter(|point| point.is_finite());
        let widen = |(low, high): (Vec3, Vec3), point| (low.min(point), high.max(point));
        let (low, high) = points.clone().fold((Vec3::MAX, Vec3::MIN), widen);
        let centre = Bounds { low, high, radius: 0.0 }.centre().as_dvec3();
        let radius = points.map(|point| point.as_dvec3().distance(centre)).fold(0.0, f64::max) as f32;
        Bounds { low, high, radius: if radius > 0.0 { radius } else { 1.0 } }
    }

    pub fn union(self, other: Bounds) -> Bounds {
        let low = self.low.min(other.low);
        let high = self.high.max(other.high);
        let reach = |part: Bounds| part.radius + part.centre().distance(0.5 * low + 0.5 * high);
        Bounds { low, high, radius: reach(self).max(reach(other)).min(0.5 * low.distance(high)).max(self.radius) }
    }

    pub fn centre(&self) -> Vec3 {
        0.5 * self.low + 0.5 * self.high
    }

    /// What to take from every position, so that floats can hold a mesh that lies far away, as a map's does.
    pub fn offset(&self) -> DVec3 {
        if self.centre().length() > 1000.0 * self.radius { self.centre().as_dvec3() } else { DVec3::ZERO }
    }

    /// glslViewer's measure of a scene, which places its light and its floor.
    pub fn area(&self) -> f32 {
        self.low.length().max(self.high.length()).max(0.5)
    }
}

pub struct Camera {
    pub eye: Vec3,
    pub target: Vec3,
    pub near: f32,
    pub far: f32,
    pub view: Mat4,
    pub projection: Mat4,
}

impl Camera {
    pub fn framing(subject: Bounds, orbit: Orbit, aspect: f32, origin: Origin) -> Camera {
        let narrower_half = libm::atanf(libm::tanf(FIELD_OF_VIEW / 2.0) * aspect.min(1.0));
        let distance = 1.05 * subject.radius / libm::sinf(narrower_half) / orbit.zoom;
        let (yaw_sin, yaw_cos) = libm::sincosf(orbit.yaw.to_radians());
        let (pitch_sin, pitch_cos) = libm::sincosf(orbit.pitch.to_radians());
        let back = Vec3::new(yaw_sin * pitch_cos, pitch_sin, yaw_cos * pitch_cos);
        let up = Vec3::new(-yaw_sin * pitch_sin, pitch_cos, -yaw_cos * pitch_sin);
        let target = subject.centre();
        let eye = target + distance * back;
        let perspective = match origin {
            Origin::TopLeft => proj::directx::perspective,
            Origin::BottomLeft => proj::opengl::perspective,
        };
        let near = 0.02 * distance;
        // This leaves room for what a vertex shader adds.
        let far = distance + 100.0 * subject.radius;
        let projection = perspective(FIELD_OF_VIEW, aspect, near, far);
        Camera { eye, target, near, far, view: view::look_to_mat4(eye, -back, up), projection }
    }

    /// The box that glslViewer's shadow map covers, on whose depth its shaders' biases depend.
    pub fn of_light(light: Vec3, area: f32) -> Camera {
        let eye = light.normalize_or(Vec3::Y);
        let up = if eye.cross(Vec3::Y).length_squared() > 1e-8 { Vec3::Y } else { Vec3::Z };
        let [side, near, far] = [2.0, -4.0, 8.0].map(|areas| areas * area);
        let projection = proj::opengl::orthographic(-side, side, -side, side, near, far);
        Camera { eye, target: Vec3::ZERO, near, far, view: view::look_to_mat4(eye, -eye, up), projection }
    }
}
