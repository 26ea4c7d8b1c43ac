//! The lowering of SPIR-V, which arrives unchecked.
#![no_main]

use nagapipe::internal::pipeline::{compute, resources};
use nagapipe::internal::shader::{Shader, Stage};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    for stage in [Stage::Vertex, Stage::Fragment] {
        _ = Shader::new(&words, "main", stage, &[]);
    }
    // Without images, a compute shader needs no more to become a whole routine for the optimiser.
    let Ok(shader) = Shader::new(&words, "main", Stage::Compute, &[]) else { return };
    if !shader.interface().resources.iter().any(resources::shapes_code) {
        _ = compute::routine(&shader, &Default::default(), 8).map(|routine| routine.optimize().to_string());
    }
});
