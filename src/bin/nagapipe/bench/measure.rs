//! Draws the same frames on each device in turn, so that whatever else slows the machine slows them all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::ProgressBar;
use nagapipe::Settings;
use nagapipe::internal::jit::{self, Target};
use nagapipe::internal::observer::{Observer, Purpose, Record};
use nagapipe::internal::scene::{Gpu, Moment, Player, Scene};

use super::compare;
use crate::options::SceneOptions;
use crate::profile::measure::Profile;
use crate::shaders;

/// One scene on one device. What only nagapipe can tell is missing for another renderer.
#[derive(Clone, Default, serde::Serialize)]
pub struct Measurement {
    pub scene: String,
    pub size: [u32; 2],
    pub renderer: String,
    pub vector_width: Option<u32>,
    /// Less than the width if the CPU has no registers so wide.
    pub register_bits: Option<u32>,
    pub registers: Option<&'static str>,
    /// Those of the largest shader.
    pub lanes: Option<u32>,
    /// The registers that hold those lanes.
    pub chosen_registers: Option<u32>,
    pub threads: Option<usize>,
    pub cpu: Option<String>,
    pub llvm: Option<String>,
    pub frame_ms: f64,
    pub times_ms: Vec<f64>,
    /// A plain kernel has no picture.
    pub megapixels_per_second: Option<f64>,
    /// The value of the setting that varies within its group, and the settings that the group shares.
    #[serde(skip)]
    pub label: String,
    #[serde(skip)]
    pub group: String,
    /// The label of the measurement in its group that `speedup` is over.
    pub baseline: Option<String>,
    pub speedup: Option<f64>,
    /// The quartiles of the single frames' speed-ups.
    pub speedup_range: Option<[f64; 2]>,
    /// Whether `speedup` can be trusted.
    pub steady: Option<bool>,
    pub active_share: Option<f64>,
    pub code_bytes: Option<u64>,
    pub compile_ms: Option<f64>,
    /// Whether every timed frame had the bytes of the first measurement's.
    pub identical: Option<bool>,
}

impl Measurement {
    /// The shortest time and the longest.
    pub fn extremes(&self) -> [f64; 2] {
        [0.0, 1.0].map(|share| compare::quantile(&self.times_ms, share))
    }
}

pub struct Trial<'a> {
    pub sweep: Vec<Settings>,
    pub peer: Option<Gpu>,
    pub passes: Option<nagapipe::internal::jit::Passes>,
    pub options: &'a SceneOptions,
    pub warmup: u32,
    pub runs: u32,
}

struct Contender {
    player: Player,
    times_ms: Vec<f64>,
    digest: blake3::Hasher,
}

