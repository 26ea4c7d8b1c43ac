//! Numbers of 8, 16 and 64 bits give what Rust's do, wherever they are kept.

use super::spirv::{compute_shader, run_on};
use super::{GROUP, WIDTHS, glslang};
use crate::kit::Random;
use half::f16;
use nagapipe::internal::shader::{Interpolation, Shader, Stage};

const EXTENSIONS: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_shader_atomic_int64 : require
    #extension GL_EXT_shader_atomic_float : require
    #extension GL_EXT_shader_atomic_float2 : require
    #extension GL_EXT_scalar_block_layout : require
    layout(binding = 0) buffer Longs { uint64_t longs[]; };\n";

/// An expression of `a` and `b`, and what it should give.
type Case = (&'static str, fn(u64, u64) -> u64);

/// `a` and `b` are any 64 bits, made into `ty` by `cast`. The results are made into 64 bits by `back`.
fn check([ty, cast, back]: [&str; 3], mut operand: impl FnMut() -> u64, cases: &[Case]) {
    let mut body = format!("{ty} a = {cast}(longs[id + 64]), b = {cast}(longs[id + 128]);");
    for (row, (expression, _)) in (3..).zip(cases) {
        body += &format!("longs[id + 64 * {row}] = {back}({ty}({expression}));");
    }
    let words = compute_shader(EXTENSIONS, &body);
    let contents = Vec::from_iter((0..GROUP * (3 + cases.len())).map(|_| operand()));
    for gpu in WIDTHS.iter() {
        let found = run_on(gpu, &words, &contents);
        for ((expression, expected), found) in cases.iter().zip(found.chunks(GROUP).skip(3)) {
            let expected = Vec::from_iter((0..GROUP).map(|id| expected(contents[id + 64], contents[id + 128])));
            assert_eq!(found, expected, "{ty}: {expression}");
        }
    }
}

fn integers() -> impl FnMut() -> u64 {
    let mut random = Random(5);
    move || {
        let any = u64::from(random.below(u32::MAX)) << 32 | u64::from(random.below(u32::MAX));
        random.pick(&[any, any, any >> 59, 0, u64::MAX, 1 << 7, 1 << 15, 1 << 63])
    }
}

macro_rules! integer_tests {
    ($($name:ident: $rust:ty, $glsl:literal;)*) => {$(
        #[test]
        fn $name() {
            type T = $rust;
            check([$glsl, $glsl, "uint64_t"], integers(), &[
                ("(a + b) * a - ~b", |a, b| (a as T).wrapping_add(b as T).wrapping_mul(a as T).wrapping_sub(!(b as T)) as u64),
                ("a / b", |a, b| (a as T).checked_div(b as T).unwrap_or(a as T) as u64),
                ("(a << b) >> 3", |a, b| ((a as T).wrapping_shl(b as u32) >> 3) as u64),
                ("min(a + a, b)", |a, b| (a as T).wrapping_mul(2).min(b as T) as u64),
                ("a * b < a", |a, b| ((a as T).wrapping_mul(b as T) < a as T).into()),
                ("double(a >> 4) * 0.75lf", |a, _| ((a as T >> 4) as f64 * 0.75) as T as u64),
                ("float(b >> 2) * 1.5", |_, b| ((b as T >> 2) as f32 * 1.5) as T as u64),
            ]);
        }
    )*};
}

integer_tests! {
    signed_bytes_wrap: i8, "int8_t";
    unsigned_bytes_wrap: u8, "uint8_t";
    signed_shorts_wrap: i16, "int16_t";
    unsigned_shorts_wrap: u16, "uint16_t";
    signed_longs_wrap: i64, "int64_t";
    unsigned_longs_wrap: u64, "uint64_t";
}

#[test]
fn doubles_are_correctly_rounded() {
    fn of(bits: u64) -> f64 {
        f64::from_bits(bits)
    }
    let mut random = Random(6);
    // Some are just past halfway between two halves, which rounding to a float first would lose.
    let operand = move || {
        (f64::from(random.between(-9.0, 9.0)) / 3.0).to_bits().min(random.pick(&[u64::MAX, 0x3FF0_0200_0000_0001]))
    };
    check(
        ["double", "uint64BitsToDouble", "doubleBitsToUint64"],
        operand,
        &[
            ("fma(a, b, a / b)", |a, b| of(a).mul_add(of(b), of(a) / of(b)).to_bits()),
            ("sqrt(abs(a)) + floor(b)", |a, b| (of(a).abs().sqrt() + of(b).floor()).to_bits()),
            ("clamp(a, -1.0lf, max(b, 0.0lf))", |a, b| of(a).clamp(-1.0, of(b).max(0.0)).to_bits()),
            ("ldexp(a, 900)", |a, _| (of(a) * 2f64.powi(900)).to_bits()),
            ("float(a)", |a, _| f64::from(of(a) as f32).to_bits()),
            ("float16_t(a)", |a, _| {
                if a == 0x3FF0_0200_0000_0001 { 0x3FF0_0400 << 32 } else { f16::from_f64(of(a)).to_f64().to_bits() }
            }),
            ("packDouble2x32(unpackDouble2x32(a).yx & 0xBFFFFFFFu)", |a, _| a.rotate_left(32) & 0xBFFF_FFFF_BFFF_FFFF),
        ],
    );
}

#[test]
fn mixed_structs_survive_buffers_workgroup_memory_and_arrays() {
    let declarations = format!(
        "{EXTENSIONS} struct Mixed {{ u8vec3 bytes; int8_t tiny; f16vec3 halves; uint16_t small; uint word; int64_t big; }};
        layout(binding = 0, scalar) buffer Structs {{ uint header[64]; Mixed structs[]; }};
        shared Mixed passed[64];"
    );
    let body = "passed[id] = structs[id]; barrier();
        Mixed own[20]; own[id % 20] = passed[63 - id]; structs[id] = own[(id + 20) % 20];";
    let mut operand = integers();
    // No half is a NaN.
    let contents = Vec::from_iter((0..32 + 3 * GROUP).map(|_| operand() & 0xBFFF_BFFF_BFFF_BFFF));
    let reversed = Vec::from_iter(contents[32..].chunks(3).rev().flatten().copied());
    let words = compute_shader(&declarations, body);
    WIDTHS.iter().for_each(|gpu| assert_eq!(run_on(gpu, &words, &contents)[32..], reversed));
}

#[test]
fn atomics_take_longs_and_floats() {
    let declarations = format!(
        "{EXTENSIONS} layout(binding = 0) buffer Floats {{ float floats[]; }}; shared uint pad; shared int64_t least;"
    );
    let body = "atomicAdd(longs[32], uint64_t(id) << 30); atomicMax(longs[33 + id % 2], uint64_t(id) << 40);
        atomicAdd(floats[70], 0.5); atomicMin(floats[71], -float(id));
        pad = 1; atomicMin(least, -(int64_t(id) << 33)); barrier(); longs[36] = least;";
    let floats = u64::from(32f32.to_bits()) | u64::from((-63f32).to_bits()) << 32;
    let expected = [2016 << 30, 62 << 40, 63 << 40, floats, (-63i64 << 33) as u64];
    let words = compute_shader(&declarations, body);
    WIDTHS.iter().for_each(|gpu| assert_eq!(run_on(gpu, &words, &[0u64; 37])[32..], expected));
}

#[test]
fn a_double_crosses_the_interface_as_two_flat_words() {
    let source = "#version 450\nlayout(location = 1) out dvec3 wide; void main() { wide = dvec3(1); }";
    let shader = Shader::new(&glslang("vert", source), "main", Stage::Vertex, &[]).unwrap();
    let outputs = &shader.interface().outputs;
    let places = Vec::from_iter(outputs.iter().map(|output| (output.location, output.component)));
    assert_eq!(places, [(1, 0), (1, 1), (1, 2), (1, 3), (2, 0), (2, 1)]);
    assert!(outputs.iter().all(|output| output.interpolation == Interpolation::Flat));
}
