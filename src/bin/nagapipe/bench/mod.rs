//! `nagapipe bench`: times scenes under each of several settings.

mod compare;
mod measure;
mod plot;
mod scenes;
mod table;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use nagapipe::Settings;
use nagapipe::internal::jit::Target;
use nagapipe::internal::scene::Files;
use nagapipe::settings::{Registers, Threads, VectorWidth};

use self::measure::Trial;
use crate::options::{Passes, SceneFiles, SceneOptions};
use crate::{report, save};

const EXAMPLES: &str = "\
Examples:
  nagapipe bench --plot widths.svg
  nagapipe bench a.frag b.wgsl shaders/
  nagapipe bench demo.frag --against vulkan
  nagapipe bench demo.frag --vector-widths 256 --register-counts 1,2,4 --thread-counts 1,2 --json";

/// Times scenes, or the built-in ones, at each vector width
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    files: SceneFiles,
    /// The widths to time [default: 128,256,512, or that of --vector-width]
    #[arg(long, value_name = "BITS,...", value_delimiter = ',')]
    vector_widths: Vec<VectorWidth>,
    /// The numbers of registers a value to time [default: that of --registers]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    register_counts: Vec<Registers>,
    /// The numbers of threads to time [default: that of --threads]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    thread_counts: Vec<Threads>,
    /// Frames to draw before timing, after the one that compiles
    #[arg(long, value_name = "N", default_value = "2")]
    warmup: u32,
    /// Frames to time
    #[arg(long, value_name = "N", default_value = "10")]
    runs: NonZeroU32,
    /// Also times the scene on another renderer
    #[arg(long, value_name = "RENDERER")]
    against: Option<Peer>,
    #[command(flatten)]
    passes: Passes,
    /// Draws the times as bars
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Prints an array with an object for each measurement
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: SceneOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Peer {
    /// The system's Vulkan driver
    Vulkan,
}

impl Arguments {
    /// Every combination, with the width changing fastest.
    fn sweep(&self, settings: &Settings, width: Option<VectorWidth>) -> Vec<Settings> {
        fn or<'a, T>(listed: &'a [T], default: &'a [T]) -> &'a [T] {
            if listed.is_empty() { default } else { listed }
        }
        let mut sweep = Vec::new();
        for &threads in or(&self.thread_counts, &[settings.threads]) {
            for &registers in or(&self.register_counts, &[settings.registers]) {
                for &vector_width in or(&self.vector_widths, or(width.as_slice(), VectorWidth::ALL)) {
                    sweep.push(Settings { vector_width, registers, threads, ..settings.clone() });
                }
            }
        }
        sweep
    }
}

/// `has_width` says whether the flag `--vector-width` was given.
pub fn run(arguments: &Arguments, settings: Settings, has_width: bool) -> anyhow::Result<ExitCode> {
    let width = has_width.then_some(settings.vector_width);
    Target::host(settings.cpu, settings.vector_width)?;
    arguments.plot.as_deref().map(|path| save::check_output(path, &["svg"])).transpose()?;
    let requests = scenes::requests(&arguments.files)?;
    let trial = Trial {
        sweep: arguments.sweep(&settings, width),
        peer: arguments.against.map(|Peer::Vulkan| measure::system_vulkan()).transpose()?,
        passes: arguments.passes.checked()?,
        options: &arguments.options,
        warmup: arguments.warmup,
        runs: arguments.runs.get(),
    };

    let progress = report::progress(requests.len() as u64 * trial.frames(), "frames");
    let mut scenes = Vec::new();
    for request in &requests {
        let scene = progress.suspend(|| arguments.options.load(request, &mut Files::default(), &settings))?;
        let measurements = trial.run(&scene, &progress)?;
        if !arguments.json {
            progress.suspend(|| report::result(table::of(&measurements)))?;
        }
        progress.suspend(|| report::warnings(&compare::warnings(&measurements)));
        scenes.push(measurements);
    }
    drop(progress);
    if arguments.json {
        report::result(serde_json::to_string_pretty(&scenes.iter().flatten().collect::<Vec<_>>())?)?;
    }
    arguments.plot.as_deref().map(|path| plot::write(path, &scenes)).transpose()?;
    let differs = scenes.iter().flatten().any(|measurement| measurement.identical == Some(false));
    Ok(if differs { report::DIFFERENCE_STATUS.into() } else { ExitCode::SUCCESS })
}
