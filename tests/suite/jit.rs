//! Routines written in the IR give what plain Rust gives, at every width, lane count and CPU level.

use nagapipe::Settings;
use nagapipe::internal::ir::{Atomic, Builder, F32, Memory, Sharing, Type, U32, Unit, ZERO_BYTE};
use nagapipe::internal::jit::{Error, Jit, Scratch};
use nagapipe::settings::{Cache, Cpu, VectorWidth};

const COUNT: u32 = 64;
const WORDS: usize = 4 * COUNT as usize;

fn input() -> Vec<u32> {
    (0..WORDS as u32 + 4).map(|at| (at + 1).wrapping_mul(0x9E37_79B9).rotate_left(at)).collect()
}

/// Checks that `body`, given the input and output memory, writes `expected` and nothing more.
fn check_routine(expected: &[u32], body: impl for<'f> Fn(&'f Builder, Memory<'f>, Memory<'f>)) {
    use VectorWidth::*;
    for (cpu, vector_width, lanes) in
        [(Cpu::V1, Bits128, 4), (Cpu::V3, Bits256, 16), (Cpu::Native, Bits256, 16), (Cpu::Native, Bits512, 64)]
    {
        let jit = match Jit::new(&Settings { cpu, vector_width, cache: Cache::Off, ..Settings::default() }) {
            Err(Error::Cpu(_)) => continue,
            jit => jit.unwrap(),
        };
        let routine = Builder::build("test", lanes, |f| {
            body(f, f.args().pointer(0).memory(Sharing::Constant), f.args().pointer(8).memory(Sharing::Shared));
        });
        let (input, mut output) = (input(), vec![0; WORDS]);
        let code = jit.compile(&routine).unwrap();
        // SAFETY: each test stays within the two arrays.
        unsafe { code.call(&[input.as_ptr(), output.as_mut_ptr()], &mut Scratch::default()) }.unwrap();
        let (written, rest) = output.split_at(expected.len());
        assert_eq!(written, expected, "{cpu} at {vector_width} bits\n{}", routine.optimize());
        assert!(rest.iter().all(|&word| word == 0));
    }
}

/// Checks a function of a lane's number and of its word of the input.
fn check(expected: impl Fn(u32, u32) -> u32, body: impl for<'f> Fn(&'f Builder, U32<'f>, U32<'f>) -> U32<'f>) {
    let expected: Vec<_> = (0..COUNT).zip(input()).map(|(id, x)| expected(id, x)).collect();
    check_routine(&expected, |f, input, output| {
        each_id(f, |id| output.store(id * 4, body(f, id, input.load(id * 4))));
    });
}

fn each_id<'f>(f: &'f Builder, body: impl FnOnce(U32<'f>)) {
    f.count(0, COUNT, f.lanes(), |first| body(first + f.lane()));
}

#[test]
fn lanes_leave_a_loop_with_their_own_count() {
    let steps = |mut n: u32| {
        std::iter::from_fn(|| (n > 1).then(|| n = if n % 2 == 1 { 3 * n + 1 } else { n / 2 })).count() as u32
    };
    check(
        |id, _| steps(id),
        |f, id, _| {
            let (n, steps) = (f.var(id), f.var(f.constant(0u32)));
            f.repeat(|done| {
                f.exit_if(n.get().le(1), done);
                f.if_else((n.get() % 2).eq(1), || n.set(n.get() * 3 + 1), || n.set(n.get() / 2));
                steps.set(steps.get() + 1);
            });
            steps.get()
        },
    );
}

#[test]
fn many_scattered_accesses_become_calls_that_keep_masks_and_limits() {
    const LIMIT: u32 = 900;
    // The odd turns' places are the same in all lanes.
    let place = |id: u32, turn: u32| (id * (1 - turn % 2) * 37 + turn * 11) % 250;
    let words = input();
    let pair = |at: u32| if 4 * at + 8 <= LIMIT { words[at as usize] ^ words[at as usize + 1] << 1 } else { 0 };
    let mut expected = vec![0; 3 * COUNT as usize];
    for (id, turn) in (0..COUNT).flat_map(|id| (0..72).map(move |turn| (id, turn))) {
        if (id + turn) % 5 != 0 && 3 * id + turn % 3 < 180 {
            expected[(3 * id + turn % 3) as usize] ^= pair(place(id, turn));
        }
    }
    check_routine(&expected, |f, input, output| {
        let (input, output) = (input.limited(LIMIT), output.limited(4 * 180));
        each_id(f, |id| {
            for turn in 0..72 {
                let spread = if turn % 2 == 0 { id } else { id.min(input.load::<u32>(LIMIT)) };
                let (words, own) = (input.load_words((spread * 37 + turn * 11) % 250 * 4, 2), (id * 3 + turn % 3) * 4);
                let mixed = output.load::<u32>(own) ^ words[0] ^ words[1] << 1;
                f.when(((id + turn) % 5).ne(0), || output.store(own, mixed));
            }
        });
    });
}

