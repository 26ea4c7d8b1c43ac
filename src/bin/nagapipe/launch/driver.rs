//! Finds the Vulkan driver that belongs to this program.

use std::{env, io::Write, path::PathBuf};

use anyhow::{Context, Result};

use crate::save;

const LIBRARY: &str = "libnagapipe_vulkan.so";

/// The folder that holds the driver's library and its manifests.
pub struct Driver(PathBuf);

impl Driver {
    pub fn find() -> Result<Self> {
        let program = env::current_exe().context("cannot find this program's folder")?;
        let lib = program.ancestors().nth(2).unwrap_or(&program).join("lib");
        let folders = [program.with_file_name(""), lib.join("nagapipe"), lib];
        let folder = folders.iter().find(|folder| folder.join(LIBRARY).is_file()).with_context(|| {
            let [here, _, lib] = folders.each_ref().map(|folder| folder.display());
            format!(
                "the Vulkan driver, {LIBRARY}, is not in {here} or {lib}. `cargo install` cannot install it: use one of \
                 nagapipe's packages, or in a checkout run `make install` or `cargo build --release --workspace`"
            )
        })?;
        Ok(Self(folder.clone()))
    }

    /// The file that names nagapipe to the Vulkan loader.
    pub fn vulkan_manifest(&self) -> Result<PathBuf> {
        self.manifest("nagapipe_icd.json", include_str!("nagapipe_icd.json"))
    }

    /// The file that names Mesa to EGL, which takes its vendor from a file where GLX takes a name.
    pub fn egl_manifest(&self) -> Result<PathBuf> {
        self.manifest("nagapipe_egl.json", include_str!("nagapipe_egl.json"))
    }

    fn manifest(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.0.join(name);
        if !path.exists() {
            // Cargo builds the library alone. Several runs may get here at once, so none may see half a file.
            save::atomically(&path, |file| file.write_all(text.as_bytes()))?;
        }
        Ok(path)
    }
}
