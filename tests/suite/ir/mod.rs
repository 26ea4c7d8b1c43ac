//! A routine gives the same bits interpreted as it was recorded, interpreted after optimisation, and from either compiler.

mod generator;

use crate::kit::{Random, settings};
use generator::{INPUT_BYTES, OUTPUT_BYTES};
use nagapipe::Settings;
use nagapipe::internal::ir::{Builder, Fault, Routine, Sharing, Type};
use nagapipe::internal::jit::{Code, Jit, Scratch};
use nagapipe::settings::{Cpu, VectorWidth};
use std::ops::Range;

const STEPS: u64 = 10_000_000;

fn input(seed: u64) -> Vec<u64> {
    let mut random = Random(seed);
    let mut pair = |ty| generator::interesting(&mut random, ty) << 32 | generator::interesting(&mut random, ty);
    (0..INPUT_BYTES / 8).map(|at| pair([Type::I32, Type::F32, Type::F64][at as usize % 3])).collect()
}

/// The output that `run` leaves. It is given the routine's arguments too.
fn output_of(input: &[u64], run: impl FnOnce(&[u64; 2], &mut [u64])) -> Vec<u64> {
    // Loads may read a little past the end.
    let mut output = vec![0; OUTPUT_BYTES as usize / 8 + 2];
    run(&[input.as_ptr() as u64, output.as_mut_ptr() as u64], &mut output);
    output
}

fn interpreted(routine: &Routine, input: &[u64]) -> Vec<u64> {
    output_of(input, |args, output| {
        let mutable = &mut [bytemuck::cast_slice_mut(output)];
        routine.interpret(bytemuck::bytes_of(args), &[bytemuck::cast_slice(input)], mutable, STEPS).unwrap();
    })
}

fn compare(seeds: Range<u64>, statements: u32) {
    use VectorWidth::*;
    let targets = [
        (Cpu::V1, Bits128),
        (Cpu::V3, Bits256),
        (Cpu::Native, Bits128),
        (Cpu::Native, Bits256),
        (Cpu::Native, Bits512),
    ];
    let open = |(cpu, vector_width)| Jit::new(&Settings { cpu, vector_width, ..settings() }).ok();
    let jits = Vec::from_iter(targets.into_iter().filter_map(open));
    let mut failures = Vec::new();
    for seed in seeds {
        let jit = &jits[seed as usize % jits.len()];
        let lanes = jit.target().register_bits / 32 * [1, 2, 1, 2, 4, 1, 2][seed as usize % 7];
        let routine = Builder::build("random", lanes, |f| generator::write(f, seed, statements));
        let input = input(seed);
        let expected = interpreted(&routine, &input);
        let optimized = routine.optimize();
        // SAFETY: every access has a limit, and the interpreter has found each within the two arrays.
        let run =
            |code: Code| output_of(&input, |args, _| unsafe { code.call(args, &mut Scratch::default()) }.unwrap());
        let baseline = jit.compile_baseline(&optimized).map(|code| ("baseline", run(code.unwrap())));
        let forms = [("optimised", interpreted(&optimized, &input)), ("LLVM", run(jit.compile(&routine).unwrap()))];
        for (form, found) in forms.into_iter().chain(baseline) {
            let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) else { continue };
            let target = &jit.target().cpu;
            failures.push(format!(
                "seed {seed}, {form} for {lanes} lanes of {target}: {:#x} for {:#x} at {at}",
                found[at], expected[at]
            ));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn random_routines_give_the_same_bits_in_every_form() {
    compare(0..40, 14);
}

#[test]
fn a_routine_so_long_that_it_is_cut_up_gives_the_same_bits() {
    compare(2..3, 900);
}

#[test]
#[ignore = "slow: run by `make test-random`"]
fn many_random_programs_give_the_same_bits_in_every_form() {
    compare(crate::kit::seeds(), 14);
}

#[test]
fn the_interpreter_stops_at_a_stray_store_and_at_an_endless_loop() {
    let run = |body: fn(&Builder)| Builder::build("test", 4, body).interpret(&[0; 8], &[], &mut [], 1000);
    assert_eq!(run(|f| f.args().pointer(0).memory(Sharing::Shared).store(16, f.lane())), Err(Fault::Store(16)));
    assert_eq!(run(|f| f.repeat(|_| ())), Err(Fault::OutOfSteps));
}
