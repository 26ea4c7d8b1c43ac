//! What can go wrong on a device.

use std::time::Duration;

use crate::jit;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("out of memory: cannot allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
    /// The settings ask for something that this machine cannot do.
    #[error("{0}")]
    Unsupported(String),
    #[error("cannot compile the shader: {0}")]
    Compile(String),
    #[error("a forked process cannot draw with a device of its parent's")]
    Forked,
    /// A panic, which has been printed.
    #[error("an internal error of nagapipe's")]
    Internal,
    #[error("the shader `{shader}` ran for more than {limit:?}; NAGAPIPE_TIMEOUT sets the limit")]
    Timeout { shader: String, limit: Duration },
}

impl Error {
    pub(crate) fn no_thread(cause: std::io::Error) -> Self {
        Self::Unsupported(format!("cannot start a thread: {cause}"))
    }
}

impl From<jit::Error> for Error {
    fn from(error: jit::Error) -> Self {
        match error {
            jit::Error::OutOfMemory(bytes) => Self::OutOfMemory { bytes },
            jit::Error::Cpu(_) | jit::Error::Passes { .. } => Self::Unsupported(error.to_string()),
            jit::Error::Llvm(_) | jit::Error::Mapping(_) | jit::Error::Stopped => Self::Compile(error.to_string()),
        }
    }
}
