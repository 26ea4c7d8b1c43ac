//! The words of a record that are interpolated for a fragment shader, and where each comes from.

use crate::limits;
use crate::shader::{BuiltIn, Interface, Interpolation, Sampling, Semantic};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VaryingSource {
    /// An output of the last shader before the rasterizer. Of the built-ins, the rasterizer itself gives a point's
    /// coordinates and, without a geometry or mesh shader, the primitive's number.
    Output(Semantic),
    /// How far a pixel's centre is inside one of a smooth line's four sides, plus half a pixel.
    LineSide(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordVarying {
    pub source: VaryingSource,
    pub interpolation: Interpolation,
    pub sampling: Sampling,
}

/// The shader's own inputs come first, in the order of its interface.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Varyings(pub Vec<RecordVarying>);

impl Varyings {
    /// Every location's components, and the built-ins and sides that [`Self::new`] may add.
    pub const MOST: u32 = 4 * limits::VARYINGS + 2 * limits::CLIP_DISTANCES + 5 + 4;

    pub fn new(shader: &Interface, smooths_lines: bool) -> Self {
        let at_centre = |source, interpolation| RecordVarying { source, interpolation, sampling: Sampling::Center };
        let mut all: Vec<_> = (shader.inputs.iter())
            .map(|input| RecordVarying {
                source: VaryingSource::Output(input.semantic()),
                interpolation: input.interpolation,
                sampling: input.sampling,
            })
            .collect();
        let built_ins = [
            (BuiltIn::PointCoord, 2, Interpolation::Linear),
            (BuiltIn::ClipDistance, shader.clip_distances, Interpolation::Perspective),
            (BuiltIn::CullDistance, shader.cull_distances, Interpolation::Perspective),
            (BuiltIn::PrimitiveId, 1, Interpolation::Flat),
            (BuiltIn::Layer, 1, Interpolation::Flat),
            (BuiltIn::ViewportIndex, 1, Interpolation::Flat),
        ];
        for (built_in, components, interpolation) in built_ins.into_iter().filter(|row| shader.reads(row.0)) {
            let sources = (0..components).map(|at| VaryingSource::Output(Semantic::BuiltIn(built_in, at)));
            all.extend(sources.map(|source| at_centre(source, interpolation)));
        }
        if smooths_lines {
            all.extend((0..4).map(|side| at_centre(VaryingSource::LineSide(side), Interpolation::Linear)));
        }
        Self(all)
    }

    /// Which varying comes from `source`.
    pub fn find(&self, source: VaryingSource) -> Option<u32> {
        self.0.iter().position(|varying| varying.source == source).map(|at| at as u32)
    }

    /// Which varying is the first component of a built-in.
    pub fn built_in(&self, built_in: BuiltIn) -> Option<u32> {
        self.find(VaryingSource::Output(Semantic::BuiltIn(built_in, 0)))
    }
}
