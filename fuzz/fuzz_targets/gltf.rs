//! The reader of glTF, with its accessors, nodes and animations.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| nagapipe_fuzz::load("a.gltf", bytes));
