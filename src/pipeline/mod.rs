//! Builds whole stages in `ir`: fetch, interpolate, sample, test and blend.

pub mod state;
pub mod texture;
