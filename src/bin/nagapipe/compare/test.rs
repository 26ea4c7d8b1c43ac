//! `nagapipe test`: draws scenes, and compares each with its snapshot.

use std::path::PathBuf;
use std::process::ExitCode;

use image::DynamicImage;
use nagapipe::Settings;
use nagapipe::internal::scene::{Files, Gpu, Player, Request, Unknown};
use nagapipe::snapshot::{Outcome, Snapshots, Update};

use super::{Case, Options, Results, Status, scenes};
use crate::options::{SceneOptions, Shard};
use crate::report;

const EXAMPLES: &str = "\
Examples:
  nagapipe test shaders --update               write the snapshots that are missing or differ
  nagapipe test shaders --report report.html   check them, and show what changed
  nagapipe test shaders --shard 2/4            check one machine's share";

/// Draws each shader and Shadertoy export under the paths, and compares it with its snapshot
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Shaders, or folders to search. The snapshot of dir/a.frag is dir/snapshots/a.frag.png
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Rewrites the snapshots that fail [env: UPDATE_SNAPSHOTS, where `force` rewrites all]
    #[arg(long)]
    update: bool,
    /// Takes only the K-th of N shares of the scenes
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    scene: SceneOptions,
}

pub fn run(arguments: &Arguments, settings: Settings) -> anyhow::Result<ExitCode> {
    let update = Update::from_env()?.max(if arguments.update { Update::Failing } else { Update::Never });
    let last_frame = arguments.scene.frames()?.map_or(0, |frames| frames.end - 1);
    let scenes = scenes::find(&arguments.paths)?;
    let shares_options = scenes.len() > 1;
    let scenes =
        Vec::from_iter(scenes.into_iter().map(|files| Request { files, shares_options, ..Request::default() }));
    if shares_options && arguments.scene.has_names() {
        check_names(&scenes, &arguments.scene, &settings)?;
    }
    let all = 0..scenes.len() as u32;
    let share = arguments.shard.map_or(all.clone(), |shard| shard.of(all));

    let instance = nagapipe::instance_with(settings.clone());
    let mut gpu = Gpu::open(&instance)?;
    let mut results = Results::start(&arguments.options, share.len(), "scenes")?;
    for request in &scenes[share.start as usize..share.end as usize] {
        if gpu.is_lost() {
            gpu = Gpu::open(&instance)?;
        }
        let shader = &request.files[0];
        let snapshots = Snapshots { tolerance: arguments.options.tolerance(), update, ..scenes::snapshots(shader) };
        let check = |picture: DynamicImage| {
            let name = shader.file_name().unwrap_or_default();
            let (outcome, files) = (snapshots.check(name, &picture)?, snapshots.files(name, &picture));
            let case = match outcome {
                Outcome::Compared(comparison) => Case::compared(shader, comparison),
                Outcome::Missing => {
                    Case::new(shader, Status::Missing, format_args!("there is no {}", files.snapshot.display()))
                }
                Outcome::Updated => {
                    Case::new(shader, Status::Updated, format_args!("wrote {}", files.snapshot.display()))
                }
            };
            Ok(case.with_files([files.snapshot, files.new]))
        };
        results.add(shader, draw(&gpu, request, last_frame, &arguments.scene, &settings).and_then(check))?;
    }
    let differs = results.cases.iter().any(|case| matches!(case.status, Status::Different | Status::Missing));
    let status = results.finish()?;
    if differs {
        report::note("The new pictures are beside the snapshots, as NAME.new.png. --update accepts them.");
    }
    Ok(status)
}

/// Fails, before any snapshot is written, if no scene of any shard knows a name of `--uniform` or `--texture`.
fn check_names(scenes: &[Request], options: &SceneOptions, settings: &Settings) -> anyhow::Result<()> {
    let mut everywhere: Option<Vec<Unknown>> = None;
    for request in scenes {
        // A broken scene may be the one that is meant, and fails the run in its turn.
        let Ok(scene) = options.load_quietly(request, &mut Files::default(), settings) else { return Ok(()) };
        let unknown = everywhere.get_or_insert_with(|| scene.unknown.clone());
        unknown.retain_mut(|name| {
            let here = scene.unknown.iter().find(|here| here.option == name.option);
            here.inspect(|here| name.known.extend(here.known.iter().cloned())).is_some()
        });
        if unknown.is_empty() {
            break;
        }
    }
    everywhere.into_iter().flatten().next().map_or(Ok(()), |unknown| Err(unknown.into()))
}

fn draw(
    gpu: &Gpu,
    request: &Request,
    frame: u32,
    options: &SceneOptions,
    settings: &Settings,
) -> anyhow::Result<DynamicImage> {
    let scene = options.load(request, &mut Files::default(), settings)?;
    let mut frames = scene.frames_to_draw(frame..frame + 1);
    let mut player = Player::new(gpu, scene, options.canvas())?;
    frames.try_for_each(|frame| player.draw(&options.moment(frame)))?;
    Ok(player.read()?)
}
