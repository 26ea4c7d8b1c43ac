//! The words whose meaning differs between GLSL's versions.

pub const VERSIONS: [u32; 17] = [100, 110, 120, 130, 140, 150, 300, 310, 320, 330, 400, 410, 420, 430, 440, 450, 460];

/// WebGL 1's extensions, whose features later versions have without asking.
pub const BUILT_IN_EXTENSIONS: [&str; 3] =
    ["GL_OES_standard_derivatives", "GL_EXT_shader_texture_lod", "GL_EXT_frag_depth"];

/// What `#version 330` needs to cover GLSL ES 3.00 and the liberties that drivers allow.
pub const ENABLED_EXTENSIONS: [&str; 6] = [
    "GL_ARB_shading_language_420pack",
    "GL_ARB_shading_language_packing",
    "GL_ARB_separate_shader_objects",
    "GL_ARB_explicit_uniform_location",
    "GL_ARB_texture_gather",
    "GL_EXT_shader_integer_mix",
];

pub const PRECISIONS: [&str; 3] = ["lowp", "mediump", "highp"];

/// The words that may come before a type in a declaration.
pub const QUALIFIERS: [&str; 14] = [
    "const",
    "uniform",
    "in",
    "out",
    "inout",
    "attribute",
    "varying",
    "invariant",
    "precise",
    "flat",
    "smooth",
    "noperspective",
    "centroid",
    "struct",
];

/// Words that glslang reserves and that some version, or some driver, leaves to the user.
pub const RESERVED: &str = "active atomic_uint buffer cast centroid coherent common devicecoherent filter flat half \
    image1D image2D image3D imageCube input layout nonprivate noperspective output packed partition patch precise \
    queuefamilycoherent readonly resource restrict sample sampler samplerShadow shared smooth subgroupcoherent \
    subpassInput subroutine superp texture1D texture2D texture2DArray texture3D textureBuffer textureCube uint uvec2 \
    uvec3 uvec4 workgroupcoherent writeonly";

/// Built-in functions by the desktop version that brought them. In an older shader these names are the user's.
pub const LATER_FUNCTIONS: [(u32, &str); 4] = [
    (120, "outerProduct transpose"),
    (
        130,
        "acosh asinh atanh cosh isinf isnan modf round roundEven sinh tanh texelFetch texture textureGrad textureLod \
         textureOffset textureProj textureProjGrad textureProjLod textureSize trunc",
    ),
    (140, "determinant inverse"),
    (
        400,
        "bitCount bitfieldExtract bitfieldInsert bitfieldReverse findLSB findMSB fma frexp ldexp packSnorm4x8 \
         packUnorm4x8 textureGather uaddCarry umulExtended unpackSnorm4x8 unpackUnorm4x8 usubBorrow",
    ),
];

/// Today's name of a function, and its older ones.
pub const OLD_FUNCTIONS: [(&str, &str); 6] = [
    ("texture", "texture1D texture2D texture3D textureCube"),
    ("textureLod", "texture1DLod texture2DLod texture3DLod textureCubeLod texture2DLodEXT textureCubeLodEXT"),
    ("textureProj", "texture1DProj texture2DProj texture3DProj"),
    ("textureProjLod", "texture2DProjLod texture3DProjLod texture2DProjLodEXT"),
    ("textureGrad", "texture2DGradEXT textureCubeGradEXT texture2DGradARB textureCubeGradARB"),
    ("textureProjGrad", "texture2DProjGradEXT texture2DProjGradARB"),
];

pub fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}
