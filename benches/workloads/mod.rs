//! What the benchmarks draw, on any wgpu device: whole frames, and one feature at a time.

mod bindings;
#[path = "../../tests/suite/kit/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod devices;
mod features;
mod frames;
pub mod growth;
mod kit;
mod matrices;
mod meshlets;
mod passes;
mod rays;
mod report;
mod resources;
mod staples;
mod timing;

pub use devices::{Gpu, LAVAPIPE};
pub use kit::Scene;
pub use report::{Comparison, is_chosen};
pub use timing::{median, median_times};

/// Those of the environment. Every routine gets its best code at once, since a steady frame is what is timed.
pub fn settings() -> nagapipe::Settings {
    nagapipe::Settings { tier: nagapipe::settings::Tier::Llvm, ..nagapipe::Settings::from_env().unwrap() }
}

/// Adds the steps of a frame to a scene, and gives the texture that they leave the picture in.
type Build = dyn Fn(&mut Scene) -> nagapipe::wgpu::TextureView;

pub struct Workload {
    pub family: &'static str,
    /// What a device needs beyond WebGPU's core.
    pub features: nagapipe::wgpu::Features,
    name: String,
    build: Box<Build>,
}

impl Workload {
    fn new(
        family: &'static str,
        name: &str,
        build: impl Fn(&mut Scene) -> nagapipe::wgpu::TextureView + 'static,
    ) -> Self {
        Workload { family, features: Default::default(), name: name.to_lowercase(), build: Box::new(build) }
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.family, self.name)
    }

    pub fn build<'a>(&self, gpu: &'a Gpu) -> Scene<'a> {
        Scene::new(gpu, &self.build)
    }
}

pub fn all() -> Vec<Workload> {
    let frames = staples::ALL.iter().chain(frames::ALL).map(|&(name, build)| Workload::new("frames", name, build));
    frames
        .chain(features::all())
        .chain(bindings::all())
        .chain(passes::all())
        .chain(rays::all())
        .chain([meshlets::workload(), matrices::workload()])
        .collect()
}
