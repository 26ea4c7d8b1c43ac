//! Why a shader is refused.

use super::Stage;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the SPIR-V is not valid: {0}")]
    Invalid(String),
    #[error("the shader has no {stage:?} entry point named `{name}`")]
    NoEntryPoint { name: String, stage: Stage },
    #[error("the shader uses {0}, which nagapipe does not support")]
    Unsupported(String),
    #[error("the shader is past the limit of {limit} for {what}")]
    Limit { what: &'static str, limit: usize },
    #[error("the thread that reads the shader cannot start: {0}")]
    Thread(String),
}

pub(super) type Result<T> = std::result::Result<T, Error>;

pub(super) fn invalid(cause: impl Into<String>) -> Error {
    Error::Invalid(cause.into())
}

pub(super) fn unsupported(feature: impl Into<String>) -> Error {
    Error::Unsupported(feature.into())
}
