//! The maths library against `f64`, within WGSL's error bounds or tighter ones, and at the edges where demos go.

use super::run;
use crate::kit::{NAGAPIPE, Random};
use std::f64::consts::PI;
use std::ops::RangeInclusive;

const SAMPLES: usize = 1 << 16;

fn evaluate(expression: &str, points: &[[f32; 2]]) -> Vec<f32> {
    let body = format!("let x = input[id].x; let y = input[id].y; output[id] = {expression};");
    run(&NAGAPIPE, "alias In = vec2f; alias Out = f32;", &body, points, 1)
}

fn at<const N: usize>(expression: &str, xs: [f32; N]) -> Vec<f32> {
    evaluate(expression, &xs.map(|x| [x, 0.0]))
}

/// Half spread evenly over the range, and half over its floats, which crowd round zero.
fn sample(random: &mut Random, range: &RangeInclusive<f32>) -> f32 {
    let (low, high) = (*range.start(), *range.end());
    if random.below(2) == 0 {
        return random.between(low, high);
    }
    let least = if low > 0.0 { low } else { 1e-18 }.to_bits();
    let size = f32::from_bits(least + random.below(high.max(-low).to_bits() - least));
    (if low < 0.0 && random.below(2) == 0 { -size } else { size }).clamp(low, high)
}

fn ulp(x: f64) -> f64 {
    2f64.powi((x.abs().log2().floor() as i32).max(-126) - 23)
}

/// `bound` takes the first argument and the exact result.
fn check(expression: &str, ranges: [RangeInclusive<f32>; 2], exact: fn(f64, f64) -> f64, bound: fn(f64, f64) -> f64) {
    let mut random = Random(1);
    let points = Vec::from_iter((0..SAMPLES).map(|_| ranges.each_ref().map(|range| sample(&mut random, range))));
    for ([x, y], found) in points.iter().zip(evaluate(expression, &points)) {
        let exact = exact(f64::from(*x), f64::from(*y));
        let error = (f64::from(found) - exact).abs();
        let ulps = error / ulp(exact);
        assert!(error <= bound(f64::from(*x), exact), "{expression} at {x}, {y}: {found} for {exact}, {ulps:.1} ULP");
    }
}

macro_rules! bounds {
    ($($name:ident: $expression:literal, $x:expr, $y:expr, $exact:expr, $bound:expr;)*) => {$(
        #[test]
        fn $name() {
            check($expression, [$x, $y], $exact, $bound);
        }
    )*};
}

const UNUSED: RangeInclusive<f32> = 1.0..=2.0;

bounds! {
    sine_is_accurate_near_zero: "sin(x)", -1.5..=1.5, UNUSED, |x, _| x.sin(), |_, exact| 4.0 * ulp(exact);
    sine_is_accurate_for_hashes: "sin(x)", -1e6..=1e6, UNUSED, |x, _| x.sin(), |_, _| 3e-7;
    cosine_is_accurate_for_hashes: "cos(x)", -1e6..=1e6, UNUSED, |x, _| x.cos(), |_, _| 3e-7;
    tangent_is_accurate: "tan(x)", -100.0..=100.0, UNUSED, |x, _| x.tan(), |_, exact| 4e-7 * (1.0 + exact * exact);
    arcsine_is_accurate: "asin(x)", -1.0..=1.0, UNUSED, |x, _| x.asin(), |_, _| 2e-6;
    arccosine_is_accurate: "acos(x)", -1.0..=1.0, UNUSED, |x, _| x.acos(), |_, _| 2e-6;
    arctangent_is_accurate: "atan(x)", -1e9..=1e9, UNUSED, |x, _| x.atan(), |_, exact| 90.0 * ulp(exact);
    angle_is_accurate: "atan2(y, x)", -9.0..=9.0, -9.0..=9.0, |x, y| y.atan2(x), |_, exact| 90.0 * ulp(exact);
    exp2_is_accurate: "exp2(x)", -125.9..=127.9, UNUSED, |x, _| x.exp2(), |_, exact| 3.0 * ulp(exact);
    exp_is_accurate: "exp(x)", -87.0..=88.0, UNUSED, |x, _| x.exp(), |x, exact| (3.0 + 2.0 * x.abs()) * ulp(exact);
    log2_is_accurate_near_one: "log2(x)", 0.5..=2.0, UNUSED, |x, _| x.log2(), |_, _| 2e-7;
    log2_is_accurate_above_two: "log2(x)", 2.0..=1e38, UNUSED, |x, _| x.log2(), |_, exact| 2.0 * ulp(exact);
    log_is_accurate_below_a_half: "log(x)", 2e-38..=0.5, UNUSED, |x, _| x.ln(), |_, exact| 3.0 * ulp(exact);
    power_is_accurate: "pow(x, y)", 0.01..=100.0, -8.0..=8.0, f64::powf, |_, exact| 5e-6 * exact;
    whole_power_is_accurate: "pow(x, 37.0)", 0.1..=10.0, UNUSED, |x, _| x.powi(37), |_, exact| 37.0 * ulp(exact);
    half_power_is_accurate: "pow(x, -2.5)", 1e-9..=1e9, UNUSED, |x, _| x.powf(-2.5), |_, exact| 4.0 * ulp(exact);
    sinh_is_accurate: "sinh(x)", -9.0..=9.0, UNUSED, |x, _| x.sinh(), |x, _| 1e-6 * x.cosh();
    cosh_is_accurate: "cosh(x)", -9.0..=9.0, UNUSED, |x, _| x.cosh(), |_, exact| 1e-6 * exact;
    tanh_is_accurate: "tanh(x)", -1e3..=1e3, UNUSED, |x, _| x.tanh(), |_, _| 3e-7;
    asinh_is_accurate: "asinh(x)", -1e9..=1e9, UNUSED, |x, _| x.asinh(), |_, exact| 3e-7 + 3.0 * ulp(exact);
    acosh_is_accurate: "acosh(x)", 1.0..=1e9, UNUSED, |x, _| x.acosh(), |_, exact| 3e-7 + 3.0 * ulp(exact);
    atanh_is_accurate: "atanh(x)", -0.999..=0.999, UNUSED, |x, _| x.atanh(), |_, exact| 3e-7 + 3.0 * ulp(exact);
    inverse_sqrt_is_accurate: "inverseSqrt(x)", 2e-38..=1e38, UNUSED, |x, _| x.powf(-0.5), |_, exact| 2.0 * ulp(exact);
    division_by_a_constant_is_accurate: "x / 49.0", -1e30..=1e30, UNUSED, |x, _| x / 49.0, |_, exact| 0.51 * ulp(exact);
}

