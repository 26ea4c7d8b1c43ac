//! A routine gives the same bits interpreted as it was recorded, interpreted after optimisation, and from either compiler.

mod generator;

use crate::kit::{Random, settings};
use generator::{INPUT_BYTES, OUTPUT_BYTES};
use nagapipe::Settings;
use nagapipe::internal::ir::{Binary, Builder, Fault, Routine, Sharing, Type, U32, Unary, Unit};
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

/// Value noise, in a loop over octaves whose cells hold all lanes, some of them, or one each.
fn hash_cells(f: &Builder, seed: u64) {
    let mut random = Random(seed);
    let input = f.args().pointer(0).memory(Sharing::Constant).limited(INPUT_BYTES - 16);
    let output = f.args().pointer(8).memory(Sharing::Owned);
    // The first is -0 in one lane and +0 in the others, and the second is any number.
    let starts =
        [f.lane().eq(1).select(-0.0, 0.0), input.load(random.below(64) * 4), f.constant(random.between(-9.0, 9.0))];
    let [x, y] = [0, 1].map(|_| random.pick(&starts));
    f.count(0, output.load::<u32>(OUTPUT_BYTES - 4) + 5, 1, |octave| {
        let step = f.lane().signed().to_f32() * (octave * octave * octave).signed().to_f32() * (1.0 / 64.0);
        let place = [octave.eq(0).select(x, x + step), y - step * 0.1];
        let cell = place.map(|axis| axis.floor().word().to_bits());
        let corner = |at: u32| {
            let mixed = (0..4).fold(cell[0] + at + octave, |bits, _| (bits ^ bits >> 15) * 0x85EB_CA6B + cell[1]);
            // What depends on the lane lies among the cell's operations.
            (input.load::<u32>(mixed & 0xfc) ^ mixed) + (place[0] * at as f32).word().to_bits()
        };
        output.store((octave * f.lanes() + f.lane()) * 4, corner(0) ^ corner(1) ^ corner(2));
    });
}

#[test]
fn a_cell_that_all_lanes_share_is_hashed_once_with_the_same_bits() {
    compare_with(0..35, hash_cells);
    let products = |lanes| {
        let printed = Builder::build("test", lanes, |f| hash_cells(f, 1)).optimize().to_string();
        let hashes = || printed.lines().filter(|line| line.contains("0x85ebca6b"));
        ["uniform", "varying"].map(|shape| hashes().filter(|line| line.contains(shape)).count())
    };
    assert_eq!([8, 32].map(products), [[0, 12], [12, 12]]);
}

#[test]
fn a_cell_is_not_widened_by_an_axis_that_is_out_of_scope() {
    compare_with(0..28, |f, seed| {
        let output = f.args().pointer(8).memory(Sharing::Owned);
        let [x, y] = [0.01, 0.3].map(|step| f.lane().signed().to_f32() * step);
        let axis = x.floor().word().to_bits();
        let hash = || (0..30).fold(axis, |bits, _| (bits ^ bits >> 15) * 0x85EB_CA6B);
        let with_another = |at: u32| output.store(f.lane() * 4 + at, axis + y.floor().word().to_bits());
        let in_branch = |write: &dyn Fn()| f.when(f.lane().ne(3), write);
        let store_hash = || output.store(f.lane() * 4, hash());
        match seed / 7 {
            0 => (in_branch(&|| with_another(256)), store_hash()),
            1 => (store_hash(), in_branch(&|| with_another(256))),
            2 => (in_branch(&store_hash), with_another(256)),
            _ => (store_hash(), with_another(256)),
        };
    });
}

/// Carries a double as Zink does, through a loop with a branch in it.
fn carry_halves(f: &Builder, seed: u64) {
    let input = f.args().pointer(0).memory(Sharing::Constant).limited(INPUT_BYTES - 16);
    let output = f.args().pointer(8).memory(Sharing::Owned);
    let halves = f.var([0, 4].map(|at| input.load::<u32>(f.lane() * 8 + at + 8 * seed as u32)));
    let whole = || (halves.get()[0].widen() | halves.get()[1].widen() << 32).word().with_type(Type::F64);
    f.count(0, f.lane() % 5, 1, |turn| {
        f.when(turn.ne(f.lane() % 3), || {
            let bits = whole().binary(Binary::FMul, whole()).unary(Unary::Sqrt).bits().typed::<i64>();
            halves.set([
                bits.narrow().unsigned(),
                (bits.word().binary(Binary::Shr, f.constant(32i64).word())).typed::<i64>().narrow().unsigned(),
            ]);
            output.store(f.lane() * 4 + 1024, turn);
        });
    });
    output.store(f.lane() * 8, whole().bits().typed::<i64>());
}

#[test]
fn a_long_value_that_is_carried_in_halves_stays_whole() {
    compare_with(0..14, carry_halves);
    let printed = Builder::build("test", 8, |f| carry_halves(f, 0)).optimize().to_string();
    assert!(!printed.contains("narrow"), "{printed}");
}

#[test]
fn a_condition_that_lanes_have_left_by_is_not_tested_again() {
    let write = |f: &Builder, seed: u64| {
        let output = f.args().pointer(8).memory(Sharing::Owned);
        let place = f.lane() * 4;
        let [leaves, other] = [3, 2].map(|period| ((f.lane() + seed as u32) % period).eq(0));
        f.block(|end| {
            // Lanes that leave an inner block come back.
            f.when(!other, || output.store(place, f.constant(1u32)));
            f.exit_if(leaves, end);
            f.when(!leaves, || output.store(place + 256, f.constant(2u32)));
            f.exit_if(leaves | other, end);
            output.store(place + 512, f.constant(3u32));
        });
        f.when(leaves, || output.store(place + 768, f.constant(4u32)));
    };
    compare_with(0..7, write);
    let printed = Builder::build("test", 8, |f| write(f, 0)).optimize().to_string();
    assert_eq!((printed.matches(" if ").count(), printed.matches(" = or ").count()), (4, 0), "{printed}");
}

#[test]
fn bytes_that_lie_apart_are_stored_under_any_mask_and_limit() {
    compare_with(0..14, |f, seed| {
        let output = f.args().pointer(8).memory(Sharing::Shared).limited(f.constant(20 * seed as u32));
        let unit = Random(seed).pick(&[Unit::Byte, Unit::Half]);
        f.when(f.lane().ne(seed as u32 * 3), || output.store_unit(f.lane() * 3, unit, f.lane() * 0x123 + 1));
    });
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
