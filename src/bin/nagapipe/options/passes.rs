//! `--passes`: a pipeline for LLVM's optimiser.

use nagapipe::ir::Builder;
use nagapipe::jit::{self, Architecture, Compiler, Form, Target};

#[derive(clap::Args)]
pub struct Passes {
    /// LLVM's passes, as its `opt` takes them [default: none]
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
}

impl Passes {
    /// Tries them on an empty routine, so that a mistake is not blamed on a shader.
    pub fn checked(&self) -> anyhow::Result<Option<jit::Passes>> {
        let passes = self.passes.as_deref().map(jit::Passes::new);
        let target = Target::new(Architecture::HOST, Default::default(), Default::default());
        let empty = Builder::build("empty", 4, |_| ()).optimize();
        Compiler::new(target, passes.clone()).compile(&empty, "empty", Form::LlvmIr)?;
        Ok(passes)
    }
}
