//! The limits that both front doors report. Those that size an array stand beside it instead.

/// The depth of a 3D texture, and the layers of an array.
pub const TEXTURE_SLICES: u32 = 2048;
/// Generated code addresses a buffer with signed 32-bit offsets.
pub const BUFFER_BINDING_BYTES: u32 = (1 << 31) - 256;
/// Of each kind: uniform buffers, storage buffers, samplers, sampled textures and storage textures.
pub const RESOURCES_PER_STAGE: u32 = 64;
pub const BIND_GROUPS: u32 = 8;
/// Of all kinds together, where shaders index them.
pub const DESCRIPTORS_PER_SET: u32 = 1 << 21;
pub const PUSH_CONSTANT_BYTES: u32 = 256;
pub const INLINE_BLOCK_BYTES: u32 = 4096;
/// That have an address at one time.
pub const ADDRESSED_BUFFERS: u32 = 1 << 20;
pub const VERTEX_ATTRIBUTES: u32 = 32;
pub const VERTEX_ATTRIBUTE_OFFSET: u32 = 8191;
/// Locations of four components.
pub const VARYINGS: u32 = 32;
/// And as many cull distances.
pub const CLIP_DISTANCES: u32 = 8;
pub const PATCH_VERTICES: u32 = 32;
pub const TESSELLATION_LEVEL: u32 = 64;
/// Of a geometry shader, for each primitive.
pub const GEOMETRY_INVOCATIONS: u32 = 32;
/// That one of those emits.
pub const GEOMETRY_VERTICES: u32 = 1024;
pub const VERTEX_STREAMS: u32 = 4;
/// Of transform feedback.
pub const CAPTURE_BUFFERS: usize = 4;
/// Of a pass with multiview. Each is a bit of a mask.
pub const VIEWS: u32 = u32::BITS;
pub const VIEWPORTS: u32 = 16;
/// In a pixel. Every power of two up to it works.
pub const SAMPLES: u32 = 8;
/// In pixels.
pub const WIDEST_POINT_OR_LINE: f32 = 256.0;
/// Along each axis of a dispatch.
pub const WORKGROUPS: u32 = 65535;
pub const WORKGROUP_SIZE: [u32; 3] = [1024, 1024, 64];
pub const WORKGROUP_INVOCATIONS: u32 = 1024;
pub const WORKGROUP_BYTES: u32 = 32 << 10;
/// Of a mesh draw or a task shader's launch, along all axes together.
pub const MESH_WORKGROUPS: u32 = 1 << 22;
/// The vertices of one workgroup of a mesh shader, and as many primitives.
pub const MESH_OUTPUTS: u32 = 256;
pub const TASK_PAYLOAD_BYTES: u32 = 16 << 10;
/// The products of cooperative matrices that are offered: the side of each matrix, and the bits of the floats of the
/// factors and of the sum. Programs take the first that suits them. llama.cpp would also take small sums of 16 bits,
/// whose rounding costs a quarter of its time.
pub const MATRIX_PRODUCTS: [(u32, [u32; 2]); 5] =
    [(8, [32, 32]), (8, [16, 32]), (16, [32, 32]), (16, [16, 32]), (16, [16, 16])];
/// In an acceleration structure. It must also fit a buffer, which 25 million triangles do.
pub const STRUCTURE_PRIMITIVES: u32 = 1 << 29;
/// And as many instances.
pub const STRUCTURE_GEOMETRIES: u32 = (1 << 24) - 1;
/// Of compiled code that no pipeline or pass holds, and that is kept for its next use.
pub const IDLE_CODE_BYTES: usize = 256 << 20;
