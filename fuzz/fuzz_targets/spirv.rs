//! The lowering of SPIR-V, which arrives unchecked, and the code that it becomes.
#![no_main]

#[path = "../../tests/suite/shader/execute.rs"]
mod execute;

use nagapipe::internal::shader::{Shader, Stage};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    for stage in [Stage::Vertex, Stage::Fragment] {
        _ = Shader::new(&words, "main", stage, &[]);
    }
    if let Ok(shader) = Shader::new(&words, "main", Stage::Compute, &[]) {
        execute::execute(&shader);
    }
});
