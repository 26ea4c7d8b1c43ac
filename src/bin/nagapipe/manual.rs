//! `nagapipe manual`: writes the manual pages, for packages.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::Context;

/// Write a manual page for each subcommand
#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write them, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub fn run(Arguments { folder }: &Arguments, command: clap::Command) -> anyhow::Result<ExitCode> {
    let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