#[test]
fn sine_and_cosine_of_huge_arguments_are_bounded_noise() {
    for start in [1e7f32, 1e9, 1e12] {
        let points = Vec::from_iter((0..1024).map(|step| [f32::from_bits(start.to_bits() + 7 * step), 0.0]));
        for function in ["sin", "cos"] {
            let mut tenths = [0; 10];
            for hash in evaluate(&format!("fract({function}(x) * 43758.5453)"), &points) {
                tenths[(hash * 10.0) as usize] += 1;
            }
            assert!(tenths.iter().all(|count| (50..200).contains(count)), "{function} near {start}: {tenths:?}");
        }
    }
    let mut random = Random(2);
    let mut points = Vec::from_iter((0..SAMPLES).map(|_| [sample(&mut random, &(-1e38..=1e38)), 0.0]));
    points.extend((0..SAMPLES as u32).map(|step| [f32::from_bits((PI as f32 / 2.0).to_bits() - 30_000 + step), 0.0]));
    assert!(evaluate("max(abs(sin(x)), abs(cos(x)))", &points).iter().all(|&size| size <= 1.0));
}

#[test]
fn familiar_arguments_give_exact_results() {
    assert_eq!(at("sin(x)", [0.0, PI as f32 / 2.0]), [0.0, 1.0]);
    assert_eq!(at("cos(x)", [0.0, PI as f32]), [1.0, -1.0]);
    assert_eq!(at("exp2(x)", [0.0, 10.0, -3.0, -200.0, 200.0]), [1.0, 1024.0, 0.125, 0.0, f32::INFINITY]);
    assert_eq!(
        at("log2(x)", [1.0, 1024.0, 0.125, 0.0, f32::INFINITY]),
        [0.0, 10.0, -3.0, f32::NEG_INFINITY, f32::INFINITY]
    );
    assert_eq!(at("tanh(x)", [0.0, 1e9, -1e9]), [0.0, 1.0, -1.0]);
    assert_eq!(at("atan2(y, x)", [0.0, 1.0, -1.0]), [0.0, 0.0, PI as f32]);
    assert_eq!(evaluate("pow(x, y)", &[[0.0, 0.01], [0.0, 0.0], [1.0, 99.0], [2.0, 5.0]]), [0.0, 0.0, 1.0, 32.0]);
    assert_eq!(evaluate("pow(x, y) + pow(x, 0.0)", &[[0.0, 0.0], [0.0, -1.0]]), [1.0, f32::INFINITY]);
    assert_eq!(at("mix(1e10, y + 0.1, x)", [0.0, 1.0]), [1e10, 0.1]);
    assert_eq!(at("smoothstep(y + 1.0, y, x)", [-1.0, 0.5, 2.0]), [1.0, 0.5, 0.0]);
}

