//! Names this build for the disk cache, and links LLVM.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

/// The code that turns a cache key's inputs into its entry.
const CACHED_WORK: [&str; 3] = ["src/glsl", "src/ir", "src/jit"];
/// Each of LLVM's major versions, and the version of its bindings.
const VERSIONS: [(u32, u32); 2] = [(19, 191), (22, 221)];

fn main() {
    let mut hasher = DefaultHasher::new();
    for folder in CACHED_WORK {
        println!("cargo::rerun-if-changed={folder}");
        hash_tree(Path::new(folder), &mut hasher);
    }
    println!("cargo::rustc-env=NAGAPIPE_BUILD={}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    if env::var_os("DOCS_RS").is_none() {
        Llvm::find().and_then(Llvm::link).unwrap_or_else(|error| println!("cargo::error={error}"));
    }
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = fs::read_dir(path) else { return fs::read(path).expect("a source file").hash(hasher) };
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a source folder").path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_tree(path, hasher));
}

/// An `llvm-config`.
struct Llvm(PathBuf);

impl Llvm {
    fn find() -> Result<Self, String> {
        let mut chosen =
            VERSIONS.into_iter().filter(|(major, _)| env::var(format!("CARGO_FEATURE_CORE_LLVM_{major}")).is_ok());
        let (Some((major, bindings)), None) = (chosen.next(), chosen.next()) else {
            return Err("turn on exactly one of nagapipe's features `llvm-19` and `llvm-22`".into());
        };
        let variable = format!("LLVM_SYS_{bindings}_PREFIX");
        println!("cargo::rerun-if-env-changed={variable}");
        let folder = env::var_os(&variable).map(|prefix| PathBuf::from(prefix).join("bin")).unwrap_or_default();
        let names =
            [format!("-{major}"), format!("{major}"), String::new()].map(|suffix| format!("llvm-config{suffix}"));
        let fits = |llvm: &Llvm| llvm.ask("--version").is_ok_and(|version| version.starts_with(&format!("{major}.")));
        names.into_iter().map(|name| Llvm(folder.join(name))).find(fits).ok_or_else(|| {
            format!(
                "nagapipe needs LLVM {major}. On Debian or Ubuntu, run `sudo apt-get install g++ llvm-{major}-dev \
                 libzstd-dev zlib1g-dev`. If it is installed outside PATH, set {variable} to its folder."
            )
        })
    }

    fn ask(&self, arguments: &str) -> Result<String, String> {
        let output = Command::new(&self.0).args(arguments.split(' ')).output().map_err(|error| error.to_string())?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim().replace('\n', " ");
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    /// In the order of linking. The static ones start sooner, but not every system has them.
    fn libraries(&self, components: &str) -> Result<Vec<String>, String> {
        let ask = |kind| self.ask(&format!("--link-{kind} --libs --system-libs {components}"));
        let flags = ask("static").or_else(|_| ask("shared"))?;
        // A bare path is the solver of Clang's analyser, and XML is for Windows' manifests.
        let names = flags.split(' ').filter_map(|flag| flag.strip_prefix("-l")).filter(|name| *name != "xml2");
        Ok(names.chain(["stdc++"]).map(String::from).collect())
    }

    /// llvm-sys would link all of LLVM, and each part that is linked runs its constructors in every process, used or
    /// not. So users' programs get only what a device needs.
    fn link(self) -> Result<(), String> {
        println!("cargo::rustc-link-search=native={}", self.ask("--libdir")?);
        let for_users = if env::var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link-dead-code")) {
            // Coverage tools keep all that the bindings name.
            [self.libraries("all-targets interpreter mcjit orcjit passes")?, vec!["ffi".into()]].concat()
        } else {
            self.libraries("native orcjit")?.into_iter().filter(|name| name != "LLVMPasses").collect()
        };
        for name in for_users {
            println!("cargo::rustc-link-lib={name}");
        }
        for name in self.libraries("aarch64 orcjit passes x86")? {
            println!("cargo::rustc-link-arg=-l{name}");
        }
        Ok(())
    }
}
