//! The optimising tier: LLVM's code generator, and the loading of what it makes.

mod arithmetic;
mod builder;
mod compiler;
mod function;
mod half;
mod lines;
mod loader;
mod mask;
mod memory;
mod module;
mod shuffle;
mod study;
pub mod symbols;
mod variables;

pub use compiler::{Compiler, Form};
pub use loader::Loader;
pub use study::{Passes, add_other_architecture, print_after_all_passes};
