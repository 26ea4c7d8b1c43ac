//! The functions in an object, and the map through which `perf` learns their names.

use inkwell::memory_buffer::MemoryBuffer;
use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::LazyLock;

pub struct Function {
    /// Nothing for the routine itself, or `_N` for a subroutine.
    suffix: String,
    offset: u64,
    pub bytes: u64,
}

/// The routine `symbol` and its subroutines.
pub fn functions(object: &[u8], symbol: &str) -> Vec<Function> {
    let buffer = MemoryBuffer::create_from_memory_range_copy(object, "");
    let file = buffer.create_binary_file(None).expect("LLVM wrote the object");
    let (mut symbols, mut functions) = (file.get_symbols().expect("an object has symbols"), Vec::new());
    while let Some(found) = symbols.next_symbol() {
        let suffix = found.get_name().and_then(|name| name.to_str().ok()?.strip_prefix(symbol));
        let function =
            |suffix: &str| Function { suffix: suffix.into(), offset: found.get_address(), bytes: found.get_size() };
        functions.extend(suffix.map(function));
    }
    functions
}

/// Tells `perf` of a routine whose entry is at `address`.
pub fn add_to_perf_map(name: &str, address: usize, functions: &[Function]) {
    // There is one for the process, at the only place where `perf` looks.
    static MAP: LazyLock<io::Result<File>> = LazyLock::new(|| {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        _ = fs::remove_file(&path);
        File::options().append(true).create_new(true).open(path)
    });
    let entry = functions.iter().find(|function| function.suffix.is_empty()).map_or(0, |function| function.offset);
    let line = |Function { suffix, offset, bytes }: &Function| {
        format!("{:x} {bytes:x} nagapipe::{name}{suffix}\n", address as u64 - entry + offset)
    };
    let lines: String = functions.iter().map(line).collect();
    let map = MAP.as_ref().map_err(|error| io::Error::from(error.kind()));
    if let Err(error) = map.and_then(|mut map| map.write_all(lines.as_bytes())) {
        log::warn!("cannot write the perf map: {error}");
    }
}
