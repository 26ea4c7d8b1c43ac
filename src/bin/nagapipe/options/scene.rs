//! The files of a scene, and the options that say how it is played.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use nagapipe::Settings;
use nagapipe::internal::cache::Cache;
use nagapipe::internal::scene::gallery::DEMOS;
use nagapipe::internal::scene::{Canvas, Files, Moment, Mouse, Orbit, Request, Scene};

use super::values;
use crate::report;

const DEFAULT_SIZE: [u32; 2] = [1280, 720];
const DEFAULT_FPS: f64 = 60.0;

#[derive(Clone, clap::Args)]
pub struct SceneFiles {
    /// Shaders (.wgsl .frag .fs .glsl .vert .vs .spv), a Shadertoy export (.json), a mesh (.obj .ply .gltf .glb) and
    /// pictures (.png .jpg .hdr .exr ...)
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A built-in scene, in place of files
    #[arg(long, value_name = "NAME", conflicts_with = "files")]
    #[arg(value_parser = demo_names())]
    demo: Option<String>,
}

fn demo_names() -> PossibleValuesParser {
    PossibleValuesParser::new(DEMOS.iter().map(|demo| PossibleValue::new(demo.name).help(demo.about)))
}

impl SceneFiles {
    pub fn required(&self) -> anyhow::Result<Request> {
        self.request().context("name the files of a scene, or a built-in one with --demo")
    }

    /// `None` if neither files nor a demo are named.
    pub fn request(&self) -> Option<Request> {
        let demo = DEMOS.iter().find(|demo| Some(demo.name) == self.demo.as_deref()).map(|demo| demo.request());
        demo.or((!self.files.is_empty()).then(|| Request { files: self.files.clone(), ..Request::default() }))
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Scene")]
pub struct SceneOptions {
    /// Picture size in pixels [default: 1280x720]
    #[arg(long, value_name = "WxH", value_parser = values::size)]
    pub size: Option<[u32; 2]>,
    /// The time of frame 0
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = values::finite, allow_hyphen_values = true)]
    pub time: f64,
    /// Frames a second [default: 60, and 25 for a GIF]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    pub fps: Option<f64>,
    /// The frames 0..N or A..B, without the end
    #[arg(long, value_name = "N|A..B", value_parser = values::range::<u32>)]
    frames: Option<Range<u32>>,
    /// The same in seconds
    #[arg(long, value_name = "SECONDS", value_parser = values::range::<f64>, conflicts_with = "frames")]
    duration: Option<Range<f64>>,
    /// Where the pointer is, in pixels from the shader's origin
    #[arg(long, value_name = "X,Y", default_value = "0,0", value_parser = values::point, allow_hyphen_values = true)]
    mouse: [f64; 2],
    /// Sets a uniform, or a part such as `lights[0].position`. Matrices go column by column
    #[arg(long, value_name = "NAME=V[,V...]", value_parser = values::uniform)]
    uniform: Vec<(String, Vec<f64>)>,
    /// Binds a picture to a sampler
    #[arg(long, value_name = "NAME=FILE", value_parser = values::texture)]
    texture: Vec<(String, PathBuf)>,
    /// Samples for each pixel, to smooth the edges of triangles
    #[arg(long, value_name = "1|4", default_value = "1", value_parser = values::samples)]
    samples: u32,
    /// How many vertices a vertex shader makes without a mesh, as a list of triangles [default: 3]
    #[arg(long, value_name = "N")]
    vertices: Option<u32>,
    /// Where the camera is, in degrees round and above the mesh [default: 30,20,1]
    #[arg(long, value_name = "YAW,PITCH[,ZOOM]", value_parser = values::orbit, allow_hyphen_values = true)]
    camera: Option<Orbit>,
    /// Turns the camera round the mesh, by so many degrees a second
    #[arg(long, value_name = "DEGREES", default_value = "0", value_parser = values::finite, allow_hyphen_values = true)]
    pub spin: f64,
    /// Picks a shader from an export of several
    #[arg(long, value_name = "ID")]
    shader: Option<String>,
    /// Defines a GLSL macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Adds a folder for GLSL's #include
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
}

impl SceneOptions {
    /// Loads the files of `named` with these options, and shows the warnings.
    pub fn load(&self, named: &Request, files: &mut Files, settings: &Settings) -> anyhow::Result<Arc<Scene>> {
        let scene = self.load_quietly(named, files, settings)?;
        report::warnings(&scene.warnings);
        Ok(Arc::new(scene))
    }

    pub fn load_quietly(&self, named: &Request, files: &mut Files, settings: &Settings) -> anyhow::Result<Scene> {
        let request = Request {
            uniforms: self.uniform.clone(),
            textures: self.texture.clone(),
            vertices: self.vertices.or(named.vertices),
            shader: self.shader.clone(),
            defines: self.define.clone(),
            include_folders: self.include.clone(),
            ..named.clone()
        };
        Ok(Scene::load(&request, files, &Cache::new(&settings.cache))?)
    }

    /// Whether any option names a uniform or a sampler.
    pub fn has_names(&self) -> bool {
        !self.uniform.is_empty() || !self.texture.is_empty()
    }

    /// With 8 bits a channel.
    pub fn canvas(&self) -> Canvas {
        Canvas { size: self.size.unwrap_or(DEFAULT_SIZE), samples: self.samples, float: false }
    }

    pub fn rate(&self) -> f64 {
        self.fps.unwrap_or(DEFAULT_FPS)
    }

    /// The frames that `--frames` or `--duration` asks for.
    pub fn frames(&self) -> anyhow::Result<Option<Range<u32>>> {
        let Some(duration) = &self.duration else { return Ok(self.frames.clone()) };
        // The first frame at or after a time, whichever way a product such as 0.1 x 30 is rounded.
        let [start, end] = [duration.start, duration.end].map(|seconds| (seconds * self.rate() - 1e-6).ceil());
        ensure!(start < end && end <= u32::MAX.into(), "--duration must hold from 1 to {} frames", u32::MAX);
        Ok(Some(start as u32..end as u32))
    }

    pub fn moment(&self, frame: u32) -> Moment {
        let moment = Moment::recorded(frame, self.time, self.rate());
        let mut orbit = self.camera.unwrap_or_default();
        orbit.yaw += (self.spin * moment.time % 360.0) as f32;
        Moment { mouse: Mouse::at(self.mouse), orbit, ..moment }
    }
}
