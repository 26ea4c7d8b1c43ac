//! Rewrites optimised routines so that they measure themselves, for a device's observer.

mod cost;
mod origin;
mod profile;

pub use profile::{Cost, Counters, Debts, UNCOUNTED};
