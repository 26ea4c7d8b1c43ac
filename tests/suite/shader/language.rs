//! WGSL's memory, pointers, calls and barriers.

use super::{GROUP, run};
use crate::kit::NAGAPIPE;
use nagapipe::wgpu;

const COUNT: u32 = 2 * GROUP as u32;

/// `body` leaves its answer in `output[id]`, and `input[id]` is `id`.
fn check(declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    let declarations = format!("{declarations} alias In = u32; alias Out = u32;");
    let found: Vec<u32> = run(&NAGAPIPE, &declarations, body, &Vec::from_iter(0..COUNT), 1);
    assert_eq!(found, Vec::from_iter((0..COUNT).map(expected)));
}

#[test]
fn arrays_of_every_size_start_at_zero_and_are_indexed_by_each_lane() {
    for size in [3, 8, 20, 1000] {
        let body = format!(
            "var a: array<vec2u, {size}>;
            for (var k = 0u; k <= id % 3; k++) {{ a[(id + k) % {size}] += vec2u(k + 1, id); }}
            output[id] = a[(id + 1) % {size}].x + a[id % {size}][id % 2];"
        );
        check("", &body, |id| if id % 3 > 0 { 2 } else { 0 } + if id % 2 == 1 { id } else { 1 });
    }
}

#[test]
fn constant_tables_of_every_size_are_indexed_by_each_lane() {
    for size in [2, 9, 300] {
        let entries: String = (0..size).map(|at| format!("vec2u({at}, {}),", at * at)).collect();
        let body = format!("let entry = TABLE[id % {size}]; output[id] = entry.x + entry.y;");
        check(&format!("const TABLE = array({entries});"), &body, |id| id % size * (id % size + 1));
    }
}

#[test]
fn a_wild_index_touches_nothing_outside_its_variable() {
    let declarations = "var<workgroup> shared_before: u32; var<workgroup> tile: array<u32, 40>;
        var<workgroup> shared_after: u32; const TABLE = array(7u, 7, 7, 7, 7, 7, 7, 7, 7, 7);";
    let body =
        "var before: array<u32, 50>; var small: array<u32, 4>; var large: array<u32, 50>; var after: array<u32, 50>;
        let wild = array(1000 + id, 0xFFFFFF00 + id, 0x3FFFFF00 + id, 0x10000u << (id % 8))[id % 4];
        small[wild] = 1; large[wild] = 1; tile[wild] = 1; output[wild] = 1;
        workgroupBarrier();
        output[id] = input[wild] + before[id % 50] + after[id % 50] + shared_before + shared_after + TABLE[wild];";
    check(declarations, body, |_| 7);
}

#[test]
fn an_index_past_the_end_means_the_last_element() {
    for size in [3, 40] {
        let ty = format!("array<array<vec3u, {size}>, 2>");
        for space in ["workgroup", "private", "function"] {
            let variable = format!("var<{space}> a: {ty};");
            let (declarations, local) = if space == "function" { ("", &*variable) } else { (&*variable, "") };
            let body = format!(
                "{local} let past = {size} + id; a[0][past][past] = 5; workgroupBarrier(); let copy = a[0]; let last = copy[past];
                output[id] = a[0][{size} - 1].z + 10 * last[past] + 100 * (a[1][0].x + a[past][past].z);"
            );
            check(declarations, &body, |_| 55);
        }
    }
}

#[test]
fn a_runtime_array_has_the_length_of_its_buffer() {
    check("", "output[id] = arrayLength(&input) + input[id + 1];", |id| COUNT + (id + 1) % COUNT);
}

#[test]
fn pointers_reach_locals_globals_and_their_parts() {
    let declarations = "struct Pair { first: u32, rest: array<u32, 3> } var<private> total = 5u;
        fn grow(pair: ptr<function, Pair>, by: u32) { (*pair).rest[by % 3] += by; (*pair).first++; }
        fn double(number: ptr<private, u32>) { *number *= 2; }";
    let body = "var pair: Pair; grow(&pair, id); if id % 2 == 1 { double(&total); grow(&pair, id); }
        output[id] = pair.first + pair.rest[id % 3] + total;";
    check(declarations, body, |id| (1 + id % 2) * (1 + id + 5));
}

#[test]
fn a_call_tree_that_would_explode_if_inlined_runs() {
    let mut declarations =
        String::from("var<private> calls: u32; fn level0(x: ptr<function, u32>) { *x += 2; calls++; }");
    for level in 1..=40 {
        let call = format!("level{}(x);", level - 1);
        declarations +=
            &format!("fn level{level}(x: ptr<function, u32>) {{ {call} if *x % 3 == 0 && {level} < 3 {{ {call} }} }}");
    }
    fn model(level: u32, x: &mut u32) -> u32 {
        if level == 0 {
            *x += 2;
            return 1;
        }
        model(level - 1, x) + if x.is_multiple_of(3) && level < 3 { model(level - 1, x) } else { 0 }
    }
    check(&declarations, "var x = id; level40(&x); output[id] = calls * 1000 + x;", |mut x| {
        model(40, &mut x) * 1000 + x
    });
}

