//! `--passes`: another pipeline for LLVM's optimiser.

use nagapipe::ir::Builder;
use nagapipe::jit::{Architecture, Compiler, DEFAULT_PASSES, Form, Target};

#[derive(clap::Args)]
pub struct Passes {
    /// LLVM's passes, as its `opt` takes them
    #[arg(long, value_name = "PIPELINE", default_value = DEFAULT_PASSES)]
    passes: String,
}

impl Passes {
    /// Tries them on an empty routine, so that a mistake is not blamed on a shader.
    pub fn checked(&self) -> anyhow::Result<&str> {
        let compiler =
            Compiler::new(Target::new(Architecture::HOST, Default::default(), Default::default()), &self.passes);
        compiler.compile(&Builder::build("empty", 4, |_| ()).optimize(), "empty", Form::LlvmIr)?;
        Ok(&self.passes)
    }
}
