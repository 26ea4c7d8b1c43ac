//! WGSL's built-in functions and operators give what lavapipe gives.

use super::run;
use crate::kit::{Gpu, LAVAPIPE, NAGAPIPE, Random};

/// Each expression is a `vec4` of `ty`. Floats `a`, `b` and `c` are within ±4, and integers `i`, `j`, `u` and `v` are
/// anything. `m` is a matrix far from singular.
fn evaluate<T: bytemuck::Pod>(gpu: &Gpu, prelude: &str, ty: &str, expressions: &[&str]) -> Vec<[T; 4]> {
    let mut random = Random(3);
    let mut word = |at: usize| match (at % 20, random.below(4)) {
        (..12, _) => random.between(-4.0, 4.0).to_bits(),
        (_, 0) => random.pick(&[0, 1, 31, 32, u32::MAX, 1 << 31]),
        _ => random.below(u32::MAX) >> random.pick(&[0, 0, 9, 27]),
    };
    let input: Vec<[u32; 20]> = (0..256).map(|_| std::array::from_fn(&mut word)).collect();
    let declarations =
        format!("{prelude} struct In {{ a: vec4f, b: vec4f, c: vec4f, u: vec4u, v: vec4u }} alias Out = vec4<{ty}>;");
    let mut body = String::from(
        "let a = input[id].a; let b = input[id].b; let c = input[id].c; let u = input[id].u; let v = input[id].v;
        let i = vec4i(u); let j = vec4i(v);
        let m = mat4x4f(a + vec4f(20, 0, 0, 0), b + vec4f(0, 20, 0, 0), c + vec4f(0, 0, 20, 0), a.wzyx + vec4f(0, 0, 0, 20));",
    );
    for (at, expression) in expressions.iter().enumerate() {
        body += &format!("output[id * {} + {at}] = Out({expression});\n", expressions.len());
    }
    run(gpu, &declarations, &body, &input, expressions.len())
}

fn compare<T: bytemuck::Pod + std::fmt::Debug>(
    prelude: &str,
    ty: &str,
    expressions: &[&str],
    close: impl Fn(T, T) -> bool,
) {
    let [ours, theirs] = [&NAGAPIPE, &LAVAPIPE].map(|gpu| evaluate::<T>(gpu, prelude, ty, expressions));
    for ((ours, theirs), expression) in ours.into_iter().zip(theirs).zip(expressions.iter().cycle()) {
        assert!((0..4).all(|at| close(ours[at], theirs[at])), "{expression}: {ours:?} for {theirs:?}");
    }
}

#[test]
#[rustfmt::skip]
fn functions_of_floats_match() {
    let expressions = [
        "abs(a)", "sign(trunc(a))", "floor(a)", "ceil(a)", "round(floor(a * 2) / 2)", "fract(a)", "a % b", "a / b",
        "min(a, b)", "max(a, b)", "clamp(a, -abs(b), abs(c))", "saturate(a)", "mix(a, b, c)", "mix(a, b, c.x)",
        "step(a, b)", "smoothstep(-abs(a), abs(b), c)", "fma(a, b, c)", "a * b - c", "c - a * b", "degrees(a)",
        "radians(a)", "sqrt(abs(a))", "modf(a).fract", "modf(a).whole", "frexp(a).fract", "frexp(a).exp",
        "ldexp(a, i % 100)", "dot(a, b)", "length(a)", "length(a.x)", "distance(a, b)", "normalize(a)",
        "vec4f(cross(a.xyz, b.xyz), 0)", "faceForward(a, b, c)", "reflect(a, b)",
        "refract(normalize(a), normalize(b), abs(c.x))", "m * b", "b * m", "(m * transpose(m))[1]", "(m * 2 - m)[u.x % 4]",
        "determinant(m)", "determinant(mat3x3f(m[0].xyz, m[1].xyz, m[2].xyz))", "determinant(mat2x2f(m[0].xy, m[1].xy))",
        "(mat2x4f(a, b) * mat3x2f(c.xy, c.zw, a.xy))[2]", "transpose(mat4x2f(a.xy, a.zw, b.xy, b.zw))[1]",
        "select(a, b, a < c)", "a[u.x % 4]", "vec4f(i)", "vec4f(u)", "unpack4x8snorm(u.x)", "unpack4x8unorm(u.x)",
        "vec4f(unpack2x16snorm(u.x), unpack2x16unorm(u.y))", "unpack2x16float(u.x & 0xBFFFBFFF).xyxy",
    ];
    compare::<f32>("", "f32", &expressions, |ours, theirs| (ours - theirs).abs() <= 1e-5 * theirs.abs().max(4.0));
}

#[test]
#[rustfmt::skip]
fn functions_of_integers_match() {
    let expressions = [
        "u + v", "u - v", "u * v", "u / v", "u % v", "i / j", "i % j", "i / 7", "i % -4", "u / 10", "-i", "~u", "u & v",
        "u | v", "u ^ v", "u << (v % 32)", "u >> (v % 32)", "i >> (v % 32)", "abs(i)", "sign(i)", "min(i, j)",
        "max(u, v)", "clamp(i, j, j / 2)", "u32(dot(i, j))", "u32(dot4I8Packed(u.x, v.x))", "dot4U8Packed(u.x, v.x)",
        "countOneBits(u)", "countLeadingZeros(u)", "countTrailingZeros(i)", "reverseBits(u)", "firstLeadingBit(u)",
        "firstLeadingBit(i)", "firstTrailingBit(u)", "extractBits(u, v.x % 40, v.y % 40)",
        "extractBits(i, v.x % 40, v.y % 40)", "insertBits(u, v, v.x % 40, v.y % 40)", "pack4xI8(i)", "pack4xU8(u)",
        "pack4xI8Clamp(i)", "pack4xU8Clamp(u)", "unpack4xI8(u.x)", "unpack4xU8(u.x)", "pack4x8snorm(a / 2)",
        "pack4x8unorm(a / 2)", "pack2x16snorm(trunc(a.xy * 9) / 19)", "pack2x16unorm(trunc(a.xy * 9) / 19)",
        "pack2x16float(trunc(a.xy * 99))",
        "vec4i(a * 1e9)", "vec4u(a * 2e9)", "bitcast<vec4u>(a)", "u < v", "i <= j", "a > b", "a >= b", "trunc(a) == trunc(b)",
        "trunc(a) != trunc(b)", "u32(any(u == v))", "u32(all(u != v))", "!(u > v) | ((i > j) & (a < b))", "(u < v) == (a < b)",
    ];
    compare::<u32>("", "u32", &expressions, |ours, theirs| ours == theirs);
}

#[test]
fn half_floats_round_after_each_operation() {
    let expressions =
        ["a", "vec4h(a)", "quantizeToF16(a)", "vec4h(b)", "vec4h(a) * vec4h(b)", "vec4h(a) / vec4h(b) + 1"];
    for results in evaluate::<f32>(&NAGAPIPE, "enable f16;", "f32", &expressions).chunks(expressions.len()) {
        let [a, converted, quantized, b, product, sum] = std::array::from_fn(|at| results[at][0]);
        let round = |x| half::f16::from_f32(x).to_f32();
        assert_eq!([converted, quantized], [round(a); 2]);
        assert_eq!([product, sum], [round(converted * b), round(round(converted / b) + 1.0)]);
    }
}
