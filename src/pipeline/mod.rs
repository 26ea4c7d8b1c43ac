//! Builds whole stages in `ir`: fetch, interpolate, sample, test and blend.

mod compare;
pub mod state;
pub mod texture;
