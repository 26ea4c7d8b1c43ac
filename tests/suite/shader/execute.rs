//! Runs any words that are accepted as a compute shader. The fuzzer uses this too.

use nagapipe::Settings;
use nagapipe::internal::ir::Fault;
use nagapipe::internal::jit::{Jit, Scratch};
use nagapipe::internal::pipeline::compute::{self, ComputeArgs};
use nagapipe::internal::pipeline::resources::Slot;
use nagapipe::internal::shader::{Resource, ResourceKind, Shader};
use nagapipe::settings::Cache;
use std::sync::LazyLock;

const BUFFER_BYTES: usize = 1024;
/// What a load may read past a buffer's end.
const PADDING: usize = 16;
const STEPS: u64 = 200_000;

static JIT: LazyLock<Jit> = LazyLock::new(|| Jit::new(&Settings { cache: Cache::Off, ..Settings::default() }).unwrap());

/// Interprets one workgroup, which must keep to its buffers, and checks that the compiled code leaves the same bytes.
/// Says whether it ran: it has only single buffers, and ends soon.
pub fn execute(shader: &Shader) -> bool {
    let resources = &shader.interface().resources;
    let is_buffer = |kind| matches!(kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer);
    if !resources.iter().all(|&Resource { kind, count, .. }| is_buffer(kind) && count == 1) {
        return false;
    }
    let routine = compute::routine(shader, &Default::default(), 8).expect("what is accepted can be lowered");
    let initial = Vec::from_iter((0..resources.len() * (BUFFER_BYTES + PADDING)).map(|at| (at * at % 251) as u8));
    let mut memory = initial.clone();
    let slot = |buffer: &mut [u8]| Slot { address: buffer.as_mut_ptr() as u64, extra: BUFFER_BYTES as u64 };
    let table = Vec::from_iter(memory.chunks_mut(BUFFER_BYTES + PADDING).map(slot));
    let args = ComputeArgs { table: table.as_ptr(), first: [0; 3], count: 1, workgroups: [1; 3] };
    let arg_bytes = [&(args.table as u64).to_le_bytes()[..], bytemuck::cast_slice(&[0u32, 0, 0, 1, 1, 1, 1])].concat();

    let buffers =
        &mut Vec::from_iter(memory.chunks_mut(BUFFER_BYTES + PADDING).map(|buffer| &mut buffer[..BUFFER_BYTES]));
    match routine.optimize().interpret(&arg_bytes, &[bytemuck::cast_slice(&table)], buffers, STEPS) {
        Err(Fault::OutOfSteps) => return false,
        other => other.unwrap(),
    }
    let expected = memory.clone();
    memory.copy_from_slice(&initial);
    // SAFETY: the table has a slot for each buffer, as the routine expects.
    unsafe { JIT.compile(&routine).unwrap().call(&args, &mut Scratch::default()) }.unwrap();
    assert!(memory == expected, "the compiled code differs from the interpreter");
    true
}
