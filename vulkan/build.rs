fn main() {
    // The loader unloads a driver with its last instance, when a worker thread may still be on its way out.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--wrap=__cxa_atexit");
    println!("cargo::rerun-if-changed=build.rs");
}
