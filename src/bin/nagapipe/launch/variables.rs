//! The environment in which nagapipe is a program's only GPU.

use std::{collections::BTreeMap, env, ffi::OsString, process::Command};

use anyhow::{Result, ensure};
use nagapipe::settings::Overrides;

use super::driver::Driver;

/// These send wgpu to Vulkan, and OpenGL to Mesa's Zink, which draws with Vulkan.
const SET: [(&str, &str); 8] = [
    ("WGPU_BACKEND", "vulkan"),
    // The same for wgpu-py.
    ("WGPU_BACKEND_TYPE", "Vulkan"),
    ("__GLX_VENDOR_LIBRARY_NAME", "mesa"),
    ("MESA_LOADER_DRIVER_OVERRIDE", "zink"),
    // Zink refuses a CPU device without this.
    ("LIBGL_ALWAYS_SOFTWARE", "1"),
    // So does llama.cpp.
    ("GGML_VK_VISIBLE_DEVICES", "0"),
    // On a CPU device Zink would compile a shader for each value of a uniform.
    ("ZINK_INLINE_UNIFORMS", "false"),
    // Mesa's layer for choosing among devices has nothing to choose.
    ("NODEVICE_SELECT", "1"),
];

/// Each of these would put another renderer in nagapipe's place, or hide it.
const UNSET: [&str; 6] = [
    "GALLIUM_DRIVER",
    "LIBGL_KOPPER_DISABLE",
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_DISABLE",
    "VK_LOADER_DRIVERS_SELECT",
    "WGPU_ADAPTER_NAME",
];

/// OSMesa always draws with llvmpipe. Each row is a variable, its value for OSMesa, and its value for EGL.
const OSMESA_TO_EGL: [(&str, &str, &str); 3] = [
    ("MUJOCO_GL", "osmesa", "egl"),
    ("PYOPENGL_PLATFORM", "osmesa", "egl"),
    ("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow", "vtkEGLRenderWindow"),
];

/// Changes to this process's environment, by name. `None` removes a variable. No value is temporary.
pub struct Variables(pub BTreeMap<&'static str, Option<OsString>>);

impl Variables {
    pub fn new(driver: &Driver, flags: &Overrides) -> Result<Self> {
        let vulkan = driver.vulkan_manifest()?;
        let is_one_path = env::split_paths(&vulkan).count() == 1;
        ensure!(is_one_path, "the Vulkan loader cannot take a path with a colon in it: {}", vulkan.display());
        let manifests = [
            ("VK_DRIVER_FILES", vulkan.clone().into()),
            // Older loaders read this one.
            ("VK_ICD_FILENAMES", vulkan.into()),
            ("__EGL_VENDOR_LIBRARY_FILENAMES", driver.egl_manifest()?.into()),
        ];
        let words = SET.into_iter().chain(away_from_osmesa()).chain(defaults()).map(|(name, word)| (name, word.into()));
        let set =
            words.chain(manifests).chain([tunables()]).chain(flags.to_env()).map(|(name, value)| (name, Some(value)));
        let unset = UNSET.into_iter().filter(|name| env::var_os(name).is_some()).map(|name| (name, None));
        Ok(Self(set.chain(unset).collect()))
    }

    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        self.0.iter().fold(command, |command, (name, value)| match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        })
    }

    /// Whether the environment is like this already.
    pub fn are_in_force(&self) -> bool {
        self.0.iter().all(|(name, value)| env::var_os(name) == *value)
    }
}

/// As a forked child exits, Zink joins threads that the child does not have. That crashes if the C library has unmapped
/// their stacks, which it does past 40 MB. A larger cache of them holds only addresses, and no memory.
fn tunables() -> (&'static str, OsString) {
    const NAME: &str = "GLIBC_TUNABLES";
    const STACK_CACHE: &str = "glibc.pthread.stack_cache_size";
    let mut tunables = env::var_os(NAME).unwrap_or_default();
    if !tunables.to_string_lossy().contains(STACK_CACHE) {
        let separator = if tunables.is_empty() { "" } else { ":" };
        tunables.push(format!("{separator}{STACK_CACHE}={}", 1 << 30));
    }
    (NAME, tunables)
}

fn away_from_osmesa() -> impl Iterator<Item = (&'static str, &'static str)> {
    let chosen = |name, value: &str| env::var(name).is_ok_and(|found| found.trim().eq_ignore_ascii_case(value));
    OSMESA_TO_EGL.into_iter().filter(move |(name, osmesa, _)| chosen(*name, osmesa)).map(|(name, _, egl)| (name, egl))
}

/// What the user's own choice wins over.
fn defaults() -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_unset = |name: &str| env::var_os(name).is_none_or(|value| value.is_empty());
    // GTK takes a CPU's Vulkan only as a last resort.
    let gtk = ("GSK_RENDERER", "vulkan");
    // MuJoCo would try to open a window.
    let mujoco = (is_unset("DISPLAY") && is_unset("WAYLAND_DISPLAY")).then_some(("MUJOCO_GL", "egl"));
    // The loader refuses a missing extension before nagapipe hears of it, and would not say which.
    let loader = ("VK_LOADER_DEBUG", "error");
    [Some(gtk), mujoco, Some(loader)].into_iter().flatten().filter(move |(name, _)| is_unset(name))
}
