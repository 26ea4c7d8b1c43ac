//! Reads glTF's materials, with the extensions that decide whether a model can be recognised.

use glam::{Affine2, Vec2, Vec3};
use serde::Deserialize;
use serde_json::Value;

use super::schema::{Image, get};
use super::{Asset, data_uri, file_name};
use crate::scene::mesh::{Alpha, Map, MapSource, Material};
use crate::scene::plan::{Filter, Sampling};

/// The extensions that give a texture a picture in another format, which is read where it has no plain one.
const OTHER_FORMATS: [&str; 3] = ["EXT_texture_webp", "KHR_texture_basisu", "EXT_texture_avif"];

fn field<'a, T: Deserialize<'a>>(value: &'a Value, name: &str) -> Option<T> {
    T::deserialize(&value[name]).ok()
}

/// Each material, and the two sets of texture coordinates that its maps read.
pub fn read(asset: &Asset, warnings: &mut Vec<String>) -> Result<Vec<(Material, [u32; 2])>, String> {
    let images = asset.root.images.iter().enumerate().map(|(number, image)| source(asset, number, image));
    let images: Vec<MapSource> = images.collect::<Result<_, _>>()?;
    let with_maps = |json: &Value| {
        let (mut material, entries) = material(json);
        let mut sets = Vec::new();
        for (slot, entry) in material.maps.iter_mut().zip(entries).filter(|(_, entry)| !entry.is_null()) {
            let texture = get(&asset.root.textures, field(entry, "index").unwrap_or(0), "texture")?;
            let mut choices = [texture].into_iter().chain(OTHER_FORMATS.map(|name| &texture["extensions"][name]));
            let Some(image) = choices.find_map(|choice| field(choice, "source")) else { continue };
            let sampler = field(texture, "sampler").and_then(|at: usize| asset.root.samplers.get(at));
            let (set, transform) = mapping(entry);
            sets.extend((!sets.contains(&set)).then_some(set));
            if !sets.iter().take(2).any(|known| *known == set) {
                warnings.push("a map that reads a third set of texture coordinates is not drawn".into());
                continue;
            }
            let source = get(&images, image, "image")?.clone();
            *slot = Some(Map {
                source,
                sampling: sampling(sampler.unwrap_or(&Value::Null)),
                is_second: set != sets[0],
                transform,
            });
        }
        sets.extend([0, 1].into_iter().filter(|spare| !sets.contains(spare)).collect::<Vec<_>>());
        Ok((material, [sets[0], sets[1]]))
    };
    asset.root.materials.iter().map(with_maps).collect()
}

/// A material without its maps, and what it says of each, in the order of [`Material::MAPS`].
fn material(json: &Value) -> (Material, [&Value; 7]) {
    let extension = |name: &str| &json["extensions"][format!("KHR_materials_{name}")];
    let metal = &json["pbrMetallicRoughness"];
    let specular = extension("specular");
    let strength = field(specular, "specularFactor").unwrap_or(1.0);
    let index = field::<f32>(extension("ior"), "ior").unwrap_or(1.5);
    let head_on = (index - 1.0) / (index + 1.0) * (index - 1.0) / (index + 1.0);
    let tint = Vec3::from(field(specular, "specularColorFactor").unwrap_or([1.0; 3]));
    let glow = field(extension("emissive_strength"), "emissiveStrength").unwrap_or(1.0);
    let mut material = Material {
        base_color: field(metal, "baseColorFactor").unwrap_or([1.0; 4]),
        map_replaces_color: false,
        emissive: field(json, "emissiveFactor").unwrap_or([0.0; 3]).map(|level: f32| level * glow),
        metallic: field(metal, "metallicFactor").unwrap_or(1.0),
        roughness: field(metal, "roughnessFactor").unwrap_or(1.0),
        specular: (strength * (head_on * tint).min(Vec3::ONE).extend(1.0)).into(),
        has_gloss: false,
        normal_scale: field(&json["normalTexture"], "scale").unwrap_or(1.0),
        occlusion_strength: field(&json["occlusionTexture"], "strength").unwrap_or(1.0),
        alpha: match field(json, "alphaMode") {
            Some("MASK") => Alpha::Cutoff(field(json, "alphaCutoff").unwrap_or(0.5)),
            Some("BLEND") => Alpha::Blend,
            _ => Alpha::Opaque,
        },
        double_sided: json["doubleSided"] == true,
        unlit: !extension("unlit").is_null(),
        color_gamma: 1.0,
        maps: Default::default(),
    };
    let mut entries = [
        &metal["baseColorTexture"],
        &metal["metallicRoughnessTexture"],
        &json["normalTexture"],
        &json["emissiveTexture"],
        &json["occlusionTexture"],
        &specular["specularColorTexture"],
        &Value::Null,
    ];
    if let glossy @ Value::Object(_) = extension("pbrSpecularGlossiness") {
        material.base_color = field(glossy, "diffuseFactor").unwrap_or([1.0; 4]);
        material.specular = Vec3::from(field(glossy, "specularFactor").unwrap_or([1.0; 3])).extend(1.0).into();
        material.roughness = 1.0 - field(glossy, "glossinessFactor").unwrap_or(1.0);
        material.metallic = 0.0;
        material.has_gloss = true;
        entries[0] = &glossy["diffuseTexture"];
        entries[1] = &Value::Null;
        entries[5] = &glossy["specularGlossinessTexture"];
    }
    // Glass is drawn as a thin veil, so that what is behind it shows.
    if let Some(clear) = field::<f32>(extension("transmission"), "transmissionFactor").filter(|&clear| clear > 0.0) {
        material.base_color[3] *= 1.0 - 0.8 * clear;
        material.alpha = Alpha::Blend;
    }
    (material, entries)
}

/// The set of texture coordinates that a map reads, and how it transforms them.
fn mapping(entry: &Value) -> (u32, Affine2) {
    let transform = &entry["extensions"]["KHR_texture_transform"];
    let [scale, offset] = [("scale", 1.0), ("offset", 0.0)]
        .map(|(name, unset)| field(transform, name).map_or(Vec2::splat(unset), Vec2::from_array));
    let angle = -field(transform, "rotation").unwrap_or(0.0);
    let set = field(transform, "texCoord").or(field(entry, "texCoord")).unwrap_or(0);
    (set, Affine2::from_scale_angle_translation(scale, angle, offset))
}

fn source(asset: &Asset, number: usize, image: &Image) -> Result<MapSource, String> {
    let bytes = match (image.buffer_view, &image.uri) {
        (Some(view), _) => get(&asset.views, view, "buffer view")?[..].into(),
        (None, Some(uri)) if uri.starts_with("data:") => data_uri(uri)?.into(),
        (None, Some(uri)) => return Ok(Map::named(asset.path, &file_name(uri)).source),
        (None, None) => [].into(),
    };
    Ok(MapSource::Embedded { label: format!("{}, image {number}", asset.path.display()).into(), bytes })
}

/// The numbers are OpenGL's.
fn sampling(sampler: &Value) -> Sampling {
    let wrap = ["wrapS", "wrapT"].map(|axis| match field(sampler, axis) {
        Some(33071) => wgpu::AddressMode::ClampToEdge,
        Some(33648) => wgpu::AddressMode::MirrorRepeat,
        _ => wgpu::AddressMode::Repeat,
    });
    Sampling { filter: if sampler["magFilter"] == 9728 { Filter::Nearest } else { Filter::Mipmap }, wrap }
}
