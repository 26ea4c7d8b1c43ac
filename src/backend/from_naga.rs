//! Writes one entry point of a naga module as SPIR-V.

use crate::Error;
use crate::shader::Stage;
use naga::back::spv::{
    self,
    Capability::{self, *},
};

/// naga writes what is missing here in other ways, or refuses it.
const CAPABILITIES: &[Capability] = &[
    Shader,
    Matrix,
    Sampled1D,
    Image1D,
    SampledCubeArray,
    ImageCubeArray,
    ImageQuery,
    StorageImageExtendedFormats,
    StorageImageWriteWithoutFormat,
    DerivativeControl,
    SampleRateShading,
    ClipDistance,
    Geometry,
    MultiView,
    DrawParameters,
    ShaderNonUniform,
    Float16,
    Float64,
    Int16,
    Int64,
    Int64Atomics,
    Int64ImageEXT,
    AtomicFloat32AddEXT,
    StorageBuffer16BitAccess,
    UniformAndStorageBuffer16BitAccess,
    StorageInputOutput16,
    DotProduct,
    DotProductInput4x8BitPacked,
    GroupNonUniform,
    GroupNonUniformVote,
    GroupNonUniformArithmetic,
    GroupNonUniformBallot,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformQuad,
    MeshShadingEXT,
    CooperativeMatrixKHR,
    VulkanMemoryModel,
    RayQueryKHR,
    RayQueryPositionFetchKHR,
];

/// The bindings keep their groups and numbers. With the text of the `source`, instructions carry their lines.
///
/// Overrides must have been applied. A task that passes the limits of `launches` launches nothing.
pub fn from_naga(
    module: &naga::Module,
    info: &naga::valid::ModuleInfo,
    stage: Stage,
    entry: &str,
    source: Option<&str>,
    launches: Option<naga::back::TaskDispatchLimits>,
) -> Result<Vec<u32>, Error> {
    let debug_info =
        source.map(|source_code| spv::DebugInfo { source_code, file_name: "", language: spv::SourceLanguage::WGSL });
    // The lowering makes every shader safe and defined, so naga's own guards would only cost time.
    let options = spv::Options {
        lang_version: (1, 4),
        flags: if source.is_some() { spv::WriterFlags::DEBUG } else { spv::WriterFlags::empty() },
        bounds_check_policies: naga::proc::BoundsCheckPolicies::default(),
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        capabilities: Some(CAPABILITIES.iter().copied().collect()),
        task_dispatch_limits: launches,
        debug_info,
        ..spv::Options::default()
    };
    let shader_stage = match stage {
        Stage::Vertex => naga::ShaderStage::Vertex,
        Stage::Fragment => naga::ShaderStage::Fragment,
        Stage::Compute => naga::ShaderStage::Compute,
        Stage::Task => naga::ShaderStage::Task,
        Stage::Mesh => naga::ShaderStage::Mesh,
        _ => return Err(Error::Compile(format!("naga has no {stage:?} stage"))),
    };
    let pipeline = spv::PipelineOptions { shader_stage, entry_point: entry.to_owned() };
    spv::write_vec(module, info, &options, Some(&pipeline)).map_err(|error| Error::Compile(error.to_string()))
}
