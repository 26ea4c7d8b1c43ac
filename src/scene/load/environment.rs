//! The light that surrounds a scene: a cube for shaders to sample, its spherical harmonics, and the view of it.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use glam::{DVec3, Vec3};
use wgpu::TextureViewDimension as Dimension;

use super::material::{DISPLAY, built_in};
use super::{Loader, Request};
use crate::scene::picture::Picture;
use crate::scene::plan::{Depth, Draw, Filter, Geometry, Input, Pass, Sampling, Source, Target};
use crate::scene::size::Size;
use crate::scene::{Error, Origin};

/// glslViewer's names.
pub const CUBE_MAP: &str = "u_cubeMap";
pub const HARMONICS: &str = "u_SH";

pub const GIVE_ENVIRONMENT: &str = "give a panorama with --environment FILE, or try --environment sky";

/// What glslViewer multiplies the mean of the texels by.
const HARMONICS_SCALE: f64 = 32.0;

/// What `--environment sky` gives.
static SKY: LazyLock<Arc<Picture>> = LazyLock::new(|| {
    let [ground, horizon, zenith] = [[0.3, 0.28, 0.26], [0.9, 0.92, 0.95], [0.3, 0.48, 0.85]].map(Vec3::from);
    let color = |direction: Vec3| {
        let sky = horizon.lerp(zenith, direction.y.max(0.0).sqrt());
        sky.lerp(ground, (-8.0 * direction.y).clamp(0.0, 1.0)).extend(1.0).into()
    };
    Arc::new(Picture::painted_cube(32, color))
});

fn cube_input(picture: Arc<Picture>, srgb: bool) -> Input {
    Input { source: Source::Picture { picture, flip: false, srgb }, sampling: Sampling::clamped(Filter::Mipmap) }
}

impl Loader<'_> {
    /// The environment, which must have been given.
    fn cube(&mut self, is_for_viewer: bool) -> Result<Arc<Picture>, Error> {
        let path = self.request.environment.as_ref().expect("there is an environment");
        self.read.insert(path.clone());
        match &self.decoded.viewers_cube {
            _ if path == Path::new(Request::SKY) => Ok(SKY.clone()),
            _ if !is_for_viewer => self.picture(path, Dimension::Cube),
            Some(cube) => Ok(cube.clone()),
            None => Ok(self.decoded.viewers_cube.insert(Picture::viewers_cube(self.files, path)?.into()).clone()),
        }
    }

    /// For the built-in shaders, which decode a picture of 8 bits as sRGB. Only glslViewer's scenes have those beside
    /// the user's.
    pub(super) fn environment(&mut self) -> Result<Input, Error> {
        Ok(cube_input(self.cube(!self.parts.shaders.is_empty())?, true))
    }

    /// Fills the cube samplers that are still free, and the harmonics.
    pub(super) fn bind_environment(&mut self, draw: &mut Draw) -> Result<(), Error> {
        if self.request.environment.is_none() {
            return Ok(());
        }
        for (name, dimension) in draw.program.textures() {
            if dimension == Dimension::Cube && !draw.inputs.contains_key(name) {
                let cube = self.cube(name == CUBE_MAP || draw.program.is_for_viewer())?;
                draw.inputs.insert(name.into(), cube_input(cube, false));
            }
        }
        if draw.program.reads(HARMONICS) {
            let cube = self.cube(true)?;
            let harmonics = self.decoded.harmonics.get_or_insert_with(|| harmonics(&cube));
            draw.set(HARMONICS, harmonics.iter().flat_map(DVec3::to_array));
        }
        Ok(())
    }

    fn environment_draw(&mut self, entry: &str) -> Result<Draw, Error> {
        let shader = built_in("environment", &[include_str!("material/environment.wgsl"), DISPLAY])?;
        let mut draw = Draw::new(Arc::new(shader.program(Some(entry), false)?), Geometry::COVER);
        draw.inputs.insert("environment".into(), self.environment()?);
        Ok(draw)
    }

    /// Shows the environment behind a mesh. The target of the user's shaders encodes nothing, so this must.
    pub(super) fn backdrop(&mut self, origin: Origin) -> Result<Draw, Error> {
        let mut draw = self.environment_draw("backdrop")?;
        draw.set("upwards", [if origin == Origin::BottomLeft { 1 } else { -1 }]);
        draw.set("encodes", [!self.parts.shaders.is_empty()]);
        draw.state.depth = Depth::Ignore;
        Ok(draw)
    }

    /// Five small panoramas, one under the other, each blurred for a rougher surface than the last.
    pub(super) fn reflections(&mut self) -> Result<Pass, Error> {
        let pass = Pass::covering(Target::Reflections, vec![self.environment_draw("blur")?]);
        Ok(Pass { size: Size::Fixed([128, 5 * 64]), ..pass })
    }
}

/// The first three bands, convolved with a cosine. They are weighed as in glslViewer, whose shaders count on it: by the
/// cube of a texel's distance, where its solid angle would divide by that.
fn harmonics(cube: &Picture) -> [DVec3; 9] {
    let mut sums = [DVec3::ZERO; 9];
    let mut total = 0.0;
    for (color, place) in cube.cube_texels() {
        let DVec3 { x, y, z } = place.as_dvec3().normalize();
        let texel_weight = f64::from(place.length() * place.length_squared());
        let first = 0.488603 * 2.0 / 3.0;
        let second = 1.092548 / 4.0;
        let basis = [
            0.282095,
            -first * y,
            first * z,
            -first * x,
            second * x * y,
            -second * y * z,
            0.315392 / 4.0 * (3.0 * z * z - 1.0),
            -second * x * z,
            0.5 * second * (x * x - y * y),
        ];
        sums.iter_mut().zip(basis).for_each(|(sum, weight)| *sum += color.as_dvec3() * weight * texel_weight);
        total += 1.0;
    }
    sums.map(|sum| sum * HARMONICS_SCALE / total)
}
