//! The `nagapipe` command. Each subcommand is a module with its `Arguments` and a `run`.

mod driver;
mod info;
mod options;
mod render;
mod report;
mod run;
mod save;
mod view;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::options::SettingsOptions;

const EXAMPLES: &str = "\
Examples:
  nagapipe view                            play a built-in demo
  nagapipe view demo.frag                  play a shader, and reload it when it is saved
  nagapipe render demo.frag -o demo.png    draw it without a window
  nagapipe render model.glb -o model.png   draw a mesh with its materials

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
    Run(run::Arguments),
    Info(info::Arguments),
}

fn run(Arguments { command, settings }: Arguments) -> anyhow::Result<ExitCode> {
    let settings = settings.resolve()?;
    match command {
        Command::Render(arguments) => render::run(&arguments, settings),
        Command::View(arguments) => view::run(&arguments, settings),
        Command::Run(arguments) => run::run(arguments, &settings),
        Command::Info(arguments) => info::run(arguments, &settings),
    }
}

fn main() -> ExitCode {
    report::start_log();
    run(Arguments::parse()).unwrap_or_else(|error| report::failure(&error))
}
