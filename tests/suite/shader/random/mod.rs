//! Random programs give what lavapipe gives, at every vector width and count of registers.

mod generator;

use super::{GROUP, run};
use crate::kit::{Gpu, LAVAPIPE, Random, settings};
use nagapipe::Settings;
use nagapipe::settings::{Cpu, Registers, VectorWidth};
use std::ops::Range;

const INVOCATIONS: usize = 2 * GROUP;
const PROGRAMS_PER_MODULE: u64 = 4;

/// The declarations and the entry point's body for the programs of these seeds.
fn module(seeds: Range<u64>) -> (String, String) {
    let (mut declarations, mut body) = (String::from(generator::PRELUDE), String::from("start(id, local);\n"));
    declarations += "fn start(global: u32, local: u32) { id = global; lane = local; }\n";
    for (at, seed) in (1..).zip(seeds.clone()) {
        declarations += &generator::program(seed, &format!("program{seed}"));
        body += &format!(
            "{{ var q = id; h = 0; output[id] = 0;
            let result = program{seed}(input[id], f32(id) / 4, &q);
            output[{at} * {INVOCATIONS} + id] = result + h + q + output[id]; }}\n"
        );
    }
    if (seeds.start / PROGRAMS_PER_MODULE).is_multiple_of(3) {
        // Unused work that exceeds the budget for inlining, so that the programs' functions become subroutines.
        body += &format!("var ballast = vec4f(f32(id)); {}", "ballast = atan(ballast);".repeat(90));
    }
    (declarations, body)
}

fn compare(programs: Range<u64>) {
    let mut gpus = Vec::new();
    for (cpu, vector_width) in [(Cpu::V1, VectorWidth::Bits128), (Cpu::V3, VectorWidth::Bits256)]
        .into_iter()
        .filter(|&(cpu, width)| nagapipe::internal::jit::Target::host(cpu, width).is_ok())
        .chain(VectorWidth::ALL.iter().map(|&width| (Cpu::Native, width)))
    {
        for &registers in &Registers::ALL[1..] {
            let name = format!("{cpu} at {vector_width} bits with {registers} registers");
            gpus.push((name, Gpu::new(Settings { cpu, vector_width, registers, ..settings() })));
        }
    }
    let baseline = Gpu::new(Settings { tier: nagapipe::settings::Tier::Baseline, ..settings() });
    let mut failures = Vec::new();
    for first in programs.step_by(PROGRAMS_PER_MODULE as usize) {
        let ((declarations, body), mut random) = (module(first..first + PROGRAMS_PER_MODULE), Random(first));
        let input = Vec::from_iter((0..INVOCATIONS).map(|_| random.below(u32::MAX) >> random.pick(&[0, 28])));
        let results = |gpu| run::<u32, u32>(gpu, &declarations, &body, &input, PROGRAMS_PER_MODULE as usize + 1);
        let (expected, (name, gpu)) =
            (results(&LAVAPIPE), &gpus[(first / PROGRAMS_PER_MODULE) as usize * 7 % gpus.len()]);
        let found = results(gpu);
        assert!(found == results(&baseline), "the programs from {first} on differ in the first tier");
        let programs = found.chunks(INVOCATIONS).zip(expected.chunks(INVOCATIONS)).skip(1);
        for (seed, _) in (first..).zip(programs).filter(|(_, (found, expected))| found != expected) {
            println!("program {seed} differs on {name}:\n{}", generator::program(seed, "program"));
            failures.push(seed);
        }
    }
    assert_eq!(failures, [0; 0]);
}

#[test]
fn a_few_random_programs_match_lavapipe() {
    compare(0..60);
}

#[test]
#[ignore = "slow: run by `make test-random`"]
fn many_random_programs_match_lavapipe() {
    compare(crate::kit::seeds());
}
