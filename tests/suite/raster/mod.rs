//! The rasterizer and the fixed-function state: against exact models, against lavapipe, and against itself.

mod bad_input;
mod coverage;
mod exact;
pub mod frame;
mod large;
pub mod mixed;
mod samples;
pub mod stages;
mod states;