/// Operands that are constants let the optimiser at an expression. Loaded ones do not.
#[test]
fn constants_change_no_bit_of_a_result() {
    const NUMBERS: [f32; 8] = [0.0, -0.0, 1.0, -1.0, 1e-30, -1e-30, f32::INFINITY, f32::from_bits(0xFFC0_1234)];
    type Rule = for<'f> fn(F32<'f>, F32<'f>) -> F32<'f>;
    let shapes: [Rule; 7] = [
        |x, _| x,
        |x, _| x.abs(),
        |x, _| x.clamp(0.0, 1.0),
        |x, _| x.max(-0.0).sqrt(),
        |x, y| x.clamp(-0.0, 1.0) * y.clamp(0.0, 1.0),
        |x, y| x.clamp(-1.0, 0.0).mul_add(y.clamp(0.0, 1.0), 0.0),
        |x, y| (x - x.floor()).min(y.abs()),
    ];
    let rules: [Rule; 7] = [
        |x, c| x + c,
        |x, c| x - c,
        |x, c| x * c,
        |x, c| x / c,
        |x, c| x.min(c),
        |x, c| x.max(c),
        |x, c| x.mul_add(x - 1.0, c),
    ];
    check(
        |_, _| 0,
        |f, id, word| {
            let table = f.table(NUMBERS.map(f32::to_bits).to_vec());
            let [x, y] = [id % 8, id / 8].map(|at| table.load::<f32>(at * 4));
            let mut differences = f.constant(0u32);
            for (shape, rule) in shapes.iter().flat_map(|shape| rules.iter().map(move |rule| (shape, rule))) {
                for at in 0..3 {
                    let loaded = table.load::<f32>(word.eq(0x1234_5678).select(1u32, 0) + 4 * at);
                    let [a, b] =
                        [f.constant(NUMBERS[at as usize]), loaded].map(|c| rule(shape(x, y), c).word().to_bits());
                    differences = differences | (a ^ b);
                }
            }
            differences
        },
    );
}

#[test]
fn parts_of_a_flat_index_are_right() {
    let expected = Vec::from_iter((0..COUNT).map(|id| id / 4 % 8 + (id & 0x35) * 100 + (id + 3) / 8 * 10_000));
    check_routine(&expected, |f, input, output| {
        // Loaded, so that the loop is not unrolled.
        let vectors = input.load::<u32>(0).min(COUNT / f.lanes());
        f.count(0, vectors, 1, |vector| {
            let id = vector * f.lanes() + f.lane();
            output.store(id * 4, id / 4 % 8 + (id & 0x35) * 100 + (id + 3) / 8 * 10_000);
        });
    });
}

#[test]
fn an_exit_leaves_several_loops_and_values_outlive_their_block() {
    let search = |id: u32, x: u32| {
        (0..50).flat_map(|i| (0..id % 7).map(move |j| i * 8 + j)).find(|at| (x >> (at % 29)) & 15 == 3)
    };
    check(
        |id, x| search(id, x).unwrap_or(999) + x / (id + 1),
        |f, id, x| {
            let found = f.var(f.constant(999u32));
            let quotient = f.block(|end| {
                let quotient = x / (id + 1);
                f.count(0, 50, 1, |i| {
                    f.count(0, id % 7, 1, |j| {
                        f.when(((x >> ((i * 8 + j) % 29)) & 15).eq(3), || {
                            found.set(i * 8 + j);
                            f.exit(end);
                        });
                    });
                });
                quotient
            });
            found.get() + quotient
        },
    );
}

