//! `nagapipe test`: draws scenes, and compares each with its snapshot.

use std::path::PathBuf;
use std::process::ExitCode;

use image::DynamicImage;
use nagapipe::Settings;
use nagapipe::internal::scene::Unknown;
use nagapipe::snapshot::{Outcome, Snapshots, Update};

use super::own_options::OwnOptions;
use super::worker::Job;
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
    /// Shaders, or folders to search. The snapshot of dir/a.frag is dir/snapshots/a.frag.png, and its own options are
    /// in dir/a.frag.args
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
    #[command(flatten)]
    job: Job,
}

pub fn run(arguments: &Arguments, settings: Settings) -> anyhow::Result<ExitCode> {
    if !arguments.job.files.is_empty() {
        return arguments.job.run(&arguments.scene, settings).map(|()| ExitCode::SUCCESS);
    }
    let update = Update::from_env()?.max(if arguments.update { Update::Failing } else { Update::Never });
    arguments.scene.frames()?;
    let scenes = scenes::find(&arguments.paths)?;
    let shares_options = scenes.len() > 1;
    let scenes = Vec::from_iter(scenes.into_iter().map(|files| Job::new(files, shares_options)));
    if shares_options && !arguments.scene.names().is_empty() {
        check_names(&scenes)?;
    }
    let all = 0..scenes.len() as u32;
    let share = arguments.shard.map_or(all.clone(), |shard| shard.of(all));

    let mut results = Results::start(&arguments.options, share.len(), "scenes")?;
    for job in &scenes[share.start as usize..share.end as usize] {
        let shader = &job.files[0];
        let check = |picture: DynamicImage| {
            let tolerance = OwnOptions::of(shader)?.tolerance(arguments.options.tolerance());
            let snapshots = Snapshots { tolerance, update, ..scenes::snapshots(shader) };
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
        let picture = job.picture(|warnings| results.progress.suspend(|| report::note(warnings)));
        results.add(shader, picture.and_then(check))?;
    }
    let differs = results.cases.iter().any(|case| matches!(case.status, Status::Different | Status::Missing));
    let status = results.finish()?;
    if differs {
        report::note("The new pictures are beside the snapshots, as NAME.new.png. --update accepts them.");
    }
    Ok(status)
}

/// Fails, before any snapshot is written, if no scene of any shard knows a name in an option such as `--uniform`.
fn check_names(scenes: &[Job]) -> anyhow::Result<()> {
    let mut everywhere: Option<Vec<Unknown>> = None;
    for job in scenes {
        // A broken scene may be the one that is meant, and fails the run in its turn.
        let Ok(own) = job.unknown() else { return Ok(()) };
        let unknown = everywhere.get_or_insert_with(|| own.clone());
        unknown.retain_mut(|name| {
            let here = own.iter().find(|here| here.option == name.option);
            here.inspect(|here| name.known.extend(here.known.iter().cloned())).is_some()
        });
        if unknown.is_empty() {
            break;
        }
    }
    everywhere.into_iter().flatten().next().map_or(Ok(()), |unknown| Err(unknown.into()))
}
