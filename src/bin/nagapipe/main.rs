//! The `nagapipe` command. Each subcommand is a module with its `Arguments` and a `run`.

mod bench;
mod compare;
mod compile;
mod completions;
mod html;
mod info;
mod launch;
mod manual;
mod memory;
mod options;
mod profile;
mod render;
mod report;
mod save;
mod shaders;
mod view;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use nagapipe::{internal::jit::Target, settings::Overrides};

use crate::options::SettingsOptions;

const EXAMPLES: &str = "\
Examples:
  nagapipe run -- pytest                   start a Vulkan or OpenGL program on nagapipe
  nagapipe view                            play a built-in demo
  nagapipe view demo.frag                  play a shader, and reload it when it is saved
  nagapipe render demo.frag -o demo.png    draw it without a window
  nagapipe render model.glb -o model.png   draw a mesh with its materials
  nagapipe test shaders                    compare each shader with its snapshot
  nagapipe profile demo.frag               show which of its lines cost the most
  nagapipe bench demo.frag                 time it at each vector width

Exit status: 0 for success, 1 where pictures differ, 2 for any error.";

/// A fast software GPU that draws the same bytes on every machine
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: SettingsOptions,
}

#[derive(Subcommand)]
enum Command {
    Render(render::Arguments),
    View(view::Arguments),
    Diff(compare::diff::Arguments),
    Test(compare::test::Arguments),
    Bench(bench::Arguments),
    Profile(profile::Arguments),
    Compile(compile::Arguments),
    Run(launch::run::Arguments),
    Env(launch::env::Arguments),
    Info(info::Arguments),
    Completions(completions::Arguments),
    Manual(manual::Arguments),
}

fn run(Arguments { command, settings }: Arguments) -> anyhow::Result<ExitCode> {
    let flags = Overrides::from(settings);
    let settings = flags.clone().over_env();
    // Another program would meet a bad setting only when it starts to draw.
    let checked_flags = || {
        let settings = settings.clone()?;
        Target::host(settings.cpu, settings.vector_width)?;
        anyhow::Ok(&flags)
    };
    match command {
        Command::Render(arguments) => render::run(&arguments, settings?),
        Command::View(arguments) => view::run(&arguments, settings?),
        Command::Diff(arguments) => compare::diff::run(&arguments),
        Command::Test(arguments) => compare::test::run(&arguments, settings?),
        Command::Bench(arguments) => bench::run(&arguments, settings?, flags.vector_width.is_some()),
        Command::Profile(arguments) => profile::run(&arguments, settings?),
        Command::Compile(arguments) => compile::run(&arguments, settings?),
        Command::Run(arguments) => launch::run::run(arguments, checked_flags()?),
        Command::Env(arguments) => launch::env::run(&arguments, checked_flags()?),
        Command::Info(arguments) => info::run(arguments, &settings?, &flags),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
        Command::Manual(arguments) => manual::run(&arguments, Arguments::command()),
    }
}

fn main() -> ExitCode {
    memory::report_for_cpp();
    report::start_log();
    run(Arguments::parse()).unwrap_or_else(|error| report::failure(&error))
}
