//! The Vulkan driver: its rarer commands beside lavapipe's, and real programs under `nagapipe run`.

mod commands;
mod descriptors;
mod gpu;
mod host;
mod images;
mod launch;
mod offers;
mod overlap;
mod present;
mod programs;
mod state;

use std::{
    env::consts::ARCH,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// The driver's library. Cargo builds no `cdylib` for tests, so this does.
static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    // Naming this test program gives the dependencies the features that they have just been built with.
    cargo.args(["build", "--quiet", "--workspace", "--lib", "--test", env!("CARGO_CRATE_NAME")]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    assert!(cargo.current_dir(env!("CARGO_MANIFEST_DIR")).status().unwrap().success());
    Path::new(env!("CARGO_BIN_EXE_nagapipe")).with_file_name("libnagapipe_vulkan.so")
});

fn lavapipe() -> PathBuf {
    format!("/usr/lib/{ARCH}-linux-gnu/libvulkan_lvp.so").into()
}