#[test]
fn work_that_depends_on_a_loops_turn_alone_is_right_in_every_turn() {
    let body = "var sum = 0u; var state = input[7];
        for (var turn = 0u; turn < (id * 37) % 401; turn++) {
            state = (state ^ (state >> 5)) * 9 + (turn ^ 3) * turn;
            if state % 3 == 0 { state += input[turn % 128]; }
            if turn % 5 == id % 5 { continue; }
            sum += select(state, u32(fract(f32(state >> 20) / 8) * 8), state % 7 < 2) ^ id;
        }
        output[id] = sum + state;";
    check("", body, |id| {
        let (mut sum, mut state) = (0u32, 7u32);
        for turn in 0..id * 37 % 401 {
            state = (state ^ (state >> 5)).wrapping_mul(9).wrapping_add((turn ^ 3) * turn);
            state = state.wrapping_add(if state % 3 == 0 { turn % 128 } else { 0 });
            let term = if state % 7 < 2 { (state >> 20) % 8 } else { state };
            sum = sum.wrapping_add(if turn % 5 == id % 5 { 0 } else { term ^ id });
        }
        sum.wrapping_add(state)
    });
}

#[test]
fn barriers_order_workgroup_memory_in_loops_and_calls() {
    let declarations = "var<workgroup> sums: array<u32, 64>;
        fn fold(local: u32, half: u32) { workgroupBarrier(); if local < half { sums[local] += sums[local + half]; } }";
    let body = "sums[local] += id; let kept = id * 3;
        for (var half = 32u; half > 0; half /= 2) { fold(local, half); }
        output[id] = workgroupUniformLoad(&sums[0]) + kept;";
    check(declarations, body, |id| (id / 64 * 64..).take(64).sum::<u32>() + id * 3);
}

#[test]
fn every_atomic_takes_effect_once_in_each_invocation() {
    let wgsl = "@group(0) @binding(0) var<storage, read_write> u: array<atomic<u32>, 10>;
        @group(0) @binding(1) var<storage, read_write> i: array<atomic<i32>, 2>;
        var<workgroup> count: atomic<u32>;
        @compute @workgroup_size(50) fn main(@builtin(global_invocation_id) global: vec3u) {
            let id = global.x;
            atomicAdd(&u[0], id); atomicSub(&u[1], 1); atomicMax(&u[2], id); atomicMin(&u[3], id + 3);
            atomicAnd(&u[4], ~(1u << (id % 4))); atomicOr(&u[5], id); atomicXor(&u[6], id + 1);
            atomicStore(&u[7], atomicExchange(&u[7], 9) * 0 + 9);
            loop {
                let old = atomicLoad(&u[8]);
                if atomicCompareExchangeWeak(&u[8], old, old + 2).exchanged { break; }
            }
            atomicMin(&i[0], -i32(id)); atomicMax(&i[1], 5 - i32(id));
            if atomicAdd(&count, 1) == 49 { atomicAdd(&u[9], 1); }
        }";
    let buffers = [NAGAPIPE.buffer(&[100u32; 10]), NAGAPIPE.buffer(&[-9i32; 2])];
    NAGAPIPE.compute(wgsl, &buffers.each_ref().map(wgpu::Buffer::as_entire_binding), [4, 1, 1]);
    let expected = [20_000, 100u32.wrapping_sub(200), 199, 3, 96, 255, 100 ^ 200, 9, 500, 104];
    assert_eq!(NAGAPIPE.read_buffer::<u32>(&buffers[0]), expected);
    assert_eq!(NAGAPIPE.read_buffer::<i32>(&buffers[1]), [-199, 5]);
}

#[test]
fn structs_are_laid_out_as_wgsl_says_and_their_padding_is_kept() {
    let wgsl = "enable f16;
        struct Item { flag: f16, turn: mat2x2f, place: vec3f, halves: vec3h, frames: array<mat3x3f, 4> }
        @group(0) @binding(0) var<uniform> source: Item;
        @group(0) @binding(1) var<storage, read_write> copy: Item;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            let item = source;
            copy = item;
            copy.place.y = item.frames[id.x + 2][1].z;
            copy.halves = vec3h(bitcast<vec2h>(bitcast<u32>(item.halves.yx)), item.flag);
        }";
    let source = Vec::from_iter((0..128u16).map(|at| 0x3000 + at));
    let buffers = [NAGAPIPE.buffer(&source), NAGAPIPE.buffer(&[0u16; 128])];
    NAGAPIPE.compute(wgsl, &buffers.each_ref().map(wgpu::Buffer::as_entire_binding), [1; 3]);
    let from = |at: usize| match at {
        18 | 19 => Some(at - 18 + 32 + 2 * 24 + 8 + 4),
        24..27 => Some([25, 24, 0][at - 24]),
        0 | 4..12 | 16..22 => Some(at),
        _ => (at >= 32 && at % 8 < 6).then_some(at),
    };
    let expected = Vec::from_iter((0..128).map(|at| from(at).map_or(0, |from| source[from])));
    assert_eq!(NAGAPIPE.read_buffer::<u16>(&buffers[1]), expected);
}

#[test]
fn overrides_size_workgroups_and_their_memory() {
    let wgsl = "override size = 1u; override scale: f32; override twice = size * 2;
        var<workgroup> cells: array<f32, twice>;
        @group(0) @binding(0) var<storage, read_write> output: array<f32>;
        @compute @workgroup_size(size) fn main(@builtin(local_invocation_index) id: u32) {
            cells[id * 2] = f32(id) * scale;
            workgroupBarrier();
            output[id] = cells[twice - 2 - id * 2];
        }";
    let constants = &[("size", 3.0), ("scale", 0.5)];
    let options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
    let output = NAGAPIPE.buffer(&[9f32; 4]);
    NAGAPIPE.dispatch(&NAGAPIPE.shader(wgsl), None, options, &[output.as_entire_binding()], [1; 3]);
    assert_eq!(NAGAPIPE.read_buffer::<f32>(&output), [1.0, 0.5, 0.0, 9.0]);
}
