//! Puts other programs on nagapipe: `run` for one of them, and `env` for all that a shell starts.

pub mod chain;
pub mod driver;
pub mod env;
pub mod run;
mod variables;
