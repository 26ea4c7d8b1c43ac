//! The reader of Shadertoy's exports, and the graph of their passes.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| nagapipe_fuzz::load("a.json", bytes));
