//! Names this build for the disk cache, and stops early on a machine without LLVM.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

/// The code that turns a cache key's inputs into its entry.
const CACHED_WORK: [&str; 3] = ["src/glsl", "src/ir", "src/jit"];

fn main() {
    let mut hasher = DefaultHasher::new();
    for folder in CACHED_WORK {
        println!("cargo::rerun-if-changed={folder}");
        hash_tree(Path::new(folder), &mut hasher);
    }
    println!("cargo::rustc-env=NAGAPIPE_BUILD={}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    require_llvm();
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = fs::read_dir(path) else { return fs::read(path).expect("a source file").hash(hasher) };
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a source folder").path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_tree(path, hasher));
}

fn require_llvm() {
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
