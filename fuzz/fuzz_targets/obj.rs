//! The reader of OBJ.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| nagapipe_fuzz::load("a.obj", bytes));
