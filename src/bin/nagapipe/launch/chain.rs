//! The libraries between a program and nagapipe, and whether they work.
//!
//! ```text
//! OpenGL program ─► EGL or GLX ─► Mesa ─► Zink ─┐
//!                               Vulkan program ─┴─► loader ─► nagapipe
//! ```

use std::{
    env,
    ffi::{CStr, c_char},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};
use ash::vk;
use clap::ValueEnum;
use khronos_egl as egl;
use nagapipe::settings::Overrides;

use super::{driver::Driver, variables::Variables};

/// Something that the system provides, and its package on Debian and Ubuntu, on Fedora, and on conda-forge.
pub struct Piece {
    pub name: &'static str,
    packages: [&'static str; 3],
}

pub struct Library {
    pub piece: Piece,
    file: &'static str,
}

const fn library(name: &'static str, file: &'static str, packages: [&'static str; 3]) -> Library {
    Library { piece: Piece { name, packages }, file }
}

pub const LOADER: Library =
    library("Vulkan loader", "libvulkan.so.1", ["libvulkan1", "vulkan-loader", "libvulkan-loader"]);
const EGL: Library = library("EGL", "libEGL.so.1", ["libegl1", "libglvnd-egl", "libegl"]);
const MESA_EGL: Library = library("Mesa's EGL", "libEGL_mesa.so.0", ["libegl-mesa0", "mesa-libEGL", "mesalib"]);
const GLX: Library = library("GLX", "libGL.so.1", ["libgl1", "libglvnd-glx", "libgl"]);
const MESA_GLX: Library = library("Mesa's GLX", "libGLX_mesa.so.0", ["libglx-mesa0", "mesa-libGL", "mesalib"]);
const ZINK: Piece = Piece { name: "Zink", packages: ["libgl1-mesa-dri", "mesa-dri-drivers", "mesalib"] };

impl Piece {
    fn advice(&self) -> String {
        let [debian, fedora, conda] = self.packages;
        format!("install {debian} on Debian and Ubuntu, {fedora} on Fedora, or {conda} from conda-forge")
    }
}

impl Library {
    /// A conda environment's programs look in its own folder first. That is the active one, or else this program's.
    fn path(&self) -> PathBuf {
        let own = || env::current_exe().ok()?.ancestors().find(|it| it.join("conda-meta").is_dir()).map(Path::to_owned);
        let conda = env::var_os("CONDA_PREFIX").map(PathBuf::from).or_else(own);
        let in_conda = conda.map(|prefix| prefix.join("lib").join(self.file));
        in_conda.filter(|path| path.exists()).unwrap_or_else(|| self.file.into())
    }

    pub fn require(&self) -> Result<PathBuf> {
        // SAFETY: these libraries start no driver as they load. Not all can be unloaded.
        let loaded = unsafe { libloading::Library::new(self.path()) }.map(std::mem::forget);
        loaded.map_err(|_| anyhow!("{} is missing: {}", self.file, self.piece.advice())).map(|()| self.path())
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Api {
    Vulkan,
    Opengl,
}

impl Api {
    /// Opens the API in this process, and says which version it has.
    pub fn open(self) -> Result<String> {
        match self {
            Self::Vulkan => vulkan_version(),
            Self::Opengl => opengl_version(),
        }
    }

    /// The same in a process of its own, which has nagapipe's variables, and which a broken driver may crash.
    fn try_apart(self, variables: &Variables) -> Result<String> {
        let name = self.to_possible_value().context("each API has a name")?;
        let mut command = Command::new(env::current_exe()?);
        let output = variables.apply(command.args(["info", "--open", name.get_name()])).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = said.lines().last().map(|line| line.trim_start_matches("error: ").to_owned());
        ensure!(output.status.success(), "{}", cause.unwrap_or_else(|| output.status.to_string()));
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }
}

/// Each link's name, and what it is or why it fails.
pub fn check(flags: &Overrides) -> Vec<(&'static str, Result<String>)> {
    let driver = Driver::find();
    let variables = driver.as_ref().ok().map(|driver| Variables::new(driver, flags));
    let manifest = driver.and_then(|driver| driver.vulkan_manifest()).map(|path| path.display().to_string());
    let open = |api: Api, needs: &[&Library]| {
        if let Some(missing) = needs.iter().find(|library| library.require().is_err()) {
            return Err(anyhow!("cannot be checked without {}", missing.file));
        }
        match &variables {
            Some(Ok(variables)) => Ok(api.try_apart(variables)),
            Some(Err(error)) => Err(anyhow!("{error:#}")),
            None => Err(anyhow!("cannot be checked without the Vulkan driver")),
        }
    };
    let mut links = vec![("Vulkan driver", manifest), (LOADER.piece.name, loader_version())];
    links.push(("Vulkan", open(Api::Vulkan, &[&LOADER]).flatten()));
    for library in [EGL, MESA_EGL, GLX, MESA_GLX] {
        links.push((library.piece.name, library.require().map(|path| path.display().to_string())));
    }
    match open(Api::Opengl, &[&LOADER, &EGL, &MESA_EGL]) {
        Ok(Ok(version)) => {
            // As in "4.6 (Core Profile) Mesa 26.2.3".
            let (opengl, mesa) = version.split_at(version.find("Mesa").unwrap_or_default());
            links.extend([(ZINK.name, Ok(mesa.into())), ("OpenGL", Ok(opengl.trim().into()))]);
        }
        Ok(Err(cause)) => links.push((ZINK.name, Err(anyhow!("missing or broken ({cause}): {}", ZINK.advice())))),
        Err(cause) => links.push((ZINK.name, Err(anyhow!("{cause}; if it is missing too, {}", ZINK.advice())))),
    }
    links
}

fn loader() -> Result<ash::Entry> {
    // SAFETY: it is the system's loader.
    Ok(unsafe { ash::Entry::load_from(LOADER.require()?) }?)
}

fn dotted(version: u32) -> String {
    format!("{}.{}.{}", vk::api_version_major(version), vk::api_version_minor(version), vk::api_version_patch(version))
}

fn loader_version() -> Result<String> {
    // SAFETY: it takes nothing.
    Ok(dotted(unsafe { loader()?.try_enumerate_instance_version() }?.unwrap_or(vk::API_VERSION_1_0)))
}

fn vulkan_version() -> Result<String> {
    let loader = loader()?;
    // SAFETY: an instance needs no arguments, and the device is its own. The process ends straight after.
    let properties = unsafe {
        let instance = loader.create_instance(&Default::default(), None).context("the loader cannot open nagapipe")?;
        let device = instance.enumerate_physical_devices()?.pop().context("the loader finds no device")?;
        instance.get_physical_device_properties(device)
    };
    Ok(dotted(properties.api_version))
}

fn opengl_version() -> Result<String> {
    const PLATFORM_SURFACELESS_MESA: egl::Enum = 0x31dd;
    const GL_RENDERER: u32 = 0x1f01;
    const GL_VERSION: u32 = 0x1f02;

    // SAFETY: it is the system's EGL.
    let api = unsafe { egl::DynamicInstance::<egl::EGL1_5>::load_required_from_filename(EGL.require()?) };
    let api = api.map_err(|error| anyhow!("{error}"))?;
    // SAFETY: this platform has no native display.
    let display =
        unsafe { api.get_platform_display(PLATFORM_SURFACELESS_MESA, egl::DEFAULT_DISPLAY, &[egl::ATTRIB_NONE]) };
    let display = display.and_then(|display| api.initialize(display).map(|_| display));
    let display = display.ok().context("EGL does not start")?;
    api.bind_api(egl::OPENGL_API)?;
    let wanted = [egl::SURFACE_TYPE, egl::PBUFFER_BIT, egl::RENDERABLE_TYPE, egl::OPENGL_BIT, egl::NONE];
    let config = api.choose_first_config(display, &wanted)?.context("EGL offers no OpenGL")?;
    // Asked for the first core profile, Mesa gives its last.
    let core = [egl::CONTEXT_MAJOR_VERSION, 3, egl::CONTEXT_MINOR_VERSION, 2, egl::NONE];
    api.make_current(display, None, None, Some(api.create_context(display, config, None, &core)?))?;

    let get_string = api.get_proc_address("glGetString").context("EGL has no glGetString")?;
    // SAFETY: that is its signature.
    let get_string: extern "system" fn(u32) -> *const c_char = unsafe { std::mem::transmute(get_string) };
    // SAFETY: with a current context, both names give a C string.
    let [renderer, version] = [GL_RENDERER, GL_VERSION].map(|name| unsafe { CStr::from_ptr(get_string(name)) });
    let renderer = renderer.to_string_lossy();
    ensure!(renderer.contains("nagapipe"), "{renderer} draws instead");
    Ok(version.to_string_lossy().into())
}