#[test]
fn a_subroutine_acts_on_its_callers_lanes_and_variables() {
    check(
        |id, x| if id % 3 == 0 { x.wrapping_add(2 * id + 5) ^ 2 } else { x.wrapping_add(id) ^ 1 },
        |f, id, x| {
            let (sum, calls) = (f.var(x), f.var(f.constant(0u32)));
            let add = f.subroutine(&[Type::I32], |params| {
                sum.set(sum.get() + params[0].typed::<u32>() + id);
                calls.set(calls.get() + 1);
                vec![calls.get().word()]
            });
            f.when((id % 3).eq(0), || f.call(add, &[f.constant(5u32).word()]));
            let count = f.call(add, &[f.constant(0u32).word()])[0].typed::<u32>();
            sum.get() ^ count
        },
    );
}

#[test]
fn private_arrays_belong_to_one_lane() {
    check(
        |id, x| if x % 5 == id % 5 { x } else { id + x % 5 },
        |f, id, x| {
            let array = f.private(5);
            f.count(0, 5, 1, |at| array.set(at, id + at));
            array.set(id % 5, x);
            array.get(x % 5)
        },
    );
}

#[test]
fn packed_arithmetic_matches_its_definition() {
    let halves = |x: u32| [x as i16, (x >> 16) as i16].map(i32::from);
    check(
        |id, x| {
            let ([a, b], [c, d]) = (halves(x), halves(id * 0x0301_0F07));
            let high = ((x & 0xFFFF) * 0x9000) >> 16 | ((x >> 16) * 0x123) & 0xFFFF_0000;
            (a * c).wrapping_add(b * d) as u32 ^ high ^ (x >> 24 | id << 16)
        },
        |_, id, x| x.dot16(id * 0x0301_0F07).unsigned() ^ x.mul_high16(0x0123_9000) ^ x.bytes(id, [3, ZERO_BYTE, 4, 5]),
    );
}

#[test]
fn floats_round_the_same_on_every_cpu() {
    let float = |x: u32| x as i32 as f32 / 65536.0;
    check(
        |_, x| {
            let half = half::f16::from_f32(float(x)).to_f32();
            float(x).mul_add(half, float(x).floor() + float(x).round_ties_even()).to_bits() ^ f32::NAN.to_bits()
        },
        |_, _, x| {
            let x = x.signed().to_f32() / 65536.0;
            x.mul_add(x.to_half().half_to_f32(), x.floor() + x.round()).to_bits() ^ (-x.abs() - 1.0).sqrt().to_bits()
        },
    );
}

#[test]
fn loads_of_every_shape_and_length_stop_at_their_limit() {
    type Index = (fn(u32) -> u32, for<'f> fn(U32<'f>) -> U32<'f>);
    let indices: [Index; 4] = [
        (|id| id.wrapping_sub(2), |id| id - 2),
        (|id| id * 37 % 61, |id| id * 37 % 61),
        (|id| id & !3, |id| id.quad([0; 4])),
        (|_| 49, |id| id.builder().constant(49)),
    ];
    for (index, varying_index) in indices {
        for count in 1..=4 {
            let fits = |at: u32| at.saturating_add(count) <= 51;
            let sum = |at: u32| (0..count).fold(0u32, |sum, word| sum.rotate_left(1) ^ input()[(at + word) as usize]);
            let expected: Vec<_> = (0..COUNT).map(index).map(|at| if fits(at) { sum(at) } else { 0 }).collect();
            check_routine(&expected, |f, input, output| {
                each_id(f, |id| {
                    let words = input.limited(51 * 4).load_words(varying_index(id) * 4, count);
                    output.store(id * 4, words.into_iter().reduce(|sum, word| (sum << 1 | sum >> 31) ^ word).unwrap());
                });
            });
        }
    }
}

#[test]
fn stores_spare_inactive_lanes_and_what_is_past_their_limit() {
    for count in 1..=4 {
        let word = |at: u32| if (at / count) % 3 != 1 && at / count < 50 { at + 1 } else { 0 };
        check_routine(&(0..COUNT * count).map(word).collect::<Vec<_>>(), |f, _, output| {
            each_id(f, |id| {
                let words: Vec<_> = (0..count).map(|at| id * count + at + 1).collect();
                f.when((id % 3).ne(1), || output.limited(50 * 4 * count).store_words(id * 4 * count, &words));
            });
        });
    }
}

