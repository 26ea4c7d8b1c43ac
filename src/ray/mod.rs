//! Ray queries, in [`ir`](crate::ir).
//!
//! | module | job |
//! |---|---|
//! | [`layout`] | the bytes of an acceleration structure |
//! | `structure` | reads those, whatever they hold |
//! | `state` | the memory of a query, which a shader and the traversal share |
//! | `query` | a shader's operations on a query |
//! | `traversal` | the routine that takes rays on to their next candidates |

pub mod layout;
mod query;
mod state;
mod structure;
mod traversal;

pub use query::{Intersection, Query, Ray};
