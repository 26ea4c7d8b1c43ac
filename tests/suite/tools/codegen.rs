//! Runs LLVM's FileCheck on what the shaders of `tests/codegen` compile to.
//!
//! A file is checked for each target whose prefix it uses. Its `NEVER` lines hold for all machine code.

use super::Folder;
use crate::faults::in_own_process;
use crate::shader::glslang;
use assert_cmd::Command;
use nagapipe::internal::jit::{self, Architecture, Compiler, Form, Target};
use nagapipe::internal::pipeline::compute;
use nagapipe::internal::shader::{Shader, Stage};
use nagapipe::settings::{Cpu, VectorWidth};
use std::fs;
use std::path::Path;

/// The prefix, the options, and what no shader may contain.
const TARGETS: [(&str, &str, &str); 5] = [
    ("IR", "--emit ir", "subroutine"),
    ("AVX2", "--emit asm --cpu x86-64-v3", "{{call|%zmm}}"),
    ("AVX512", "--emit asm --cpu x86-64-v4 --vector-width 512", "call"),
    ("AVX512VL", "--emit asm --cpu x86-64-v4 --vector-width 256", "{{call|%zmm}}"),
    ("NEON", "--emit asm --target aarch64", "{{[[:space:]]blr?[[:space:]]}}"),
];

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/codegen");

fn file_check(path: &Path, prefix: &str, forbidden: &str, code: impl Into<Vec<u8>>) {
    let mut check = Command::new("FileCheck-19");
    check.arg(path).args(["--check-prefix", prefix, "--implicit-check-not", forbidden]);
    let output = check.write_stdin(code).output().expect("install llvm-19-tools");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn memory_barriers_and_ordered_atomics_become_fences() {
    in_own_process(|| {
        jit::add_other_architecture();
        let path = Path::new(FOLDER).join("fences.comp");
        let shader = Shader::new(&glslang("comp", &fs::read_to_string(&path).unwrap()), "main", Stage::Compute, &[]);
        let routine = compute::routine(&shader.unwrap(), &Default::default(), 4).unwrap().optimize();
        file_check(&path, "IR", "fence", routine.to_string());
        let compiler = Compiler::new(Target::new(Architecture::Aarch64, Cpu::Native, VectorWidth::Bits128), None);
        file_check(&path, "NEON", "dsb", compiler.compile(&routine, "main", Form::Assembly).unwrap().bytes);
    });
}

#[test]
fn a_lone_invocation_fills_its_array_without_masked_stores() {
    let source = "@group(0) @binding(0) var<storage, read_write> words: array<u32>;
        @compute @workgroup_size(1) fn main() {
            var table: array<u32, 64>;
            table[1] = subgroupAdd(words[0]); table[2] = words[1];
            words[0] = table[words[2]];
        }";
    let code = Folder::with(&[("a.wgsl", source)]).run("compile a.wgsl --emit llvm --cpu x86-64-v4", 0).out;
    assert!(code.contains("store <8 x i32>") && !code.contains("masked.store"), "{code}");
}

#[test]
fn spills_are_aligned_wherever_the_callers_stack_is() {
    let folder = Folder::with(&[("a.wgsl", include_str!("../../../shaders/aurora.wgsl"))]);
    let code = folder.run("compile a.wgsl --only fragment --emit asm --cpu x86-64-v3 --registers 4", 0).out;
    let spills = Vec::from_iter(code.lines().filter(|line| line.contains("%ymm") && line.contains("spill")));
    let is_aligned = |line: &&str| line.contains("vmovaps") || line.contains("vmovdqa");
    assert!(!spills.is_empty() && spills.iter().all(is_aligned), "{spills:#?}");
}

#[test]
fn the_instructions_that_speed_depends_on_are_chosen() {
    let paths = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "wgsl")) {
        let text = fs::read_to_string(&path).unwrap();
        let folder = Folder::with(&[("a.wgsl", &text)]);
        folder.spotted("a.png", 0);
        let is_used = |prefix: &str| [":", "-"].iter().any(|end| text.contains(&format!("// {prefix}{end}")));
        for (prefix, options, forbidden) in TARGETS.into_iter().filter(|(prefix, ..)| is_used(prefix)) {
            let code = folder.run(&format!("compile a.wgsl a.png --only fragment {options}"), 0).out;
            for prefix in [prefix].into_iter().chain((prefix != "IR").then_some("NEVER")) {
                file_check(&path, prefix, forbidden, code.clone());
            }
        }
    }
}
