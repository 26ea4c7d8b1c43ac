//! `--passes`: a pipeline for LLVM's optimiser.

use std::ffi::{CStr, c_char};
use std::fs::File;
use std::os::fd::AsFd;
use std::sync::OnceLock;

use nagapipe::internal::ir::Builder;
use nagapipe::internal::jit::{self, Architecture, Compiler, Form, Target};

use crate::report;

/// The pipeline, and standard error as it was before `--print-after-all` could take it.
static BLAMED: OnceLock<(String, File)> = OnceLock::new();

#[derive(clap::Args)]
pub struct Passes {
    /// LLVM's passes, as its `opt` takes them [default: none]
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
}

impl Passes {
    /// Tries them on an empty routine, so that a mistake is not blamed on a shader.
    pub fn checked(&self) -> anyhow::Result<Option<jit::Passes>> {
        if let Some(pipeline) = &self.passes {
            _ = BLAMED.set((pipeline.clone(), std::io::stderr().as_fd().try_clone_to_owned()?.into()));
            // SAFETY: the handler does not return, and LLVM is not yet in use.
            unsafe { inkwell::support::error_handling::install_fatal_error_handler(blame) };
        }
        let passes = self.passes.as_deref().map(jit::Passes::new);
        let target = Target::new(Architecture::HOST, Default::default(), Default::default());
        let empty = Builder::build("empty", 4, |_| ()).optimize();
        Compiler::new(target, passes.clone()).compile(&empty, "empty", Form::LlvmIr)?;
        Ok(passes)
    }
}

/// Some mistakes show only when a pass meets code to work on. LLVM would then exit with the status for a difference.
extern "C" fn blame(cause: *const c_char) {
    // Held to the end, so that only one of the threads that compile speaks.
    let _turn = std::io::stderr().lock();
    let Some((pipeline, output)) = BLAMED.get() else { return };
    // SAFETY: LLVM passes a C string.
    let cause = unsafe { CStr::from_ptr(cause) }.to_string_lossy();
    report::fatal(output, format_args!("LLVM cannot run the passes `{pipeline}`: {}", cause.trim()));
}
