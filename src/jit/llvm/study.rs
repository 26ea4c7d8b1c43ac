//! What only the study of generated code needs of LLVM: its optimiser, and the other architecture's code generator.
//!
//! No device reaches these by itself, so `build.rs` links them into this package's own programs alone.

use super::compiler::{TARGET_PARTS, set_options};
use crate::jit::Error;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{Target, TargetMachine};
use std::sync::Once;

/// A pipeline in the syntax of LLVM's `opt`.
#[derive(Clone, Debug)]
pub struct Passes {
    pipeline: String,
    /// Through a pointer, so that only a program which makes `Passes` refers to the optimiser.
    run: fn(&Module, &TargetMachine, &str) -> Result<(), String>,
}

impl Passes {
    pub fn new(pipeline: &str) -> Self {
        let run = |module: &Module, machine: &TargetMachine, pipeline: &str| {
            module.run_passes(pipeline, machine, PassBuilderOptions::create()).map_err(|cause| cause.to_string())
        };
        Passes { pipeline: pipeline.into(), run }
    }

    pub(super) fn pipeline(&self) -> &str {
        &self.pipeline
    }

    pub(super) fn run(&self, module: &Module, machine: &TargetMachine) -> Result<(), Error> {
        (self.run)(module, machine, &self.pipeline)
            .map_err(|cause| Error::Passes { passes: self.pipeline.clone(), cause })
    }
}

/// Lets a [`Compiler`](super::Compiler) make code for the architecture that this machine does not have. LLVM must not
/// be in use on another thread.
pub fn add_other_architecture() {
    if cfg!(target_arch = "aarch64") {
        Target::initialize_x86(&TARGET_PARTS)
    } else {
        Target::initialize_aarch64(&TARGET_PARTS)
    }
}

/// Makes LLVM print its IR to standard error after each pass, from now on and in the whole process.
pub fn print_after_all_passes() {
    static DONE: Once = Once::new();
    DONE.call_once(|| set_options(&[c"-print-after-all"]));
}
