//! What the driver tells a program that it can do.

pub mod features;
pub mod formats;
pub mod properties;
