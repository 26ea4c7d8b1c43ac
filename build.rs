//! Stops a build on a machine without LLVM, and names the packages to install.

use std::{env, path::PathBuf, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let chosen = [(19, 191), (22, 221)].into_iter();
    let mut chosen = chosen.filter(|(major, _)| env::var_os(format!("CARGO_FEATURE_LLVM_{major}")).is_some());
    let (Some((major, bindings)), None) = (chosen.next(), chosen.next()) else {
        return println!("cargo::error=turn on exactly one of nagapipe's features `llvm-19` and `llvm-22`");
    };

    // The places where llvm-sys looks on Linux.
    let variable = format!("LLVM_SYS_{bindings}_PREFIX");
    println!("cargo::rerun-if-env-changed={variable}");
    let folder = env::var_os(&variable).map(|prefix| PathBuf::from(prefix).join("bin")).unwrap_or_default();
    let names = [format!("-{major}"), format!("{major}"), String::new()].map(|suffix| format!("llvm-config{suffix}"));
    let mut versions = names.iter().filter_map(|name| Command::new(folder.join(name)).arg("--version").output().ok());
    let found = versions.any(|version| version.stdout.starts_with(format!("{major}.").as_bytes()));
    if !found && cfg!(target_os = "linux") && env::var_os("DOCS_RS").is_none() {
        println!("cargo::error=nagapipe needs LLVM {major}. On Debian or Ubuntu, run:");
        println!("cargo::error=  sudo apt-get install llvm-{major}-dev libpolly-{major}-dev libzstd-dev zlib1g-dev");
        println!("cargo::error=If it is installed outside PATH, set {variable} to its folder.");
    }
}
