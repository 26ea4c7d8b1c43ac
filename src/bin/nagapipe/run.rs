//! `nagapipe run`: starts a Vulkan or OpenGL program with nagapipe as its only GPU.

use std::{
    env,
    ffi::{OsString, c_int},
    fs,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{Child, Command, ExitCode, ExitStatus},
};

use anyhow::{Context, Result, bail, ensure};
use nagapipe::{Settings, internal::probe::Probe};
use signal_hook::{
    consts::*,
    iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
};

use crate::{driver, report, save};

/// Start a Vulkan or OpenGL program on nagapipe, and pass on its exit status
#[derive(clap::Args)]
#[command(after_help = "Examples:
  nagapipe run -- cargo test
  nagapipe run --screenshot gears.png --frame 10 -- glxgears")]
pub struct Arguments {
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

/// These send wgpu to Vulkan, and OpenGL to Mesa's Zink, which draws with Vulkan.
const SET: [(&str, &str); 7] = [
    ("WGPU_BACKEND", "vulkan"),
    // The same for wgpu-py.
    ("WGPU_BACKEND_TYPE", "Vulkan"),
    ("__GLX_VENDOR_LIBRARY_NAME", "mesa"),
    ("MESA_LOADER_DRIVER_OVERRIDE", "zink"),
    // Zink refuses a CPU device without this.
    ("LIBGL_ALWAYS_SOFTWARE", "1"),
    // On a CPU device Zink would compile a shader for each value of a uniform.
    ("ZINK_INLINE_UNIFORMS", "false"),
    // Mesa's layer for choosing among devices has nothing to choose.
    ("NODEVICE_SELECT", "1"),
];

/// EGL takes its vendor from a file, where GLX takes a name.
const EGL_VENDOR: &str = r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_mesa.so.0"}}"#;

/// Each of these would put another renderer in nagapipe's place, or hide it.
const UNSET: [&str; 6] = [
    "GALLIUM_DRIVER",
    "LIBGL_KOPPER_DISABLE",
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_DISABLE",
    "VK_LOADER_DRIVERS_SELECT",
    "WGPU_ADAPTER_NAME",
];

pub fn run(arguments: Arguments, settings: &Settings) -> Result<ExitCode> {
    let manifest = driver::manifest()?;
    // SAFETY: the name is a C string, and loading the loader runs nothing of a driver's.
    let has_loader = !unsafe { libc::dlopen(c"libvulkan.so.1".as_ptr(), libc::RTLD_LAZY) }.is_null();
    ensure!(has_loader, "the Vulkan loader, libvulkan.so.1, is missing; on Debian and Ubuntu, install libvulkan1");
    nagapipe::internal::jit::Target::host(settings.cpu, settings.vector_width)?;
    if let Some(path) = &arguments.screenshot {
        save::check_output(path, &["png"])?;
    }

    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let probe = Probe::new(folder.path(), arguments.screenshot.as_ref().map(|_| arguments.frame));
    let program = arguments.command[0].display();
    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]).envs(SET).envs(settings.to_env()).envs(probe.to_env());
    // Older loaders read the second.
    command.env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest);
    let vendor = folder.path().join("egl_vendor.json");
    fs::write(&vendor, EGL_VENDOR).context("cannot write to the temporary folder")?;
    command.env("__EGL_VENDOR_LIBRARY_FILENAMES", vendor);
    UNSET.iter().for_each(|name| _ = command.env_remove(name));
    let mut signals = Signals::new(PASSED_ON.into_iter().filter(|signal| !is_ignored(*signal)).chain([SIGCHLD]))?;
    let status = wait(command.spawn().with_context(|| format!("cannot start {program}"))?, &mut signals)?;

    if !probe.was_opened() {
        report::warnings(&[format!(
            "{program} never opened nagapipe, so whatever it drew was drawn by another renderer"
        )]);
        if !has_zink() {
            report::note(
                "note: OpenGL needs Mesa's Zink, which is missing; on Debian and Ubuntu, install libgl1-mesa-dri",
            );
        }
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

fn has_zink() -> bool {
    let system = format!("/usr/lib/{}-linux-gnu/dri:/usr/lib64/dri:/usr/lib/dri", env::consts::ARCH);
    let folders = env::var_os("LIBGL_DRIVERS_PATH").unwrap_or(system.into());
    env::split_paths(&folders).any(|folder| folder.join("zink_dri.so").exists())
}
