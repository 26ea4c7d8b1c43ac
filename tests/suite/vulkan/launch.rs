//! The ways of putting a program on nagapipe: `run`, `env` and the Python module, and what `info` says of them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use ash::vk;

use super::DRIVER;
use super::programs::{loader, nagapipe, outcome};
use crate::kit::screen::Running;

/// A name that no format may take for anything but text.
const AWKWARD: &str = r#"it's a "$HOME" `folder` \ #1"#;

/// A copy of the command, in a folder that has no driver yet.
struct Prefix {
    _parent: tempfile::TempDir,
    folder: PathBuf,
}

impl Prefix {
    fn new(name: &str) -> Self {
        let parent = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let prefix = Self { folder: parent.path().join(name), _parent: parent };
        prefix.install(env!("CARGO_BIN_EXE_nagapipe"), "bin");
        prefix
    }

    fn install(&self, file: impl AsRef<Path>, folder: &str) {
        let (file, folder) = (file.as_ref(), self.folder.join(folder));
        fs::create_dir_all(&folder).and_then(|()| fs::hard_link(file, folder.join(file.file_name().unwrap()))).unwrap();
    }

    fn command(&self) -> PathBuf {
        self.folder.join("bin/nagapipe")
    }
}

fn variables(command: &mut Command) -> BTreeMap<String, Option<String>> {
    let (_, printed) = outcome(command.args(["env", "--format", "json"]));
    serde_json::from_str(&printed).expect(&printed)
}

#[test]
fn a_program_that_never_opens_nagapipe_keeps_its_status_unless_that_is_required() {
    let (status, printed) = outcome(&mut nagapipe(&["run", "--", "sh", "-c", "exit 7"]));
    assert_eq!((status, &*printed), (7, "warning: sh never opened nagapipe\n"));
    let (status, printed) = outcome(&mut nagapipe(&["run", "--require", "--", "true"]));
    assert_eq!((status, &*printed), (2, "error: true never opened nagapipe\n"));
    assert_eq!(outcome(&mut nagapipe(&["run", "--require", "--", "vulkaninfo"])).0, 0);
    let (status, printed) = outcome(&mut nagapipe(&["run", "--", "no-such-program"]));
    assert!(status == 2 && printed.contains("cannot start no-such-program"), "{printed}");
}

#[test]
fn a_program_that_lacks_something_is_told_what() {
    let this_test = |wanted| {
        let mut command = nagapipe(&["run", "--"]);
        command.arg(env::current_exe().unwrap()).args(["--exact", std::thread::current().name().unwrap()]);
        outcome(command.env("WANTED", wanted)).1
    };
    let Ok(wanted) = env::var("WANTED") else {
        for (wanted, said) in [
            ("feature", "it needs sparseBinding"),
            ("extension", "VK_NV_glsl_shader not supported"),
            ("nothing", "although it saw the device"),
        ] {
            let printed = this_test(wanted);
            assert!(printed.contains(said), "{printed}");
        }
        return;
    };
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let extensions = [c"VK_NV_glsl_shader".as_ptr()];
    let features = vk::PhysicalDeviceFeatures::default().sparse_binding(true);
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    let info =
        if wanted == "feature" { info.enabled_features(&features) } else { info.enabled_extension_names(&extensions) };
    let loader = loader();
    // SAFETY: they are valid Vulkan calls.
    unsafe {
        let instance = loader.create_instance(&Default::default(), None).unwrap();
        let device = instance.enumerate_physical_devices().unwrap()[0];
        assert!(wanted == "nothing" || instance.create_device(device, &info, None).is_err());
    }
}

