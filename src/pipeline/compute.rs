//! The compute stage: runs a row of workgroups.

use super::args::read;
use super::resources::{Slot, Variant};
use super::workgroup::{self, Invocations, invocations};
use crate::ir::Routine;
use crate::shader::{self, Interface, Shader};

#[repr(C)]
pub struct ComputeArgs {
    pub table: *const Slot,
    /// The first workgroup, and how many to run along x.
    pub first: [u32; 3],
    pub count: u32,
    pub workgroups: [u32; 3],
}

/// Whether workgroups are so independent that one vector may hold several.
pub fn shares_vectors(interface: &Interface) -> bool {
    interface.workgroup_bytes == 0 && !interface.barriers && !interface.subgroups
}

/// A routine that takes [`ComputeArgs`].
pub fn routine(shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
    let interface = shader.interface();
    let builder = workgroup::builder("compute", interface, lanes);
    let f = &builder;
    let size @ [width, height, _] = interface.workgroup_size;
    let each = invocations(interface);
    let together = if shares_vectors(interface) { (f.lanes() / each).max(1) } else { 1 };
    let count = read!(f.args(), ComputeArgs.count);
    let [x, y, z] = read!(f.args(), ComputeArgs.first);
    let workgroups = read!(f.args(), ComputeArgs.workgroups);

    f.count(0, count, together, |group| {
        workgroup::run(f, shader, variant, |vector| {
            let inputs = if together > 1 {
                let group = group + f.lane() / each;
                let index = f.lane() % each;
                let local = [index % width, index / width % height, index / (width * height)];
                let exists = group.lt(count) & f.lane().lt(together * each);
                Invocations { size, workgroups, workgroup: [x + group, y, z], local, index, exists }
            } else {
                Invocations::new(interface, workgroups, [x + group, y, z], vector)
            };
            (inputs, inputs.exists)
        })
    })?;
    Ok(builder.finish())
}
