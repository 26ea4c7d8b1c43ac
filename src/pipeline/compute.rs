//! The compute stage: runs a row of workgroups, a vector of invocations at a time.
//!
//! Invocation ids are built so that the analysis sees which are uniform and which consecutive.

use super::args::read;
use super::resources::{Inputs, Slot, Surroundings, Variant};
use crate::ir::{Builder, Routine, U32, Word};
use crate::shader::{self, BuiltIn, Interface, SUBGROUP_SIZE, Shader};

#[repr(C)]
pub struct ComputeArgs {
    pub table: *const Slot,
    /// The first workgroup, and how many to run along x.
    pub first: [u32; 3],
    pub count: u32,
    pub workgroups: [u32; 3],
}

struct Invocation<'f> {
    size: [u32; 3],
    workgroup: [U32<'f>; 3],
    local: [U32<'f>; 3],
    index: U32<'f>,
}

impl<'f> Inputs<'f> for Invocation<'f> {
    fn built_in(&self, built_in: BuiltIn, component: u32) -> Word<'f> {
        let axis = component as usize;
        let value = match built_in {
            BuiltIn::NumWorkgroups => read!(self.index.builder().args(), ComputeArgs.workgroups)[axis],
            BuiltIn::WorkgroupId => self.workgroup[axis],
            BuiltIn::LocalInvocationId => self.local[axis],
            BuiltIn::GlobalInvocationId => self.workgroup[axis] * self.size[axis] + self.local[axis],
            BuiltIn::LocalInvocationIndex => self.index,
            other => unreachable!("a compute shader that reads {other:?} is refused"),
        };
        value.word()
    }
}

pub fn invocations(interface: &Interface) -> u32 {
    interface.workgroup_size.iter().product()
}

/// Whether workgroups are so independent that one vector may hold several.
pub fn shares_vectors(interface: &Interface) -> bool {
    interface.workgroup_bytes == 0 && !interface.barriers && !interface.subgroups
}

/// The quotient and remainder of `vector * lanes + lane`.
fn divide(vector: U32<'_>, divisor: u32) -> (U32<'_>, U32<'_>) {
    let (f, lanes) = (vector.builder(), vector.builder().lanes());
    if divisor.is_multiple_of(lanes) {
        (vector / (divisor / lanes), vector % (divisor / lanes) * lanes + f.lane())
    } else if lanes.is_multiple_of(divisor) {
        (vector * (lanes / divisor) + f.lane() / divisor, f.lane() % divisor)
    } else {
        ((vector * lanes + f.lane()) / divisor, (vector * lanes + f.lane()) % divisor)
    }
}

/// A routine that takes [`ComputeArgs`].
pub fn routine(shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
    let lanes = if shader.interface().subgroups { lanes.max(SUBGROUP_SIZE) } else { lanes };
    let builder = Builder::new("compute", lanes);
    let (f, interface) = (&builder, shader.interface());
    let (size @ [width, height, depth], invocations) = (interface.workgroup_size, invocations(interface));
    let together = if shares_vectors(interface) { (lanes / invocations).max(1) } else { 1 };
    let (count, [x, y, z]) = (read!(f.args(), ComputeArgs.count), read!(f.args(), ComputeArgs.first));
    let memory = f.scratch((interface.workgroup_bytes + 16).next_multiple_of(4 * lanes));

    f.count(0, count, together, |group| {
        f.count(0, interface.workgroup_bytes, 4 * lanes, |start| memory.store(start + f.lane() * 4, f.constant(0u32)));
        f.heartbeat();
        let run = |vector: U32| {
            let (inputs, exists);
            if together > 1 {
                let (group, index) = (group + f.lane() / invocations, f.lane() % invocations);
                let local = [index % width, index / width % height, index / (width * height)];
                inputs = Invocation { size, workgroup: [x + group, y, z], local, index };
                exists = group.lt(count) & f.lane().lt(together * invocations);
            } else {
                let ((row, column), index) = (divide(vector, width), vector * lanes + f.lane());
                let slice = if depth == 1 { f.constant(0) } else { divide(vector, width * height).0 };
                let row = if height == 1 { f.constant(0) } else { (row - slice * height).min(height - 1) };
                inputs = Invocation { size, workgroup: [x + group, y, z], local: [column, row, slice], index };
                exists = index.lt(invocations);
            }
            let mut surroundings = Surroundings::new(f, interface, variant, Some(memory), inputs);
            f.when(exists, || shader.lower(f, &mut surroundings).map(drop))
        };
        let vectors = invocations.div_ceil(lanes);
        if interface.barriers {
            return f.interleave(vectors, run);
        }
        let next = f.var(f.constant(0u32));
        f.repeat(|done| {
            let vector = next.get().min(vectors - 1);
            f.heartbeat();
            let result = run(vector);
            next.set(vector + 1);
            f.exit_if(next.get().eq(vectors), done);
            result
        })
    })?;
    Ok(builder.finish())
}
