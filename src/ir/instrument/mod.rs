//! Rewrites optimised routines so that they measure themselves, for an [`Observer`](crate::observer::Observer).

mod activity;
mod origin;
