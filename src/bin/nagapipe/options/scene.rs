//! The files of a scene, and the options that say how it is played.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use nagapipe::Settings;
use nagapipe::internal::cache::Cache;
use nagapipe::internal::scene::gallery::DEMOS;
use nagapipe::internal::scene::{Canvas, Files, Filling, Moment, Mouse, Orbit, Request, Scene};

use super::values;
use crate::report;

const DEFAULT_SIZE: [u32; 2] = [1280, 720];
const DEFAULT_FPS: f64 = 60.0;

#[derive(Clone, clap::Args)]
pub struct SceneFiles {
    /// Shaders (.wgsl .frag .fs .glsl .vert .vs .comp .spv), a Shadertoy export (.json), a mesh (.obj .ply .stl .gltf
    /// .glb), pictures (.png .jpg .hdr .exr ...), videos (.mp4 .webm ...) and sounds (.mp3 .wav ...)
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
    /// The time of frame 0 [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = values::finite, allow_hyphen_values = true)]
    time: Option<f64>,
    /// Frames a second [default: 60, and 25 for a GIF]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    pub fps: Option<f64>,
    /// The frames 0..N or A..B, without the end
    #[arg(long, value_name = "N|A..B", value_parser = values::range::<u32>)]
    frames: Option<Range<u32>>,
    /// The same in seconds
    #[arg(long, value_name = "SECONDS", value_parser = values::range::<f64>, conflicts_with = "frames")]
    duration: Option<Range<f64>>,
    /// Where the pointer is, in pixels from the shader's origin [default: 0,0]
    #[arg(long, value_name = "X,Y", value_parser = values::point, allow_hyphen_values = true)]
    mouse: Option<[f64; 2]>,
    /// Sets a uniform, or a part such as `lights[0].position`. Matrices go column by column
    #[arg(long, value_name = "NAME=V[,V...]", value_parser = values::uniform)]
    uniform: Vec<(String, Vec<f64>)>,
    /// Binds a picture, a video or a sound to a sampler
    #[arg(long, value_name = "NAME=FILE", value_parser = values::named_file)]
    texture: Vec<(String, PathBuf)>,
    /// Samples for each pixel, to smooth the edges of triangles [default: 1]
    #[arg(long, value_name = "1|2|4|8", value_parser = values::samples)]
    samples: Option<u32>,
    /// The dispatch of a compute shader without the storage texture `screen`
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = values::workgroups)]
    workgroups: Option<[u32; 3]>,
    /// Makes a storage buffer of so many zero bytes, or of a file's bytes
    #[arg(long, value_name = "NAME=BYTES|FILE", value_parser = values::buffer)]
    buffer: Vec<(String, Filling)>,
    /// How many vertices a vertex shader makes without a mesh, as a list of triangles [default: 3]
    #[arg(long, value_name = "N")]
    vertices: Option<u32>,
    /// Where the camera is, in degrees round and above the mesh [default: 30,20,1]
    #[arg(long, value_name = "YAW,PITCH[,ZOOM]", value_parser = values::orbit, allow_hyphen_values = true)]
    camera: Option<Orbit>,
    /// Turns the camera round the mesh, by so many degrees a second [default: 0]
    #[arg(long, value_name = "DEGREES", value_parser = values::finite, allow_hyphen_values = true)]
    spin: Option<f64>,
    /// Which glTF animation follows the time, looping [default: the first]
    #[arg(long, value_name = "NAME|NUMBER|none")]
    animation: Option<String>,
    /// A panorama that lights a mesh, and fills cube samplers, or a plain sky
    #[arg(long, value_name = "FILE|sky")]
    environment: Option<PathBuf>,
    /// Draws a mesh's edges over it
    #[arg(long)]
    wireframe: bool,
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
        let request = Request {
            uniforms: self.uniform.clone(),
            textures: self.texture.clone(),
            vertices: self.vertices.or(named.vertices),
            workgroups: self.workgroups,
            buffers: self.buffer.clone(),
            animation: self.animation.clone(),
            environment: self.environment.clone(),
            wireframe: self.wireframe,
            shader: self.shader.clone(),
            defines: self.define.clone(),
            include_folders: self.include.clone(),
            ..named.clone()
        };
        let scene = Scene::load(&request, files, &Cache::new(&settings.cache))?;
        report::warnings(&scene.warnings);
        Ok(Arc::new(scene))
    }

    /// These options, whose files are named from `folder`, and then those of `base` that they leave open.
    pub fn over(mut self, base: &SceneOptions, folder: &Path) -> SceneOptions {
        let textures = self.texture.iter_mut().map(|(_, path)| path);
        let buffers = self
            .buffer
            .iter_mut()
            .filter_map(|(_, filling)| if let Filling::File(path) = filling { Some(path) } else { None });
        textures
            .chain(buffers)
            .chain(self.environment.as_mut().filter(|path| path.as_os_str() != Request::SKY))
            .chain(&mut self.include)
            .for_each(|path| *path = folder.join(&path));
        let base = base.clone();
        let has_length = self.frames.is_some() || self.duration.is_some();
        SceneOptions {
            size: self.size.or(base.size),
            time: self.time.or(base.time),
            fps: self.fps.or(base.fps),
            frames: if has_length { self.frames } else { base.frames },
            duration: if has_length { self.duration } else { base.duration },
            mouse: self.mouse.or(base.mouse),
            // Of two with one name, the later counts.
            uniform: [base.uniform, self.uniform].concat(),
            texture: [base.texture, self.texture].concat(),
            buffer: [base.buffer, self.buffer].concat(),
            define: [base.define, self.define].concat(),
            include: [self.include, base.include].concat(),
            samples: self.samples.or(base.samples),
            workgroups: self.workgroups.or(base.workgroups),
            vertices: self.vertices.or(base.vertices),
            camera: self.camera.or(base.camera),
            spin: self.spin.or(base.spin),
            animation: self.animation.or(base.animation),
            environment: self.environment.or(base.environment),
            wireframe: self.wireframe || base.wireframe,
            shader: self.shader.or(base.shader),
        }
    }

    /// The options that name a part of a scene, as an `Unknown` spells them.
    pub fn names(&self) -> Vec<String> {
        let uniforms = self.uniform.iter().map(|(name, _)| format!("--uniform {name}"));
        let textures = self.texture.iter().map(|(name, _)| format!("--texture {name}"));
        let buffers = self.buffer.iter().map(|(name, _)| format!("--buffer {name}"));
        uniforms
            .chain(textures)
            .chain(buffers)
            .chain(self.animation.iter().map(|name| format!("--animation {name}")))
            .collect()
    }

    /// Degrees a second.
    pub fn spin(&self) -> f64 {
        self.spin.unwrap_or(0.0)
    }

    /// With 8 bits a channel.
    pub fn canvas(&self) -> Canvas {
        Canvas { size: self.size.unwrap_or(DEFAULT_SIZE), samples: self.samples.unwrap_or(1), float: false }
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
        let moment = Moment::recorded(frame, self.time.unwrap_or(0.0), self.rate());
        let mut orbit = self.camera.unwrap_or_default();
        orbit.yaw += (self.spin() * moment.time % 360.0) as f32;
        Moment { mouse: Mouse::at(self.mouse.unwrap_or_default()), orbit, ..moment }
    }
}
