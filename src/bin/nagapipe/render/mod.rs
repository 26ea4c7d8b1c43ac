//! `nagapipe render`: draws a scene to files.

mod check;
mod gif;
mod output;
mod palette;
mod video;

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::ensure;
use nagapipe::Settings;
use nagapipe::internal::scene::{Canvas, Files, Gpu, Player, Request, Unknown};

use self::check::Check;
use self::output::{Output, Sink};
use crate::options::{SceneFiles, SceneOptions, Shard, named_file};
use crate::{report, save};

const EXAMPLES: &str = "\
Examples:
  nagapipe render demo.frag -o demo.png --size 1920x1080 --time 2.5
  nagapipe render toy.frag noise.png -o loop.gif --size 480x270 --duration 3
  nagapipe render export.json -o film.mp4 --duration 20
  nagapipe render model.glb -o turn.mp4 --duration 6 --spin 60 --samples 4
  nagapipe render lit.vert lit.frag bunny.obj --uniform lightPos=1,2,3 -o bunny.png
  nagapipe render sum.comp --workgroups 64 --buffer In=in.bin --buffer Out=256 --save-buffer Out=out.bin
  nagapipe render demo.wgsl -o frame_%04d.png --frames 600 --shard 2/4";

/// Draws a scene without a window
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    files: SceneFiles,
    /// A .png, .jpg or .exr of the last frame, or of each with a name like frame_%04d.png; a .gif; an .mp4; or `-` for
    /// a PNG on standard output
    #[arg(short, long, value_name = "OUT", default_value = "out.png")]
    output: PathBuf,
    /// Writes only the K-th of N shares of the numbered frames
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Also lists NaN or infinite outputs and indices out of range, which GPUs draw differently; any gives status 1
    #[arg(long)]
    check: bool,
    /// Also writes what a storage buffer holds after the last frame
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    save_buffer: Vec<(String, PathBuf)>,
    #[command(flatten)]
    options: SceneOptions,
}

pub fn run(arguments: &Arguments, settings: Settings) -> anyhow::Result<ExitCode> {
    let request = Request { keeps_lines: arguments.check, ..arguments.files.required()? };
    let output = Output::named(&arguments.output)?;
    let mut options = arguments.options.clone();
    options.fps = output.rate(options.fps)?;
    let asked = frames(&output, options.frames()?, arguments.shard)?;
    let frames = if output.is_animation() || output.is_numbered() { asked.clone() } else { asked.end - 1..asked.end };

    let mut files = Files::default();
    let scene = options.load(&request, &mut files, &settings)?;
    output.check(frames.clone(), files.wanted())?;
    for (name, path) in &arguments.save_buffer {
        scene.buffer(name).map_err(|unknown| Unknown { option: format!("--save-buffer {name}"), ..unknown })?;
        let is_input =
            |input: &Path| input.canonicalize().ok().zip(path.canonicalize().ok()).is_some_and(|(a, b)| a == b);
        ensure!(!files.wanted().any(is_input), "cannot write {}: it is an input", path.display());
        save::check_writable(path)?;
    }
    let canvas = Canvas { float: output.is_float(), ..options.canvas() };
    let sink = output.open(canvas.size, options.rate(), scene.soundtrack(options.moment(frames.start).time))?;
    let (mut check, origin) = (arguments.check.then(Check::new), scene.origin);
    let drawn = scene.frames_to_draw(if arguments.check { asked } else { frames.clone() });
    let observer = check.as_ref().map(|check| check.observer.clone());
    let mut player =
        Player::new(&Gpu::open(&nagapipe::internal::observed_instance(settings, observer))?, scene, canvas)?;
    record(&mut player, &options, drawn, frames.clone(), sink, check.as_mut())?;
    for (name, path) in &arguments.save_buffer {
        let bytes = player.read_buffer(name)?;
        save::atomically(path, |file| file.write_all(&bytes))?;
    }
    let mut findings = check.iter().flat_map(|check| check.lines(origin));
    if output.is_standard_output() {
        findings.for_each(report::note);
    } else {
        findings.try_for_each(report::result)?;
        output.names(frames).map(report::result).transpose()?;
    }
    Ok(check.as_ref().map_or(ExitCode::SUCCESS, Check::status))
}

/// The frames that this run is asked for.
fn frames(output: &Output, asked: Option<Range<u32>>, shard: Option<Shard>) -> anyhow::Result<Range<u32>> {
    ensure!(asked.is_some() || !output.is_animation(), "an animation needs --frames or --duration");
    ensure!(shard.is_none() || output.is_numbered(), "--shard needs numbered frames, such as -o frame_%04d.png");
    let all = asked.unwrap_or(0..1);
    Ok(shard.map_or(all.clone(), |shard| shard.of(all)))
}

/// Draws on this thread and encodes on another, with one frame waiting between them.
fn record(
    player: &mut Player,
    options: &SceneOptions,
    drawn: Range<u32>,
    written: Range<u32>,
    mut sink: Box<dyn Sink>,
    mut check: Option<&mut Check>,
) -> anyhow::Result<()> {
    let progress = report::progress(drawn.len() as u64, "frames");
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        let encoder = scope.spawn(|| receiver.into_iter().try_for_each(|(frame, picture)| sink.add(frame, picture)));
        for frame in drawn {
            player.draw(&options.moment(frame))?;
            check.iter_mut().for_each(|check| check.gather(frame));
            // The encoder hangs up only when it has failed.
            if written.contains(&frame) && sender.send((frame, player.read()?)).is_err() {
                break;
            }
            progress.inc(1);
        }
        drop(sender);
        encoder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    sink.finish()
}