pub fn system_vulkan() -> anyhow::Result<Gpu> {
    // Without validation layers, which would be timed too.
    let (backends, flags) = (wgpu::Backends::VULKAN, wgpu::InstanceFlags::empty());
    let descriptor =
        wgpu::InstanceDescriptor { backends, flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    Gpu::open(&wgpu::Instance::new(descriptor))
        .context("--against vulkan needs a Vulkan driver, such as that of mesa-vulkan-drivers")
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

impl Trial<'_> {
    /// How many frames one scene takes.
    pub fn frames(&self) -> u64 {
        let devices = (self.sweep.len() + usize::from(self.peer.is_some())) as u64;
        devices * (1 + u64::from(self.warmup) + u64::from(self.runs)) + self.sweep.len() as u64
    }

    pub fn run(&self, scene: &Arc<Scene>, progress: &ProgressBar) -> anyhow::Result<Vec<Measurement>> {
        let frames = self.options.frames()?.unwrap_or(0..u32::MAX);
        let first_frame = frames.start..frames.start + 1;
        let moments = frames.cycle().map(|frame| self.options.moment(frame));
        let first = moments.clone().next().expect("a range of frames is not empty");
        let start = |gpu: &Gpu| self.start(gpu, scene, &first).inspect(|_| progress.inc(1));

        let (mut measurements, mut contenders) = (Vec::new(), Vec::new());
        for settings in &self.sweep {
            // Counting slows the code, so it has a device of its own.
            let profile = Profile::measure(scene, self.options, settings, first_frame.clone(), 0, progress)?;
            let observer = Arc::new(Observer::new(Purpose::Measure, self.passes.clone()));
            let instance = nagapipe::internal::observed_instance(settings.clone(), Some(observer.clone()));
            contenders.push(start(&Gpu::open(&instance)?)?);
            let described = describe(settings, observer.take_records()?)?;
            measurements.push(Measurement { active_share: Some(profile.active_share), ..described });
        }
        if let Some(peer) = &self.peer {
            contenders.push(start(peer)?);
            measurements.push(Measurement { renderer: peer.adapter.get_info().name, ..Measurement::default() });
        }
        for (turn, moment) in (0..u64::from(self.warmup) + u64::from(self.runs)).zip(moments) {
            for contender in &mut contenders {
                contender.draw(&moment, turn >= self.warmup.into())?;
                progress.inc(1);
            }
        }
        Ok(complete(measurements, contenders))
    }

    /// Draws the frame that compiles.
    fn start(&self, gpu: &Gpu, scene: &Arc<Scene>, moment: &Moment) -> anyhow::Result<Contender> {
        let mut player = Player::new(gpu, scene.clone(), self.options.canvas())?;
        player.draw(moment)?;
        Ok(Contender { player, times_ms: Vec::new(), digest: blake3::Hasher::new() })
    }
}

impl Contender {
    fn draw(&mut self, moment: &Moment, is_timed: bool) -> anyhow::Result<()> {
        let start = Instant::now();
        self.player.draw(moment)?;
        if is_timed {
            self.times_ms.push(milliseconds(start.elapsed()));
            self.digest.update(self.player.read()?.as_bytes());
            for buffer in self.player.scene().written_buffers() {
                self.digest.update(&self.player.read_buffer(buffer)?);
            }
        }
        Ok(())
    }
}

fn describe(settings: &Settings, records: Vec<Record>) -> anyhow::Result<Measurement> {
    let target = Target::host(settings.cpu, settings.vector_width)?;
    let compile_ms = milliseconds(records.iter().map(|record| record.time).sum());
    let own = shaders::own_records(records);
    let lanes = shaders::lanes(&own);
    Ok(Measurement {
        renderer: "nagapipe".into(),
        vector_width: Some(settings.vector_width.bits()),
        register_bits: Some(target.register_bits),
        registers: Some(settings.registers.name()),
        lanes,
        chosen_registers: lanes.map(|lanes| lanes * 32 / settings.vector_width.bits()),
        threads: Some(settings.threads.get()),
        cpu: Some(target.cpu),
        llvm: Some(jit::llvm_version()),
        code_bytes: Some(own.iter().map(|record| record.code_bytes).sum()),
        compile_ms: Some(compile_ms),
        ..Measurement::default()
    })
}

/// Adds what the frames showed.
fn complete(described: Vec<Measurement>, contenders: Vec<Contender>) -> Vec<Measurement> {
    let reference = contenders[0].digest.finalize();
    let timed = |(described, Contender { player, times_ms, digest }): (Measurement, Contender)| {
        let (size, frame_ms) = (player.size(), compare::quantile(&times_ms, 0.5));
        Measurement {
            scene: player.scene().name.clone(),
            size,
            frame_ms,
            times_ms,
            megapixels_per_second: player
                .scene()
                .has_picture()
                .then(|| f64::from(size[0]) * f64::from(size[1]) / frame_ms / 1e3),
            identical: described.vector_width.map(|_| digest.finalize() == reference),
            ..described
        }
    };
    let mut all: Vec<_> = described.into_iter().zip(contenders).map(timed).collect();
    compare::compare(&mut all);
    all
}
