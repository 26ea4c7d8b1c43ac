//! A surface, in the terms of glTF's metal and roughness model.

use std::path::PathBuf;
use std::sync::Arc;

use crate::scene::plan::{Filter, Sampling};

#[derive(Clone, Debug)]
pub struct Material {
    /// Linear, as is `emissive`.
    pub base_color: [f32; 4],
    pub emissive: [f32; 3],
    pub metallic: f32,
    pub roughness: f32,
    pub normal_scale: f32,
    pub alpha: Alpha,
    pub double_sided: bool,
    pub unlit: bool,
    /// The exponent that makes vertex colours linear.
    pub color_gamma: f32,
    /// In the order of [`Material::MAPS`].
    pub maps: [Option<Map>; 5],
}

impl Material {
    /// The name of each map, and whether it holds sRGB colours.
    pub const MAPS: [(&str, bool); 5] = [
        ("base_map", true),
        ("metal_map", false),
        ("normal_map", false),
        ("emissive_map", true),
        ("occlusion_map", false),
    ];
    pub const SRGB_GAMMA: f32 = 2.2;
}

impl Default for Material {
    fn default() -> Material {
        Material {
            base_color: [0.55, 0.55, 0.55, 1.0],
            emissive: [0.0; 3],
            metallic: 0.0,
            roughness: 0.55,
            normal_scale: 1.0,
            alpha: Alpha::Opaque,
            double_sided: true,
            unlit: false,
            color_gamma: Material::SRGB_GAMMA,
            maps: Default::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alpha {
    Opaque,
    /// Discarded below this alpha.
    Cutoff(f32),
    Blend,
}

/// A material's texture. It is read only if a shader samples it.
#[derive(Clone, Debug)]
pub struct Map {
    pub source: MapSource,
    pub sampling: Sampling,
}

#[derive(Clone, Debug)]
pub enum MapSource {
    /// A file, by the name that another file gives it.
    Named {
        owner: PathBuf,
        name: String,
    },
    Embedded {
        label: PathBuf,
        bytes: Arc<[u8]>,
    },
}

impl Map {
    pub fn named(owner: impl Into<PathBuf>, name: &str) -> Map {
        let source = MapSource::Named { owner: owner.into(), name: name.into() };
        Map { source, sampling: Sampling::repeating(Filter::Mipmap) }
    }
}
