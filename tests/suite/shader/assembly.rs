//! What only other compilers write, in SPIR-V's assembly language.

use super::spirv::run_on;
use super::tool;
use crate::kit::NAGAPIPE;
use nagapipe::internal::shader::{Shader, Stage};

/// `body` has the buffer `%buffer`, and its first words as `%a` and `%b`. It leaves the integer `%result`.
fn module(modes_and_decorations: &str, declarations: &str, body: &str) -> Vec<u32> {
    let text = format!(
        r#"OpCapability Shader OpCapability VariablePointers
        %glsl = OpExtInstImport "GLSL.std.450" OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
        {modes_and_decorations}
        OpDecorate %group DescriptorSet 0 OpDecorate %group Binding 0 %group = OpDecorationGroup
        OpDecorate %first Offset 0 %first = OpDecorationGroup
        OpGroupDecorate %group %buffer OpGroupMemberDecorate %first %block 0
        OpDecorate %block Block OpDecorate %words ArrayStride 4 OpDecorate %to_word ArrayStride 4
        %void = OpTypeVoid %function = OpTypeFunction %void
        %bool = OpTypeBool %uint = OpTypeInt 32 0 %float = OpTypeFloat 32
        %zero = OpConstant %uint 0 %one = OpConstant %uint 1 %two = OpConstant %uint 2
        %words = OpTypeRuntimeArray %uint %block = OpTypeStruct %words
        %to_block = OpTypePointer StorageBuffer %block %to_word = OpTypePointer StorageBuffer %uint
        %buffer = OpVariable %to_block StorageBuffer
        {declarations}
        %main = OpFunction %void None %function %entry = OpLabel
        %to_a = OpAccessChain %to_word %buffer %zero %zero %a = OpLoad %uint %to_a %x = OpBitcast %float %a
        %to_b = OpAccessChain %to_word %buffer %zero %one %b = OpLoad %uint %to_b %y = OpBitcast %float %b
        {body}
        OpStore %to_a %result OpReturn OpFunctionEnd"#
    );
    tool("spirv-as", &["--target-env", "spv1.6", "-", "-o"], text.as_bytes())
}

fn result(words: &[u32], contents: &[u32]) -> u32 {
    run_on(&NAGAPIPE, words, contents)[0]
}

fn refusal(modes_and_decorations: &str, body: &str) -> String {
    let words = module(modes_and_decorations, "", &format!("{body} %result = OpCopyObject %uint %a"));
    Shader::new(&words, "main", Stage::Compute, &[]).unwrap_err().to_string()
}

#[test]
fn what_would_be_ignored_is_refused_by_name() {
    assert!(refusal("OpExecutionMode %main RoundingModeRTZ 32", "").contains("RoundingModeRTZ"));
    assert!(refusal("OpExecutionMode %main DenormFlushToZero 32", "").contains("DenormFlushToZero"));
    assert!(refusal("OpDecorate %a SaturatedConversion", "").contains("SaturatedConversion"));
    assert!(refusal("OpDecorate %x FPRoundingMode RTP", "").contains("RTP"));
    assert!(refusal("", "%elected = OpGroupNonUniformElect %bool %two").contains("beyond a subgroup"));
}

#[test]
fn an_output_may_have_only_its_initializer() {
    let text = r#"OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %output OpDecorate %output Location 3
        %void = OpTypeVoid %function = OpTypeFunction %void %float = OpTypeFloat 32 %half = OpConstant %float 0.5
        %to_float = OpTypePointer Output %float %output = OpVariable %to_float Output %half
        %main = OpFunction %void None %function %entry = OpLabel OpReturn OpFunctionEnd"#;
    let words = tool("spirv-as", &["--target-env", "spv1.6", "-", "-o"], text.as_bytes());
    let shader = Shader::new(&words, "main", Stage::Vertex, &[]).unwrap();
    assert_eq!(Vec::from_iter(shader.interface().outputs.iter().map(|output| output.location)), [3]);
}

