//! Lowers SPIR-V to [`ir`](crate::ir).

mod environment;
mod error;
mod from_naga;
mod image;
mod interface;

pub use environment::{Binding, Environment, Outputs, Place};
pub use error::Error;
pub use from_naga::from_naga;
pub use image::{Dimension, ImageAction, ImageOp, ImageType, Lod, Lookup, Texel};
pub use interface::{
    BuiltIn, Capture, Interface, Interpolation, Resource, ResourceKind, Sampling, ScalarType, Stage, Varying,
};

use crate::ir::Builder;

/// One entry point, checked and ready to be lowered any number of times.
#[derive(Debug)]
pub struct Shader {
    interface: Interface,
}

impl Shader {
    /// `specialization` gives the bits of specialisation constants by their ids.
    pub fn new(_words: &[u32], _entry: &str, _stage: Stage, _specialization: &[(u32, u64)]) -> Result<Self, Error> {
        Err(Error::Unsupported("SPIR-V".into()))
    }

    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// Records one invocation in each active lane.
    pub fn lower<'f>(&self, _f: &'f Builder, _environment: &mut dyn Environment<'f>) -> Result<Outputs<'f>, Error> {
        Err(Error::Unsupported("SPIR-V".into()))
    }
}
