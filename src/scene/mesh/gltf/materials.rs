//! Reads glTF's materials, with the extensions that decide whether a model can be recognised.

use glam::{Affine2, Vec2};
use gltf::image::Source;
use gltf::material::AlphaMode;
use gltf::texture::{MagFilter, WrappingMode};
use serde::Deserialize;
use serde_json::Value;

use super::{Asset, broken, data_uri, file_name};
use crate::scene::Error;
use crate::scene::mesh::{Alpha, Map, MapSource, Material};
use crate::scene::plan::{Filter, Sampling};

const OLD_MODEL: &str = "KHR_materials_pbrSpecularGlossiness";

fn json<'a>(asset: &'a Asset, material: &gltf::Material) -> &'a Value {
    material.index().map_or(&Value::Null, |index| &asset.json["materials"][index])
}

fn field<'a, T: Deserialize<'a>>(value: &'a Value, name: &str) -> Option<T> {
    T::deserialize(&value[name]).ok()
}

/// What a material says of each of its maps, in the order of [`Material::MAPS`].
fn map_entries(material: &Value) -> [&Value; 5] {
    let (metal, old) = (&material["pbrMetallicRoughness"], &material["extensions"][OLD_MODEL]);
    let base = if old.is_null() { &metal["baseColorTexture"] } else { &old["diffuseTexture"] };
    [
        base,
        &metal["metallicRoughnessTexture"],
        &material["normalTexture"],
        &material["emissiveTexture"],
        &material["occlusionTexture"],
    ]
}

/// A vertex has one pair of texture coordinates: the set that the material's first map reads, as it transforms them.
pub fn uv_mapping(asset: &Asset, material: &gltf::Material) -> (u32, Affine2) {
    mapping(map_entries(json(asset, material)).into_iter().find(|entry| !entry.is_null()).unwrap_or(&Value::Null))
}

fn mapping(entry: &Value) -> (u32, Affine2) {
    let transform = &entry["extensions"]["KHR_texture_transform"];
    let [scale, offset] = [("scale", 1.0), ("offset", 0.0)]
        .map(|(name, unset)| field(transform, name).map_or(Vec2::splat(unset), Vec2::from_array));
    let angle = -field(transform, "rotation").unwrap_or(0.0);
    let set = field(transform, "texCoord").or(field(entry, "texCoord")).unwrap_or(0);
    (set, Affine2::from_scale_angle_translation(scale, angle, offset))
}

pub fn read(asset: &Asset) -> Result<Vec<Material>, Error> {
    let images: Vec<MapSource> =
        asset.document.images().map(|image| source(asset, &image)).collect::<Result<_, _>>()?;
    let material = |given: gltf::Material| {
        let (json, metal) = (json(asset, &given), given.pbr_metallic_roughness());
        let (extensions, old) = (&json["extensions"], &json["extensions"][OLD_MODEL]);
        let map = |entry: &Value| {
            let texture = asset.document.textures().nth(field(entry, "index")?)?;
            let map = Map { source: images[texture.source().index()].clone(), sampling: sampling(&texture.sampler()) };
            // A map that reads other coordinates would land in the wrong place.
            (mapping(entry).0 == uv_mapping(asset, &given).0).then_some(map)
        };
        let strength = field(&extensions["KHR_materials_emissive_strength"], "emissiveStrength").unwrap_or(1.0);
        let mut material = Material {
            base_color: metal.base_color_factor(),
            emissive: given.emissive_factor().map(|channel| channel * strength),
            metallic: metal.metallic_factor(),
            roughness: metal.roughness_factor(),
            normal_scale: given.normal_texture().map_or(1.0, |normal| normal.scale()),
            alpha: match given.alpha_mode() {
                AlphaMode::Opaque => Alpha::Opaque,
                AlphaMode::Mask => Alpha::Cutoff(given.alpha_cutoff().unwrap_or(0.5)),
                AlphaMode::Blend => Alpha::Blend,
            },
            double_sided: given.double_sided(),
            unlit: !extensions["KHR_materials_unlit"].is_null(),
            color_gamma: 1.0,
            maps: map_entries(json).map(map),
        };
        if !old.is_null() {
            material.base_color = field(old, "diffuseFactor").unwrap_or([1.0; 4]);
            material.roughness = 1.0 - 0.6 * field(old, "glossinessFactor").unwrap_or(1.0);
            material.metallic = 0.0;
        }
        // Glass is drawn as a thin veil, so that what is behind it shows.
        if let Some(clear) =
            field::<f32>(&extensions["KHR_materials_transmission"], "transmissionFactor").filter(|&clear| clear > 0.0)
        {
            material.base_color[3] *= 1.0 - 0.8 * clear;
            material.alpha = Alpha::Blend;
        }
        material
    };
    Ok(asset.document.materials().map(material).collect())
}

fn source(asset: &Asset, image: &gltf::Image) -> Result<MapSource, Error> {
    let entry = &asset.json["images"][image.index()];
    let incomplete = || broken(asset.path, format!("image {} has no data", image.index()));
    // The library takes for granted that these are there.
    if entry[if entry["bufferView"].is_null() { "uri" } else { "mimeType" }].is_null() {
        return Err(incomplete());
    }
    let bytes = match image.source() {
        Source::Uri { uri, .. } if uri.starts_with("data:") => data_uri(asset.path, uri)?.into(),
        Source::Uri { uri, .. } => return Ok(Map::named(asset.path, &file_name(uri)).source),
        Source::View { view, .. } => {
            let bytes = asset.buffers[view.buffer().index()].get(view.offset()..);
            bytes.and_then(|bytes| bytes.get(..view.length())).ok_or_else(incomplete)?.into()
        }
    };
    Ok(MapSource::Embedded { label: format!("{}, image {}", asset.path.display(), image.index()).into(), bytes })
}

fn sampling(sampler: &gltf::texture::Sampler) -> Sampling {
    let wrap = [sampler.wrap_s(), sampler.wrap_t()].map(|mode| match mode {
        WrappingMode::ClampToEdge => wgpu::AddressMode::ClampToEdge,
        WrappingMode::MirroredRepeat => wgpu::AddressMode::MirrorRepeat,
        WrappingMode::Repeat => wgpu::AddressMode::Repeat,
    });
    Sampling {
        filter: if sampler.mag_filter() == Some(MagFilter::Nearest) { Filter::Nearest } else { Filter::Mipmap },
        wrap,
    }
}
