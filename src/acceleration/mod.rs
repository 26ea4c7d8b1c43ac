//! Builds, updates and copies acceleration structures, whose bytes [`crate::ray::layout`] defines.
//!
//! A build sorts the primitives into a tree (`split`), lays that out (`tree`), and fits its boxes to them (`fit`). An
//! update only fits. No step depends on how the work is shared, so the bytes are the same on any number of threads.

mod bounds;
mod copy;
mod fit;
mod geometry;
mod leaves;
mod split;
#[cfg(test)]
mod tests;
mod tree;

pub use copy::{IDENTITY_BYTES, StructureProperty};
pub use geometry::{Geometry, Positions, Primitives, Triangles};
pub use leaves::Leaves;

use parking_lot::Mutex;

use crate::Error;
use crate::resource::{BufferSlice, Query};
use crate::runtime::Runtime;

#[derive(Clone, Debug)]
pub enum StructureCommand {
    /// None of them reads what another writes.
    Build(Vec<StructureBuild>),
    /// It takes only as much room as the source uses, so it also compacts.
    Copy {
        source: BufferSlice,
        target: BufferSlice,
    },
    /// In Vulkan's layout, which starts with the identity of the driver.
    Serialize {
        source: BufferSlice,
        target: BufferSlice,
        identity: [u8; IDENTITY_BYTES],
    },
    Deserialize {
        source: BufferSlice,
        target: BufferSlice,
    },
    Measure {
        source: BufferSlice,
        property: StructureProperty,
        query: Query,
    },
}

#[derive(Clone, Debug)]
pub struct StructureBuild {
    pub target: BufferSlice,
    /// For an update, a structure of the same primitives, which may be the target.
    pub source: Option<BufferSlice>,
    pub leaves: Leaves,
    pub geometries: Vec<Geometry>,
}

impl StructureCommand {
    pub(crate) fn run(&self, runtime: &Runtime) -> Result<(), Error> {
        match self {
            Self::Build(builds) => {
                let threads = builds.len().min(runtime.pool.threads());
                runtime.pool.side_by_side(threads, builds.len(), |at| builds[at].run(runtime))
            }
            Self::Copy { source, target } => copy::copy(runtime, source, target),
            Self::Serialize { source, target, identity } => copy::serialize(runtime, source, target, identity),
            Self::Deserialize { source, target } => copy::deserialize(runtime, source, target),
            Self::Measure { source, property, query } => {
                query.finish(copy::measure(source, *property));
                Ok(())
            }
        }
    }
}

impl StructureBuild {
    fn run(&self, runtime: &Runtime) -> Result<(), Error> {
        match &self.source {
            Some(source) if source.as_ptr() == self.target.as_ptr() => {}
            Some(source) => copy::copy(runtime, source, &self.target)?,
            None => tree::lay_out(runtime, self)?,
        }
        fit::fit(runtime, self)
    }
}

/// Calls `task` with each of `items`, on all threads.
fn for_each_mut<T: Send>(
    runtime: &Runtime,
    items: impl Iterator<Item = T>,
    task: impl Fn(&mut T) + Sync,
) -> Result<(), Error> {
    let items = Vec::from_iter(items.map(Mutex::new));
    runtime.pool.for_each(items.len(), |at, _| {
        task(&mut items[at].lock());
        Ok(())
    })
}

/// Calls `task` with each number below `count`, in batches of a size that pays for waking a thread.
fn in_batches(runtime: &Runtime, count: usize, batch: usize, task: impl Fn(usize) + Sync) -> Result<(), Error> {
    runtime.pool.for_each(count.div_ceil(batch), |at, _| {
        (at * batch..count.min((at + 1) * batch)).for_each(&task);
        Ok(())
    })
}