#[test]
fn a_struct_may_be_empty() {
    let types = "%empty = OpTypeStruct %huge = OpConstant %uint 4000000000 %empties = OpTypeArray %empty %huge
        %outer = OpTypeStruct %empties %uint %none = OpConstantNull %empties";
    let body = "%whole = OpCompositeConstruct %outer %none %b %result = OpCompositeExtract %uint %whole 1";
    assert_eq!(result(&module("", types, body), &[0, 7]), 7);
}

#[test]
fn a_variable_pointer_is_chosen_moved_and_checked() {
    let body = "%is_null = OpIEqual %bool %a %zero %chosen = OpSelect %to_word %is_null %null %to_b
        %moved = OpPtrAccessChain %to_word %chosen %b %found = OpLoad %uint %moved
        %apart = OpPtrDiff %uint %moved %chosen %result = OpIAdd %uint %found %apart";
    let words = module("", "%null = OpConstantNull %to_word", body);
    let results = [[1, 2, 0, 70], [0, 2, 80, 70], [1, 900, 0, 70]].map(|contents| result(&words, &contents));
    assert_eq!(results, [72, 2, 900]);
}

#[test]
fn float_controls_turn_off_the_shortcut_for_zero() {
    let body = "%product = OpFMul %float %x %nothing %result = OpBitcast %uint %product";
    let product = |mode| result(&module(mode, "%nothing = OpConstant %float 0", body), &[f32::INFINITY.to_bits(), 0]);
    assert_eq!(["", "OpExecutionMode %main SignedZeroInfNanPreserve 32"].map(product), [0, f32::NAN.to_bits()]);
}

#[test]
fn a_product_fuses_through_casts_and_swizzles_unless_that_scalar_is_used_twice() {
    let residue = |more: &str| {
        let body = format!(
            "%pair = OpCompositeConstruct %vec2 %y %x %squares = OpFMul %vec2 %pair %pair
            %swapped = OpVectorShuffle %vec2 %squares %squares 1 0 %square = OpCompositeExtract %float %swapped 0
            %bits = OpBitcast %uint %square %back = OpBitcast %float %bits %other = OpCompositeExtract %float %swapped 1
            {more} %difference = OpFSub %float %back %y %result = OpBitcast %uint %difference"
        );
        let x = 1.0 + f32::EPSILON;
        f32::from_bits(result(&module("", "%vec2 = OpTypeVector %float 2", &body), &[x, x * x].map(f32::to_bits)))
    };
    let fused = f32::EPSILON * f32::EPSILON;
    assert_eq!(["", "%use = OpFNegate %float %other", "OpStore %to_b %bits"].map(residue), [fused, fused, 0.0]);
}

#[test]
fn quantizing_flushes_what_would_be_a_denormal() {
    let words = module("", "", "%small = OpQuantizeToF16 %float %x %result = OpBitcast %uint %small");
    assert_eq!(result(&words, &[(-1e-5f32).to_bits(), 0]), (-0f32).to_bits());
}

#[test]
fn a_power_that_is_spelled_out_is_zero_at_zero() {
    let body = "%log = OpExtInst %float %glsl Log2 %x %bits = OpBitcast %uint %log %back = OpBitcast %float %bits
        %scaled = OpFMul %float %y %back %power = OpExtInst %float %glsl Exp2 %scaled %result = OpBitcast %uint %power";
    assert_eq!(result(&module("", "", body), &[0, 0]), 0);
}

#[test]
fn dot_products_of_bytes_have_their_signs_and_saturate() {
    let dot = |instruction: &str| {
        let body = format!("%result = {instruction} PackedVectorFormat4x8Bit");
        result(&module("", "%large = OpConstant %uint 0x7FFFFFF0", &body), &[0x80FF_0280, 0x80FF_0380]) as i32
    };
    let instructions =
        ["OpSDot %uint %a %b", "OpUDot %uint %a %b", "OpSUDot %uint %a %b", "OpSDotAccSat %uint %a %b %large"];
    assert_eq!(instructions.map(dot), [32768 + 1 + 6, 32768 + 255 * 255 + 6, -32768 - 255 + 6, i32::MAX]);
}

