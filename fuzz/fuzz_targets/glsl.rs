//! The preprocessor, the rewriter, and the changes to what glslang makes of their output.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| nagapipe_fuzz::load("a.frag", bytes));
