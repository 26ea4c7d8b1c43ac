//! A surface, in the terms of glTF's metal and roughness model.

use std::path::PathBuf;
use std::sync::Arc;

use glam::Affine2;

use crate::scene::plan::{Filter, Sampling};

#[derive(Clone, Debug)]
pub struct Material {
    /// Linear, as is `emissive`.
    pub base_color: [f32; 4],
    /// Whether the base map, if it can be read, takes the place of the base colour instead of tinting it.
    pub map_replaces_color: bool,
    pub emissive: [f32; 3],
    pub metallic: f32,
    pub roughness: f32,
    /// What the part that is not metal reflects head on, and how much at a grazing angle.
    pub specular: [f32; 4],
    /// Whether the specular map's alpha scales the glossiness.
    pub has_gloss: bool,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub alpha: Alpha,
    pub double_sided: bool,
    pub unlit: bool,
    /// The exponent that makes vertex colours linear.
    pub color_gamma: f32,
    /// In the order of [`Material::MAPS`].
    pub maps: [Option<Map>; 7],
}

impl Material {
    /// The name of each map, and whether it holds sRGB colours.
    pub const MAPS: [(&str, bool); 7] = [
        ("base_map", true),
        ("metal_map", false),
        ("normal_map", false),
        ("emissive_map", true),
        ("occlusion_map", false),
        ("specular_map", true),
        ("opacity_map", false),
    ];
    pub const SRGB_GAMMA: f32 = 2.2;
}

impl Default for Material {
    fn default() -> Material {
        Material {
            base_color: [0.55, 0.55, 0.55, 1.0],
            map_replaces_color: true,
            emissive: [0.0; 3],
            metallic: 0.0,
            roughness: 0.55,
            specular: [0.04, 0.04, 0.04, 1.0],
            has_gloss: false,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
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
    /// Whether it goes by a vertex's second pair of texture coordinates.
    pub is_second: bool,
    pub transform: Affine2,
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
    pub fn new(source: MapSource) -> Map {
        Map { source, sampling: Sampling::repeating(Filter::Mipmap), is_second: false, transform: Affine2::IDENTITY }
    }

    pub fn named(owner: impl Into<PathBuf>, name: &str) -> Map {
        Map::new(MapSource::Named { owner: owner.into(), name: name.into() })
    }
}
