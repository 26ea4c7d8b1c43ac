//! An entry point's execution modes. One that is not listed here is refused.

use crate::shader::error::{Result, invalid, unsupported};
use crate::shader::spirv::{FloatControls, Id, Module};
use crate::shader::{Domain, Interface, PrimitiveKind, Spacing, Stage, limits};
use rspirv::spirv::{ExecutionMode, Op};

/// Fills in `interface`, and gives what holds for all of the entry point's arithmetic.
pub fn read(module: &Module, entry: Id, stage: Stage, interface: &mut Interface) -> Result<FloatControls> {
    use ExecutionMode::*;
    // What else uses a product differs between shaders, so an invariant output could not rely on what is fused.
    let mut floats = FloatControls { no_contraction: module.invariant, ..FloatControls::default() };
    let modes = module.instructions.iter().filter(|mode| matches!(mode.op, Op::ExecutionMode | Op::ExecutionModeId));
    for mode in modes.filter(|mode| mode.arg(0) == Ok(entry)) {
        match (mode.choice(1, ExecutionMode::from_u32)?, mode.rest(2)) {
            (EarlyFragmentTests, _) => interface.early_fragment_tests = true,
            (RequireFullQuadsKHR, _) => interface.derivatives |= stage == Stage::Fragment,
            (LocalSize, &[x, y, z]) => interface.workgroup_size = [x, y, z],
            (LocalSizeId, &[x, y, z]) => {
                interface.workgroup_size = [module.number(x)?, module.number(y)?, module.number(z)?];
            }
            (PixelInterlockOrderedEXT | PixelInterlockUnorderedEXT, _) => interface.interlock = true,
            (SampleInterlockOrderedEXT | SampleInterlockUnorderedEXT, _) => interface.interlock = true,
            (OutputVertices, &[count]) => {
                limits::vertices_of(stage).check(count as usize)?;
                let may_be_zero = matches!(stage, Stage::Geometry | Stage::Mesh);
                interface.primitive.output_vertices = (may_be_zero || count > 0).then_some(count);
            }
            (OutputPrimitivesEXT, &[count]) => {
                limits::MESH_OUTPUTS.check(count as usize)?;
                interface.primitive.output_primitives = Some(count);
            }
            (Invocations, &[count]) => {
                limits::GEOMETRY_INVOCATIONS.check(count as usize)?;
                interface.primitive.invocations = Some(count.max(1));
            }
            (OutputPoints, _) => interface.primitive.emits = Some(PrimitiveKind::Point),
            (OutputLineStrip | OutputLinesEXT, _) => interface.primitive.emits = Some(PrimitiveKind::Line),
            (OutputTriangleStrip | OutputTrianglesEXT, _) => interface.primitive.emits = Some(PrimitiveKind::Triangle),
            (Isolines, _) => interface.primitive.domain = Some(Domain::Isolines),
            (Triangles, _) => interface.primitive.domain = Some(Domain::Triangles),
            (Quads, _) => interface.primitive.domain = Some(Domain::Quads),
            (SpacingEqual, _) => interface.primitive.spacing = Some(Spacing::Equal),
            (SpacingFractionalEven, _) => interface.primitive.spacing = Some(Spacing::FractionalEven),
            (SpacingFractionalOdd, _) => interface.primitive.spacing = Some(Spacing::FractionalOdd),
            (VertexOrderCw, _) => interface.primitive.clockwise = Some(true),
            (VertexOrderCcw, _) => interface.primitive.clockwise = Some(false),
            (PointMode, _) => interface.primitive.point_mode = true,
            // The draw's topology says what a geometry shader takes.
            (InputPoints | InputLines | InputLinesAdjacency | InputTrianglesAdjacency, _) => {}
            (SignedZeroInfNanPreserve, _) => {
                floats = FloatControls { preserves_specials: true, orders_zeros: true, ..floats }
            }
            (FPFastMathDefault, &[_, allowed]) => {
                floats = floats.with(FloatControls::from_fast_math_mode(module.number(allowed)?));
            }
            // What always holds. Only the exponentials and logarithms of `f32`s lose denormals.
            (OriginUpperLeft | RoundingModeRTE, _) | (DenormPreserve, [16 | 64]) => {}
            (SubgroupUniformControlFlowKHR | MaximallyReconvergesKHR | QuadDerivativesKHR, _) => {}
            // Early tests always come before the shader is told its coverage.
            (PostDepthCoverage, _) => {}
            // What the outputs and their decorations say too, and promises about them.
            (Xfb | StencilRefReplacingEXT | DepthReplacing | DepthGreater | DepthLess | DepthUnchanged, _) => {}
            (other, []) => return Err(unsupported(format!("the execution mode {other:?}"))),
            (other, operands) => return Err(unsupported(format!("the execution mode {other:?} {operands:?}"))),
        }
    }
    let malformed = || invalid("the workgroup's size is not three positive numbers");
    if let Some(id) = module.workgroup_size.filter(|_| stage.has_workgroups()) {
        let size: [u64; 3] = module.constant(id)?.bits()?.try_into().map_err(|_| malformed())?;
        interface.workgroup_size = size.map(|side| side as u32);
    }
    match interface.workgroup_size.into_iter().fold(1, u32::saturating_mul) {
        0 => Err(malformed()),
        invocations => limits::INVOCATIONS.check(invocations as usize).map(|()| floats),
    }
}
