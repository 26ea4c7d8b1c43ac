//! `nagapipe completions`: teaches a shell the subcommands and flags.

use std::io::{self, Write};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  nagapipe completions bash > ~/.local/share/bash-completion/completions/nagapipe
  nagapipe completions fish > ~/.config/fish/completions/nagapipe.fish";

/// Prints a script that completes this command in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    shell: clap_complete::Shell,
}

pub fn run(arguments: &Arguments, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    // Written straight to a pipe that closes, it would panic.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "nagapipe", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
