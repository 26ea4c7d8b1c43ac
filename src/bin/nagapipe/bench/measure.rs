//! Draws the same frames on each device in turn, so that whatever else slows the machine slows them all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::ProgressBar;
use nagapipe::Settings;
use nagapipe::internal::jit::{self, Target};
use nagapipe::internal::observer::{Observer, Purpose, Record};
use nagapipe::internal::scene::{Gpu, Moment, Player, Scene};

use crate::compile::is_of_scene;
use crate::options::SceneOptions;

/// One scene on one device. What only nagapipe can tell is missing for another renderer.
#[derive(Default, serde::Serialize)]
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
    pub threads: Option<usize>,
    pub cpu: Option<String>,
    pub llvm: Option<String>,
    pub frame_ms: f64,
    pub times_ms: Vec<f64>,
    pub megapixels_per_second: f64,
    /// Over 128 bits, with the other settings equal.
    pub speedup: Option<f64>,
    pub active_share: Option<f64>,
    pub code_bytes: Option<u64>,
    pub compile_ms: Option<f64>,
    /// Whether every timed frame had the bytes of the first measurement's.
    pub identical: Option<bool>,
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
        let moments = frames.cycle().map(|frame| self.options.moment(frame));
        let first = moments.clone().next().expect("a range of frames is not empty");
        let start = |gpu: &Gpu| self.start(gpu, scene, &first).inspect(|_| progress.inc(1));

        let (mut measurements, mut contenders) = (Vec::new(), Vec::new());
        for settings in &self.sweep {
            // Counting slows the code, so it has a device of its own.
            let (counting, counts) = self.open(settings, Purpose::CountLanes)?;
            start(&counting)?;
            drop(counting);
            let (gpu, observer) = self.open(settings, Purpose::Measure)?;
            contenders.push(start(&gpu)?);
            measurements.push(Measurement {
                active_share: counts.active_share(),
                ..describe(settings, &observer.take_records()?)?
            });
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

    fn open(&self, settings: &Settings, purpose: Purpose) -> anyhow::Result<(Gpu, Arc<Observer>)> {
        let observer = Arc::new(Observer::new(purpose, self.passes.clone()));
        let instance = nagapipe::internal::observed_instance(settings.clone(), Some(observer.clone()));
        Ok((Gpu::open(&instance)?, observer))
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
        }
        Ok(())
    }
}

fn describe(settings: &Settings, records: &[Record]) -> anyhow::Result<Measurement> {
    let target = Target::host(settings.cpu, settings.vector_width)?;
    let shaders = records.iter().filter(|record| is_of_scene(record));
    Ok(Measurement {
        renderer: "nagapipe".into(),
        vector_width: Some(settings.vector_width.bits()),
        register_bits: Some(target.register_bits),
        registers: Some(settings.registers.name()),
        lanes: shaders.clone().max_by_key(|record| record.code_bytes).map(|record| record.routine.lanes),
        threads: Some(settings.threads.get()),
        cpu: Some(target.cpu),
        llvm: Some(jit::llvm_version()),
        code_bytes: Some(shaders.map(|record| record.code_bytes).sum()),
        compile_ms: Some(milliseconds(records.iter().map(|record| record.time).sum())),
        ..Measurement::default()
    })
}

/// Adds what the frames showed.
fn complete(described: Vec<Measurement>, contenders: Vec<Contender>) -> Vec<Measurement> {
    let reference = contenders[0].digest.finalize();
    let timed = |(described, Contender { player, times_ms, digest }): (Measurement, Contender)| {
        let (size, frame_ms) = (player.size(), median(times_ms.clone()));
        Measurement {
            scene: player.scene().name.clone(),
            size,
            frame_ms,
            times_ms,
            megapixels_per_second: f64::from(size[0]) * f64::from(size[1]) / frame_ms / 1e3,
            identical: described.vector_width.map(|_| digest.finalize() == reference),
            ..described
        }
    };
    let mut all: Vec<_> = described.into_iter().zip(contenders).map(timed).collect();
    for at in 0..all.len() {
        let narrowest = (Some(128), all[at].registers, all[at].threads);
        let base = all.iter().find(|other| (other.vector_width, other.registers, other.threads) == narrowest);
        all[at].speedup = base.map(|base| base.frame_ms / all[at].frame_ms);
    }
    all
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) / 2].midpoint(times[times.len() / 2])
}
