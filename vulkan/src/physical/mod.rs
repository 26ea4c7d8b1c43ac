//! What the driver tells a program that it can do. `extensions`, `features` and `properties` are each one table.

pub mod extensions;
pub mod features;
pub mod formats;
pub mod hardware;
pub mod limits;
pub mod properties;

use nagapipe::{Settings, internal::probe::Event};

use crate::ffi::{self, Result};
use crate::registry as vk;

pub const API_VERSION: u32 = vk::make_api_version(0, 1, 4, 303);

pub struct PhysicalDevice {
    pub settings: Settings,
    /// The version that this program is told of.
    pub version: u32,
    /// The version that the program was written for.
    pub program_version: u32,
    pub for_zink: bool,
}

impl PhysicalDevice {
    pub unsafe fn new(settings: Settings, program: &vk::ApplicationInfo) -> Self {
        let engine_is = |name| !program.p_engine_name.is_null() && ffi::text(program.p_engine_name) == name;
        // From 1.2 on a device must give the version of the conformance tests that it has passed. nagapipe claims
        // none, and wgpu hides a device that says so. It finds all that later versions add by the extensions' names.
        let is_wgpu = engine_is("wgpu-hal");
        let version = if is_wgpu { vk::make_api_version(0, 1, 1, vk::HEADER_VERSION) } else { API_VERSION };
        Self {
            settings,
            version,
            program_version: program.api_version.max(vk::API_VERSION_1_0),
            for_zink: engine_is("mesa zink"),
        }
    }
}

/// Fails if a program needs anything that is `missing`, and names all of it.
fn refuse(missing: impl Iterator<Item = impl AsRef<str>>, status: vk::Result) -> Result {
    let mut result = Ok(());
    for name in missing {
        log::error!("the program needs {}, which nagapipe does not have", name.as_ref());
        Event::Lacked(name.as_ref()).report();
        result = Err(status);
    }
    result
}