#[test]
fn a_signal_reaches_the_program() {
    let script = "trap 'exit 9' USR1; echo ready; while :; do sleep 0.1; done";
    let mut run = Running(nagapipe(&["run", "--", "sh", "-c", script]).stdout(Stdio::piped()).spawn().unwrap());
    BufReader::new(run.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    // SAFETY: it only sends a signal, to a child that has not been reaped.
    unsafe { libc::kill(run.0.id() as i32, libc::SIGUSR1) };
    assert_eq!(run.0.wait().unwrap().code(), Some(9));
}

#[test]
fn the_driver_is_found_in_a_prefix_and_missed_without_one() {
    for folder in ["lib", "lib/nagapipe"] {
        let prefix = Prefix::new("prefix");
        let manifest = || outcome(Command::new(prefix.command()).args(["info", "--icd"]));
        assert!(matches!(manifest(), (2, printed) if printed.contains("make install")));
        prefix.install(&*DRIVER, folder);
        let mut summary = Command::new("vulkaninfo");
        summary.arg("--summary").env("VK_ICD_FILENAMES", manifest().1.trim());
        assert!(outcome(summary.env_remove("VK_DRIVER_FILES").env_remove("DISPLAY")).1.contains("= nagapipe"));
    }
}

#[test]
fn env_prints_what_run_sets_and_its_files_outlast_both() {
    let (_, inherited) = outcome(&mut nagapipe(&["run", "--threads", "3", "--", "env"]));
    let variables = variables(&mut nagapipe(&["--threads", "3"]));
    for (name, value) in &variables {
        assert!(inherited.contains(&format!("{name}={}\n", value.as_ref().unwrap())), "{name} is not in {inherited}");
    }
    for name in ["VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"] {
        assert!(Path::new(variables[name].as_ref().unwrap()).is_file());
    }
}

#[test]
fn env_leaves_to_each_machine_what_no_flag_has_chosen() {
    let variables = variables(&mut nagapipe(&["--vector-width", "native"]));
    assert_eq!(variables["NAGAPIPE_VECTOR_WIDTH"].as_deref(), Some("native"));
    assert!(!variables.contains_key("NAGAPIPE_THREADS"));
}

#[test]
fn jobs_for_osmesa_go_to_egl_and_other_choices_stand() {
    for (name, before, after) in [
        ("MUJOCO_GL", "OSMesa", Some("egl")),
        ("MUJOCO_GL", "", Some("egl")),
        ("MUJOCO_GL", "glfw", None),
        ("PYOPENGL_PLATFORM", "osmesa", Some("egl")),
        ("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow", Some("vtkEGLRenderWindow")),
        ("GSK_RENDERER", "", Some("vulkan")),
        ("GSK_RENDERER", "cairo", None),
        ("GLIBC_TUNABLES", "a=1", Some("a=1:glibc.pthread.stack_cache_size=1073741824")),
    ] {
        let variables = variables(nagapipe(&[]).env(name, before).env_remove("WAYLAND_DISPLAY"));
        assert_eq!(variables.get(name).and_then(Option::as_deref), after, "{name}={before}");
    }
}

#[test]
fn each_format_keeps_a_value_whole_and_removes_what_hides_nagapipe() {
    for name in [AWKWARD, "a $folder"] {
        let prefix = Prefix::new(name);
        prefix.install(&*DRIVER, "lib");
        for (shell, load) in [
            ("sh", r#"eval "$("$NAGAPIPE" env)""#),
            ("fish", "$NAGAPIPE env --format fish | source"),
            ("sh", r#"set -a; eval "$("$NAGAPIPE" env --format dotenv)""#),
            ("bash", r#"while IFS= read -r line; do export "$line"; done < <("$NAGAPIPE" env --format plain)"#),
        ] {
            let mut shell = Command::new(shell);
            shell.args(["-c", &format!(r#"{load}; printf %s "$VK_DRIVER_FILES$GALLIUM_DRIVER""#)]);
            let (_, printed) = outcome(shell.env("NAGAPIPE", prefix.command()).env("GALLIUM_DRIVER", "llvmpipe"));
            assert_eq!(Path::new(&printed), prefix.folder.join("lib/nagapipe_icd.json"), "{load}");
        }
    }
}

#[test]
fn info_follows_the_chain_to_opengl_and_names_the_package_of_a_missing_link() {
    let (_, printed) = outcome(&mut nagapipe(&["info"]));
    let row = |name| printed.lines().find_map(|line| line.strip_prefix(name)).expect(&printed).trim();
    assert!(row("Vulkan loader").starts_with("1.") && row("Vulkan  ").starts_with("1."), "{printed}");
    assert!(row("Zink").starts_with("Mesa ") && row("OpenGL").ends_with("(Core Profile)"), "{printed}");
    for arguments in [&["info"][..], &["run", "true"]] {
        let (_, printed) = outcome(nagapipe(arguments).env("LIBGL_DRIVERS_PATH", "/nowhere"));
        assert!(printed.contains("libgl1-mesa-dri on Debian and Ubuntu, mesa-dri-drivers on Fedora"), "{printed}");
    }
}

/// Runs a script beside the Python module, laid out as in the wheel.
fn python(script: &str) -> (i32, String) {
    let prefix = Prefix::new("nagapipe");
    prefix.install(&*DRIVER, "lib");
    for file in ["__init__.py", "__main__.py"] {
        fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("python/nagapipe").join(file), prefix.folder.join(file))
            .unwrap();
    }
    let script = format!("import ctypes, os, subprocess, sys, nagapipe\n{script}");
    outcome(Command::new("python3").args(["-c", &script]).current_dir(prefix.folder.parent().unwrap()))
}

#[test]
fn python_enables_nagapipe_with_its_settings_and_has_the_command() {
    let (status, printed) = python(
        "nagapipe.enable(threads=3, vector_width=128, cache='off')
subprocess.run(['vulkaninfo', '--summary'])
subprocess.run([sys.executable, '-m', 'nagapipe', 'info'])",
    );
    assert!(status == 0 && printed.contains("= nagapipe") && !printed.contains("llvmpipe"), "{printed}");
    assert!(printed.contains("threads        3") && printed.contains("128 bits"), "{printed}");
}

#[test]
fn python_refuses_a_bad_setting_and_a_late_change() {
    let start_vulkan =
        "ctypes.CDLL('libvulkan.so.1').vkCreateInstance((ctypes.c_int * 16)(1), None, (ctypes.c_void_p * 1)())";
    for (script, said) in [
        ("nagapipe.enable(threads=0)".into(), "from 1 to 1024"),
        (format!("{start_vulkan}; nagapipe.enable()"), "nagapipe.Error: Vulkan has already started"),
    ] {
        let (status, printed) = python(&script);
        assert!(status == 1 && printed.contains(said), "{printed}");
    }
    assert_eq!(python(&format!("nagapipe.enable(); {start_vulkan}; nagapipe.enable()")).0, 0);
}
