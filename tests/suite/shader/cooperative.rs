//! Cooperative matrices, at each size and type that is offered.

use super::WIDTHS;
use crate::kit::{Gpu, Random};
use half::f16;
use nagapipe::internal::limits::MATRIX_PRODUCTS;

/// Between rows or columns in memory, and between the matrices of neighbouring subgroups.
const STRIDE: usize = 18;
const EACH: usize = 16 * STRIDE;
const SUBGROUPS: usize = 3;

/// Runs `body` in a workgroup whose `a`, `b` and `c` are arrays of floats of these bits, and gives `c`.
fn run(gpu: &Gpu, side: u32, [factors, sum]: [u32; 2], body: &str, arrays: &[Vec<f32>; 3]) -> Vec<f32> {
    let wgsl = format!(
        "enable f16, wgpu_cooperative_matrix;
        alias Left = coop_mat{side}x{side}<f{factors}, A>;
        alias Right = coop_mat{side}x{side}<f{factors}, B>;
        alias Sum = coop_mat{side}x{side}<f{sum}, C>;
        const STRIDE = {STRIDE}u;
        @group(0) @binding(0) var<storage> a: array<f{factors}>;
        @group(0) @binding(1) var<storage> b: array<f{factors}>;
        @group(0) @binding(2) var<storage, read_write> c: array<f{sum}>;
        var<workgroup> staged: array<f{factors}, {EACH} * {SUBGROUPS}>;
        @compute @workgroup_size(8 * {SUBGROUPS})
        fn main(@builtin(subgroup_id) subgroup: u32) {{
            let at = subgroup * {EACH};
            _ = a[0] + b[0];
            {body}
        }}"
    );
    let upload = |values: &[f32], bits| match bits {
        16 => gpu.buffer(&Vec::from_iter(values.iter().map(|&value| f16::from_f32(value).to_bits()))),
        _ => gpu.buffer(values),
    };
    let buffers = [upload(&arrays[0], factors), upload(&arrays[1], factors), upload(&arrays[2], sum)];
    gpu.compute(&wgsl, &buffers.each_ref().map(|buffer| buffer.as_entire_binding()), [1; 3]);
    match sum {
        16 => gpu.read_buffer(&buffers[2]).into_iter().map(|bits| f16::from_bits(bits).to_f32()).collect(),
        _ => gpu.read_buffer(&buffers[2]),
    }
}

/// Of numbers that halves hold exactly.
fn random_arrays() -> [Vec<f32>; 3] {
    let mut random = Random(7);
    [(); 3].map(|()| (0..SUBGROUPS * EACH).map(|_| f16::from_f32(random.between(-2.0, 2.0)).to_f32()).collect())
}

/// Adds the product of `a` by rows and `b` by columns to `c` by rows.
const PRODUCT: &str = "coopStore(coopLoad<Right>(&b[at], STRIDE), &staged[at], STRIDE);
    workgroupBarrier();
    let left = coopLoadT<Left>(&a[at], STRIDE);
    let sum = coopMultiplyAdd(left, coopLoad<Right>(&staged[at], STRIDE), coopLoadT<Sum>(&c[at], STRIDE));
    coopStoreT(sum, &c[at], STRIDE);";

/// For the digests.
pub fn products(gpu: &Gpu) -> Vec<u8> {
    bytemuck::cast_slice(&run(gpu, 8, [16, 32], PRODUCT, &random_arrays())).to_vec()
}

#[test]
fn a_product_is_summed_in_order_and_rounded_to_its_type_at_the_end() {
    let arrays @ [a, b, c] = &random_arrays();
    for (side, bits) in MATRIX_PRODUCTS {
        let element = |at: usize| {
            let [first, row, column] = [at / EACH * EACH, at % EACH / STRIDE, at % STRIDE];
            let depth = if row.max(column) < side as usize { side as usize } else { 0 };
            let sum = (0..depth)
                .fold(c[at], |sum, k| a[first + row * STRIDE + k].mul_add(b[first + column * STRIDE + k], sum));
            if bits[1] == 16 { f16::from_f32(sum).to_f32() } else { sum }
        };
        let expected = Vec::from_iter((0..c.len()).map(element));
        WIDTHS.iter().for_each(|gpu| assert_eq!(run(gpu, side, bits, PRODUCT, arrays), expected, "{side} {bits:?}"));
    }
}

#[test]
fn subgroups_that_all_update_one_tile_do_so_once() {
    let arrays = &random_arrays();
    let body = "let tile = coopLoad<Sum>(&c[0], 8u); coopStore(tile + tile * 2.0, &c[0], 8u);";
    let expected = Vec::from_iter(arrays[2].iter().enumerate().map(|(at, c)| if at < 64 { 3.0 * c } else { *c }));
    WIDTHS.iter().for_each(|gpu| assert_eq!(run(gpu, 8, [32, 32], body, arrays), expected));
}

#[test]
fn what_a_wild_stride_leads_out_of_a_buffer_reads_as_zero_and_is_not_written() {
    let arrays = &random_arrays();
    let body = "coopStoreT(coopLoad<Sum>(&a[0], 1u << 26), &c[0], 1u << 25);";
    let mut expected = arrays[2].clone();
    expected[..8].fill(0.0);
    expected[0] = arrays[0][0];
    WIDTHS.iter().for_each(|gpu| assert_eq!(run(gpu, 8, [32, 32], body, arrays), expected));
}
