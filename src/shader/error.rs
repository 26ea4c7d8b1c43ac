//! Why a shader is refused.

use super::Stage;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the shader cannot be written as SPIR-V: {0}")]
    Naga(String),
    #[error("the SPIR-V is not valid: {0}")]
    Invalid(String),
    #[error("the shader has no {stage:?} entry point named `{name}`")]
    NoEntryPoint { name: String, stage: Stage },
    #[error("the shader uses {0}, which nagapipe does not support")]
    Unsupported(String),
    #[error("the shader is past the limit of {limit} for {what}")]
    Limit { what: &'static str, limit: usize },
}
