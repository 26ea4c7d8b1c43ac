//! Runs a workgroup of a compute, task or mesh shader, a vector of invocations at a time.
//!
//! Invocation ids are built so that the analysis sees which are uniform and which consecutive.

use super::resources::{Inputs, Surroundings, Variant};
use crate::ir::{Bool, Builder, Memory, U32, Word};
use crate::shader::{self, BuiltIn, Interface, SUBGROUP_SIZE, Shader};

pub fn invocations(interface: &Interface) -> u32 {
    interface.workgroup_size.iter().product()
}

/// A subgroup lies within one vector.
pub(super) fn builder(name: &'static str, interface: &Interface, lanes: u32) -> Builder {
    Builder::new(name, if interface.subgroups { lanes.max(SUBGROUP_SIZE) } else { lanes })
}

/// A vector of invocations.
#[derive(Clone, Copy)]
pub(super) struct Invocations<'f> {
    pub size: [u32; 3],
    /// How many there are along each axis.
    pub workgroups: [U32<'f>; 3],
    pub workgroup: [U32<'f>; 3],
    pub local: [U32<'f>; 3],
    pub index: U32<'f>,
    pub exists: Bool<'f>,
}

impl<'f> Invocations<'f> {
    /// Those in one of a workgroup's vectors.
    pub fn new(interface: &Interface, workgroups: [U32<'f>; 3], workgroup: [U32<'f>; 3], vector: U32<'f>) -> Self {
        let f = vector.builder();
        let size @ [width, height, depth] = interface.workgroup_size;
        let index = vector * f.lanes() + f.lane();
        let (row, column) = divide(vector, width);
        let slice = if depth == 1 { f.constant(0) } else { divide(vector, width * height).0 };
        let row = if height == 1 { f.constant(0) } else { (row - slice * height).min(height - 1) };
        Self {
            size,
            workgroups,
            workgroup,
            local: [column, row, slice],
            index,
            exists: index.lt(invocations(interface)),
        }
    }
}

impl<'f> Inputs<'f> for Invocations<'f> {
    fn built_in(&self, built_in: BuiltIn, component: u32) -> Word<'f> {
        let axis = component as usize;
        let value = match built_in {
            BuiltIn::NumWorkgroups => self.workgroups[axis],
            BuiltIn::WorkgroupId => self.workgroup[axis],
            BuiltIn::LocalInvocationId => self.local[axis],
            BuiltIn::GlobalInvocationId => self.workgroup[axis] * self.size[axis] + self.local[axis],
            BuiltIn::LocalInvocationIndex => self.index,
            other => unreachable!("a workgroup that reads {other:?} is refused"),
        };
        value.word()
    }
}

/// The quotient and remainder of `vector * lanes + lane`.
fn divide(vector: U32<'_>, divisor: u32) -> (U32<'_>, U32<'_>) {
    let f = vector.builder();
    let lanes = f.lanes();
    if divisor.is_multiple_of(lanes) {
        (vector / (divisor / lanes), vector % (divisor / lanes) * lanes + f.lane())
    } else if lanes.is_multiple_of(divisor) {
        (vector * (lanes / divisor) + f.lane() / divisor, f.lane() % divisor)
    } else {
        ((vector * lanes + f.lane()) / divisor, (vector * lanes + f.lane()) % divisor)
    }
}

/// It writes whole vectors.
pub(super) fn clear(memory: Memory, bytes: u32) {
    let f = memory.builder();
    f.count(0, bytes, 4 * f.lanes(), |start| memory.store(start + f.lane() * 4, f.constant(0u32)));
}

/// `inputs` gives those of a vector, and which of its lanes have an invocation.
pub(super) fn run<'f, I: Inputs<'f>>(
    f: &'f Builder,
    shader: &Shader,
    variant: &Variant,
    inputs: impl Fn(U32<'f>) -> (I, Bool<'f>),
) -> Result<(), shader::Error> {
    let interface = shader.interface();
    let memory = f.scratch((interface.workgroup_bytes + 16).next_multiple_of(4 * f.lanes()));
    clear(memory, interface.workgroup_bytes);
    f.heartbeat();
    let run_vector = |vector| {
        let (inputs, exists) = inputs(vector);
        let mut surroundings = Surroundings::new(f, interface, variant, Some(memory), inputs);
        f.when(exists, || shader.lower(f, &mut surroundings).map(drop))
    };
    let vectors = invocations(interface).div_ceil(f.lanes());
    if interface.barriers {
        return f.interleave(vectors, run_vector);
    }
    let next = f.var(f.constant(0u32));
    f.repeat(|done| {
        let vector = next.get().min(vectors - 1);
        f.heartbeat();
        let result = run_vector(vector);
        next.set(vector + 1);
        f.exit_if(next.get().eq(vectors), done);
        result
    })
}
