//! The numbers of a draw that generated code reads, rather than being specialised on.

/// Positions are snapped to this many steps a pixel.
pub const SUBPIXELS: i32 = 256;

/// Triangles that reach outside these pixel coordinates are clipped. It holds the largest attachment, and is small
/// enough that an edge function changes by less than 2^30 across a tile.
pub const GUARD_BAND: [f32; 2] = [-4096.0, 20480.0];

/// A draw has one for each viewport that it can choose.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct DrawConstants {
    /// From normalised device coordinates to pixels and depth.
    pub scale: [f32; 3],
    pub offset: [f32; 3],
    /// Where primitives are clipped, in normalised device coordinates: the least and greatest x, and then y.
    pub guard: [[f32; 2]; 2],
    /// The first pixel that may be drawn and the one after the last: for x, and then y.
    pub scissor: [[f32; 2]; 2],
    /// How far samples lie from the centre of their pixel.
    pub sample_reach: f32,
    /// 1 if clockwise triangles face the front, or else -1.
    pub front_sign: f32,
    /// Whether front faces, and back faces, are drawn.
    pub keeps: [u32; 2],
    /// Whether the triangles are the lines or points of a polygon's outline, which take their bias from the polygon.
    pub is_outline: u32,
    pub bias_constant: f32,
    pub bias_slope: f32,
    pub bias_range: [f32; 2],
    /// What one unit of constant bias adds, or 0 where that depends on a float's exponent.
    pub bias_unit: f32,
    pub depth_range: [f32; 2],
    pub depth_bounds: [f32; 2],
    /// For front faces and back faces: the reference, the read mask and the write mask.
    pub stencil: [[u32; 3]; 2],
    pub blend_constant: [f32; 4],
    pub view_index: u32,
}
