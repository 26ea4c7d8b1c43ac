//! A routine gives the same bits interpreted as it was recorded, interpreted after optimisation, and from either compiler.

mod generator;

use crate::kit::{Random, settings};
use generator::{INPUT_BYTES, OUTPUT_BYTES};
use nagapipe::Settings;
use nagapipe::internal::ir::{Builder, Fault, Routine, Sharing, Type, U32};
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
    compare_with(seeds, |f, seed| generator::write(f, seed, statements));
}

fn compare_with(seeds: Range<u64>, write: impl Fn(&Builder, u64)) {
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
        let routine = Builder::build("random", lanes, |f| write(f, seed));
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

fn word_at(start: U32, word: u32) -> U32 {
    ((start >> 2) + word) << 2
}

/// Moves vectors a word at a time, by indices as Zink computes them. The input's limit cuts one of them.
fn copy_word_by_word(f: &Builder, seed: u64) {
    let mut random = Random(seed);
    let stride = random.pick(&[8, 16, 48]);
    let input = f.args().pointer(0).memory(random.pick(&[Sharing::Constant, Sharing::Shared]));
    let input = input.limited(f.constant(stride + random.below(24)));
    let output = f.args().pointer(8).memory(Sharing::Owned);
    let start = (output.load::<u32>(0) + f.lane() % 5 - 1) * stride;
    let loaded = [1, 0, 3, 2, 4].map(|word| input.load::<u32>(word_at(start, word)));
    let places = f.lane() * 7 % 6 * 32 + output.load::<u32>(0) % 2 * 16;
    (random.below(3)..).zip(loaded).for_each(|(word, value)| output.store(word_at(places, word), value));
}

#[test]
fn neighbouring_words_move_together_and_each_keeps_to_the_limit() {
    compare_with(0..30, copy_word_by_word);
    let printed = Builder::build("test", 8, |f| copy_word_by_word(f, 1)).optimize().to_string();
    let is_joined = |verb: &str| printed.lines().any(|line| line.contains(verb) && !line.contains(" 1 x word"));
    assert!(is_joined("load ") && is_joined("store "), "{printed}");
}

#[test]
fn a_nan_that_travels_as_an_integer_is_mended_only_if_its_bits_are_read() {
    let mendings = |is_stored: bool| {
        let routine = Builder::build("test", 8, |f| {
            let memory = f.args().pointer(0).memory(Sharing::Owned);
            let bits = f.var(f.constant(0u32));
            f.count(0, memory.load::<u32>(0), 1, |_| bits.set(bits.get().cast::<f32>().sqrt().word().to_bits()));
            let is_positive = bits.get().cast::<f32>().gt(0.0).select(1, 0);
            memory.store(0, if is_stored { bits.get() } else { is_positive });
        });
        routine.optimize().to_string().matches("canonical").count()
    };
    assert_eq!([true, false].map(mendings), [1, 0]);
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
