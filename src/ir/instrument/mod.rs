//! Rewrites optimised routines so that they measure themselves, for a device's observer.

mod activity;
mod origin;