#[test]
fn a_float_that_is_too_large_becomes_the_greatest_integer() {
    let converted =
        |op, x: f32| result(&module("", "", &format!("%result = OpConvertFTo{op} %uint %x")), &[x.to_bits(), 0]);
    assert_eq!([2147483520.0, 3e9, -3e9].map(|x| converted("S", x) as i32), [2147483520, i32::MAX, i32::MIN]);
    assert_eq!([4294967040.0, f32::INFINITY, -1.0].map(|x| converted("U", x)), [4294967040, u32::MAX, 0]);
}

#[test]
fn float_controls_order_the_zeros_and_keep_infinities_and_nans() {
    let of = |function: &str, operands: [f32; 2]| {
        let body = format!("%z = OpExtInst %float %glsl {function} %x %y %result = OpBitcast %uint %z");
        result(&module("OpExecutionMode %main SignedZeroInfNanPreserve 32", "", &body), &operands.map(f32::to_bits))
    };
    for zeros in [[0.0, -0.0], [-0.0, 0.0]] {
        assert_eq!([of("FMin", zeros), of("FMax", zeros)], [1 << 31, 0]);
    }
    assert_eq!([0.1, -0.1, 0.0].map(|y| f32::from_bits(of("Pow", [f32::INFINITY, y]))), [f32::INFINITY, 0.0, 1.0]);
    assert_eq!([[1.0, f32::NAN], [f32::NAN, 1.0]].map(|point| of("Atan2", point)), [f32::NAN.to_bits(); 2]);
    assert_eq!(of("Atan2", [f32::NEG_INFINITY, f32::INFINITY]), of("Atan2", [-1.0, 1.0]));
}

#[test]
fn a_captured_output_that_is_never_written_keeps_its_place() {
    let source = "#version 450
        layout(location = 0, xfb_offset = 0, xfb_stride = 16) out float unwritten; void main() {}";
    let shader = Shader::new(&super::glslang("vert", source), "main", Stage::Vertex, &[]).unwrap();
    assert_eq!(shader.interface().outputs[0].capture.map(|capture| capture.stride), Some(16));
}

#[test]
fn pointers_without_a_stride_differ_by_that_of_their_array() {
    let body = "%low = OpAccessChain %to_plain %buffer %zero %b %high = OpAccessChain %to_plain %buffer %zero %a
        %result = OpPtrDiff %uint %high %low";
    assert_eq!(result(&module("", "%to_plain = OpTypePointer StorageBuffer %uint", body), &[5, 2]), 3);
}

#[test]
fn a_mention_of_the_sample_asks_for_a_run_for_each() {
    let words = super::glslang("frag", "#version 450\nvoid main() { gl_SampleID; }");
    assert!(Shader::new(&words, "main", Stage::Fragment, &[]).unwrap().interface().per_sample);
}

#[test]
fn a_float_is_added_through_a_pointer_to_an_integer() {
    let body = "%old = OpAtomicFAddEXT %float %to_b %one %zero %a %result = OpAtomicLoad %uint %to_b %one %zero";
    assert_eq!(f32::from_bits(result(&module("", "", body), &[1.5, 2.0].map(f32::to_bits))), 3.5);
}

#[test]
fn the_degrees_of_a_half_are_a_product_of_halves() {
    let body = "%small = OpFConvert %half %x %turned = OpExtInst %half %glsl Degrees %small
        %wide = OpFConvert %float %turned %result = OpBitcast %uint %wide";
    let [given, expected] = [0x03F0, 0x1B0C].map(|bits| half::f16::from_bits(bits).to_f32().to_bits());
    assert_eq!(result(&module("", "%half = OpTypeFloat 16", body), &[given, 0]), expected);
}
