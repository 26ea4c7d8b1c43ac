//! Finds the Vulkan driver that belongs to this program.

use std::{env, io::Write, path::PathBuf};

use anyhow::{Context, Result};

use crate::save;

const LIBRARY: &str = "libnagapipe_vulkan.so";
const MANIFEST: &str = "nagapipe_icd.json";

/// The path of a manifest for the Vulkan loader. It stands beside the library, which is here or in `../lib`.
pub fn manifest() -> Result<PathBuf> {
    let program = env::current_exe().context("cannot find this program's folder")?;
    let folders = [program.with_file_name(""), program.ancestors().nth(2).unwrap_or(&program).join("lib")];
    let folder = folders.iter().find(|folder| folder.join(LIBRARY).is_file()).with_context(|| {
        let [here, lib] = folders.each_ref().map(|folder| folder.display());
        format!(
            "the Vulkan driver, {LIBRARY}, is not in {here} or {lib}. `cargo install` cannot install it: in a checkout, \
             run `make install`, or `cargo build --release --workspace`"
        )
    })?;
    let manifest = folder.join(MANIFEST);
    if !manifest.exists() {
        // Cargo builds the library alone. Several runs may get here at once, so none may see half a file.
        save::atomically(&manifest, |file| file.write_all(include_bytes!("nagapipe_icd.json")))?;
    }
    Ok(manifest)
}
