//! What can go wrong on a device.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("out of memory: cannot allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
    /// The settings ask for something that this machine cannot do.
    #[error("{0}")]
    Unsupported(String),
    #[error("cannot compile the shader: {0}")]
    Compile(String),
    #[error("the shader `{shader}` ran for more than {limit:?}; NAGAPIPE_TIMEOUT sets the limit")]
    Timeout { shader: String, limit: Duration },
}
