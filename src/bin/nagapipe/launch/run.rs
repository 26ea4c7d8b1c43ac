//! `nagapipe run`: starts a Vulkan or OpenGL program with nagapipe as its only GPU.

use std::{
    ffi::{OsString, c_int},
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{Child, Command, ExitCode, ExitStatus},
};

use anyhow::{Context, Result, bail, ensure};
use nagapipe::internal::probe::{Event, Probe};
use nagapipe::settings::Overrides;
use signal_hook::{
    consts::*,
    iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
};

use super::{chain, driver::Driver, variables::Variables};
use crate::{report, save};

/// Start a Vulkan or OpenGL program on nagapipe, and pass on its exit status
#[derive(clap::Args)]
#[command(after_help = "Examples:
  nagapipe run --require -- cargo test
  nagapipe run --screenshot gears.png --frame 10 -- glxgears")]
pub struct Arguments {
    /// Give status 2 if the program never opened nagapipe
    #[arg(long)]
    require: bool,
    /// Save a frame that the program presents, as a PNG, and end the program there
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// Which frame to save, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0, requires = "screenshot")]
    frame: u64,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments, flags: &Overrides) -> Result<ExitCode> {
    let variables = Variables::new(&Driver::find()?, flags)?;
    chain::LOADER.require()?;
    if let Some(path) = &arguments.screenshot {
        save::check_output(path, &["png"])?;
    }

    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let probe = Probe::new(folder.path(), arguments.screenshot.as_ref().map(|_| arguments.frame));
    let program = arguments.command[0].display();
    let mut command = Command::new(&arguments.command[0]);
    variables.apply(command.args(&arguments.command[1..]).envs(probe.to_env()));
    let mut signals = Signals::new(PASSED_ON.into_iter().filter(|signal| !is_ignored(*signal)).chain([SIGCHLD]))?;
    let status = wait(command.spawn().with_context(|| format!("cannot start {program}"))?, &mut signals)?;

    if !probe.saw(Event::Opened) {
        let complaint = format!("{program} never opened nagapipe{}", why_unopened(&probe, flags));
        ensure!(!arguments.require, complaint);
        report::warnings(&[complaint]);
    }
    let Some(path) = arguments.screenshot else {
        return Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(2) as u8));
    };
    let Ok(([width, height], pixels)) = probe.frame() else {
        bail!("{program} ended ({status}) before it presented frame {}", arguments.frame);
    };
    let image = image::RgbImage::from_raw(width, height, pixels).context("the frame is cut short")?;
    nagapipe::snapshot::file::write(&path, &image.into())?;
    Ok(ExitCode::SUCCESS)
}

/// The end of the sentence that says so, with all that is known of the cause.
fn why_unopened(probe: &Probe, flags: &Overrides) -> String {
    let lacked = probe.lacked();
    if !lacked.is_empty() {
        return format!(": it needs {}, which nagapipe does not have", lacked.join(", "));
    }
    if probe.saw(Event::Found) {
        return ", although it saw the device. If it meant to draw, it passes over CPU devices or needs more than \
                `nagapipe run -- vulkaninfo` lists"
            .into();
    }
    let faults =
        chain::check(flags).into_iter().filter_map(|(name, link)| Some(format!("\n  {name}: {:#}", link.err()?)));
    match String::from_iter(faults) {
        faults if faults.is_empty() => faults,
        faults => format!(". If it uses OpenGL, this may be why:{faults}"),
    }
}

type Signals = SignalsInfo<WithRawSiginfo>;

const PASSED_ON: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// As under `nohup`. Such a signal is left alone, so that the program inherits that.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeroes are a valid action, and without a new one the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Waits for the program, and passes signals on to it.
fn wait(mut child: Child, signals: &mut Signals) -> Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // A positive code marks what the kernel sends, and a terminal's signals have reached the program already.
        for signal in signals.wait().filter(|signal| signal.si_signo != SIGCHLD && signal.si_code <= 0) {
            // SAFETY: it only sends a signal, and the child has not been reaped, so the id is still its own.
            unsafe { libc::kill(child.id() as libc::pid_t, signal.si_signo) };
        }
    }
}
