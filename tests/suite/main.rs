//! Every integration test, in one program so that LLVM is linked once.
mod adapter;
mod binding_arrays;
mod faults;
mod features;
mod ir;
mod jit;
mod kit;
mod raster;
mod rays;
mod same_bytes;
mod scene;
mod schedule;
mod shader;
mod texture;
mod tools;
mod vulkan;