#[test]
fn strided_accesses_keep_to_their_limit_at_both_ends() {
    let bytes: Vec<u8> = bytemuck::cast_slice(&input()).to_vec();
    for (unit, stride) in [(Unit::Byte, 4), (Unit::Half, 8), (Unit::Half, 3), (Unit::Word, 8), (Unit::Word, 5)] {
        let (size, limit) = (unit as usize, 27 * stride + 1);
        let offset = |id: u32| (id.wrapping_sub(3)).wrapping_mul(stride) as usize;
        let within = |id: u32| bytes[..limit as usize].get(offset(id)..offset(id) + size);
        let number = |unit: &[u8]| unit.iter().rfold(0, |high, &byte| high << 8 | u32::from(byte));
        let loaded = Vec::from_iter((0..COUNT).map(|id| within(id).map_or(0, number)));
        check_routine(&loaded, |f, input, output| {
            each_id(f, |id| output.store(id * 4, input.limited(limit).load_unit((id - 3) * stride, unit)));
        });

        let mut stored = vec![0; COUNT as usize];
        for id in (0..COUNT).filter(|&id| id != 20 && within(id).is_some()) {
            bytemuck::cast_slice_mut(&mut stored)[offset(id)..][..size].copy_from_slice(&(!id).to_le_bytes()[..size]);
        }
        check_routine(&stored, |f, _, output| {
            each_id(f, |id| f.when(id.ne(20), || output.limited(limit).store_unit((id - 3) * stride, unit, !id)));
        });
    }
}

#[test]
fn small_units_are_copied_one_by_one() {
    check_routine(&input()[..COUNT as usize / 2], |f, input, output| {
        each_id(f, |id| output.store_unit((id ^ 5) * 2, Unit::Half, input.load_unit((id ^ 5) * 2, Unit::Half)));
        each_id(f, |id| output.store_unit(id, Unit::Byte, input.load_unit(id, Unit::Byte)));
    });
}

#[test]
fn atomics_run_in_the_order_of_the_lanes() {
    let tickets = (0..COUNT).map(|id| if id % 2 == 1 { id / 2 } else { 0 });
    check_routine(&tickets.chain([COUNT / 2]).collect::<Vec<_>>(), |f, _, output| {
        let one = f.constant(1);
        each_id(f, |id| {
            f.when((id % 2).eq(1), || output.store(id * 4, output.atomic(Atomic::Add, COUNT * 4, one, one)))
        });
    });
}

#[test]
fn barriers_in_a_loop_order_a_prefix_sum() {
    let sums: Vec<_> =
        (1..=COUNT as usize).map(|end| input()[..end].iter().fold(0u32, |a, &b| a.wrapping_add(b))).collect();
    check_routine(&sums, |f, input, output| {
        f.interleave(COUNT / f.lanes(), |run| {
            let id = run * f.lanes() + f.lane();
            output.store(id * 4, input.load::<u32>(id * 4));
            f.count(0, COUNT.ilog2(), 1, |step| {
                f.barrier();
                let before = output.limited(COUNT * 4).load::<u32>((id - (1 << step)) * 4);
                f.barrier();
                output.store(id * 4, output.load::<u32>(id * 4) + before);
            });
        });
    });
}

#[test]
fn a_barrier_that_some_lanes_skip_still_ends() {
    check_routine(
        &(0..COUNT).map(|id| if id % 5 < 2 && id < 40 { id + 7 } else { id }).collect::<Vec<_>>(),
        |f, _, output| {
            f.interleave(COUNT / f.lanes(), |run| {
                let id = run * f.lanes() + f.lane();
                let after_barrier = || {
                    f.barrier();
                    id + 7
                };
                output.store(id * 4, f.choose((id % 5).lt(2) & id.lt(40), after_barrier, || id));
            });
        },
    );
}

#[test]
fn a_store_ignores_an_inactive_lane_whose_offset_has_wrapped() {
    for words in [1, 2, 4] {
        let expected: Vec<_> = (1..COUNT).flat_map(|id| vec![id; words]).collect();
        check_routine(&expected, |f, _, output| {
            each_id(f, |id| f.when(id.ne(0), || output.store_words((id - 1) * (4 * words as u32), &vec![id; words])));
        });
    }
}

#[test]
fn nested_loops_that_fold_to_constants_are_not_run_by_the_optimiser() {
    fn nest(f: &Builder, depth: u32, body: &dyn Fn()) {
        if depth == 0 { body() } else { f.count(0, 32, 1, |_| nest(f, depth - 1, body)) }
    }
    let routine = Builder::build("test", 4, |f| {
        let sum = f.var(f.constant(0u32));
        nest(f, 8, &|| sum.set(sum.get() + 1));
        f.args().pointer(0).memory(Sharing::Shared).store(0, sum.get());
    });
    assert!(routine.optimize().to_string().contains("loop("));
}
