//! Runs LLVM's FileCheck on what the shaders of `tests/codegen` compile to.
//!
//! A file is checked for each target whose prefix it uses. Its `NEVER` lines hold for all machine code.

use super::Folder;
use assert_cmd::Command;
use std::fs;

/// The prefix, the options, and what no shader may contain.
const TARGETS: [(&str, &str, &str); 5] = [
    ("IR", "--emit ir", "subroutine"),
    ("AVX2", "--emit asm --cpu x86-64-v3", "{{call|%zmm}}"),
    ("AVX512", "--emit asm --cpu x86-64-v4 --vector-width 512", "call"),
    ("AVX512VL", "--emit asm --cpu x86-64-v4 --vector-width 256", "{{call|%zmm}}"),
    ("NEON", "--emit asm --target aarch64", "{{[[:space:]]blr?[[:space:]]}}"),
];

#[test]
fn the_instructions_that_speed_depends_on_are_chosen() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/codegen")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let folder = Folder::with(&[("a.wgsl", &text)]);
        folder.spotted("a.png", 0);
        let is_used = |prefix: &str| [":", "-"].iter().any(|end| text.contains(&format!("// {prefix}{end}")));
        for (prefix, options, forbidden) in TARGETS.into_iter().filter(|(prefix, ..)| is_used(prefix)) {
            let code = folder.run(&format!("compile a.wgsl a.png --only fragment {options}"), 0).out;
            for prefix in [prefix].into_iter().chain((prefix != "IR").then_some("NEVER")) {
                let mut check = Command::new("FileCheck-19");
                check.arg(&path).args(["--check-prefix", prefix, "--implicit-check-not", forbidden]);
                let output = check.write_stdin(code.clone()).output().expect("install llvm-19-tools");
                assert!(output.status.success(), "with {options}:\n{}", String::from_utf8_lossy(&output.stderr));
            }
        }
    }
}