#[test]
fn ldexp_spans_the_whole_range() {
    let points = [[f32::MAX, -256.0], [f32::MAX, -999.0], [f32::from_bits(1), 276.0], [3.0, -1.0]];
    assert_eq!(evaluate("ldexp(x, i32(y))", &points), [f32::from_bits(1 << 21), 0.0, 2f32.powi(127), 1.5]);
}

#[test]
fn whole_multiples_divide_exactly() {
    let points = Vec::from_iter((-2000..2000).map(|multiple| [multiple as f32, 0.0]));
    let errors = [3, 7, 41, 49, 255, 1000].map(|n| format!("abs(x * {n}.0 / {n}.0 - x) + abs((x * {n}.0) % {n}.0)"));
    assert!(evaluate(&errors.join(" + "), &points).iter().all(|&error| error == 0.0));
}

#[test]
fn a_clamp_is_dropped_only_where_it_changes_nothing() {
    let xs = [f32::NAN, f32::INFINITY, -1e-9, 0.25, -3.0];
    assert_eq!(at("saturate(fract(x))", xs), [0.0, 0.0, 1.0, 0.25, 0.0]);
    assert_eq!(at("min(max(x * x, 0.0), 4.0)", xs), [0.0, 4.0, 1e-9 * 1e-9, 0.0625, 4.0]);
    assert_eq!(at("clamp(1.0 - 2.0 * saturate(x), -0.75, 1.0)", xs), [1.0, -0.75, 1.0, 0.5, 1.0]);
    assert_eq!(at("f32(abs(x) >= 0.0) + f32(sqrt(x) >= 0.0)", xs), [0.0, 2.0, 1.0, 2.0, 1.0]);
}

#[test]
fn a_negative_base_has_only_small_whole_powers() {
    assert_eq!(at("pow(x, 2.0) + pow(x, 3.0)", [-2.0]), [-4.0]);
    assert!(["pow(x, 16.0)", "pow(x, 0.3)", "pow(x, y + 2.0)"].iter().all(|power| at(power, [-2.0])[0].is_nan()));
}

#[test]
fn min_max_and_clamp_pass_over_a_nan() {
    for pair in ["sqrt(x), 0.0", "0.0, sqrt(x)", "y, sqrt(x)", "sqrt(x), y"] {
        assert_eq!(at(&format!("min({pair}) + max({pair}) + saturate(sqrt(x))"), [-1.0]), [0.0], "{pair}");
    }
}

#[test]
fn every_nan_that_arithmetic_makes_has_the_same_bits() {
    for expression in ["sqrt(x)", "y / y", "sin(1.0 / y)", "cos(1.0 / y)", "-asin(x)", "atan(sqrt(x))", "exp(log(x))"] {
        assert_eq!(at(expression, [-2.0])[0].to_bits(), f32::NAN.to_bits(), "{expression}");
    }
    let odd = f32::from_bits(0xFF80_1234);
    assert_eq!(at("select(x, y, y > 1.0)", [odd])[0].to_bits(), odd.to_bits());
}

#[test]
fn a_copied_nan_keeps_its_bits_beside_a_path_that_computes() {
    let odd = f32::from_bits(0xFF80_1234);
    let body = "var x = input[id]; for (var turn = 0u; turn < id % 3; turn++) { x *= 2; } output[id] = x;";
    let found: Vec<u32> = super::run(&NAGAPIPE, "alias In = f32; alias Out = f32;", body, &[odd; 6], 1);
    assert_eq!(found, [odd, f32::NAN, f32::NAN].repeat(2).into_iter().map(f32::to_bits).collect::<Vec<_>>());
}

#[test]
fn a_bound_that_is_nan_is_no_bound_and_a_remainder_keeps_its_sign() {
    assert_eq!(at("clamp(0.5 + y, sqrt(x), 1.0) + clamp(2.0 + y, 0.0, sqrt(x))", [-1.0]), [2.5]);
    assert_eq!(at("(1.0 + y) % x", [0.1]), [0.0]);
}

#[test]
fn constant_arguments_mean_the_same_whether_or_not_their_function_is_inlined() {
    let function = "alias In = f32; alias Out = f32;
        fn f(x: f32, exponent: f32, factor: f32) -> f32 {
            let ballast = atan(atan(atan(atan(vec4f(x)))));
            return pow(x, exponent) + factor * (ballast.x / (x - x));
        }";
    for calls in [1, 40] {
        let body = "output[id] += f(input[id], 2, 0);".repeat(calls);
        assert_eq!(super::run::<f32, f32>(&NAGAPIPE, function, &body, &[-3.0], 1), [9.0 * calls as f32]);
    }
}
