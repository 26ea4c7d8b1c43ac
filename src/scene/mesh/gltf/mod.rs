//! glTF 2.0, as text or binary: the default scene's tree of nodes, and one of its animations.

mod accessor;
mod geometry;
mod materials;
mod nodes;
mod schema;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;
use wgpu::PrimitiveTopology::TriangleList;

use self::schema::{Root, get};
use super::rig::{Instance, Rig};
use super::{Contents, MAX_ELEMENTS, Material, Primitive, broken};
use crate::scene::camera::Bounds;
use crate::scene::files::decode;
use crate::scene::{Error, Files, Origin};

/// The extensions that are read, or that say nothing of how the default scene looks.
const KNOWN: &str = "EXT_mesh_gpu_instancing EXT_meshopt_compression EXT_texture_webp KHR_animation_pointer \
    KHR_draco_mesh_compression KHR_materials_emissive_strength KHR_materials_ior KHR_materials_pbrSpecularGlossiness \
    KHR_materials_specular KHR_materials_transmission KHR_materials_unlit KHR_materials_variants KHR_mesh_quantization \
    KHR_meshopt_compression KHR_node_visibility KHR_texture_basisu KHR_texture_transform KHR_xmp KHR_xmp_json_ld";
/// How the names begin of those that only change the look, so that a file is drawn even if it requires them.
const DISPENSABLE: [&str; 4] = ["KHR_materials_", "KHR_lights_", "EXT_lights_", "EXT_texture_"];

struct Asset<'a> {
    path: &'a Path,
    root: &'a Root,
    /// The bytes of each buffer view.
    views: Vec<Cow<'a, [u8]>>,
}

pub(super) fn read(files: &mut Files, path: &Path, bytes: &[u8], animation: Option<&str>) -> Result<Contents, Error> {
    let (root, blob) = parse(path, bytes)?;
    let is_unread = |name: &&String| !KNOWN.split(' ').any(|known| known == *name);
    let is_needed = |name: &&String| !DISPENSABLE.iter().any(|start| name.starts_with(start));
    if let Some(name) = root.extensions_required.iter().filter(is_unread).find(is_needed) {
        return Err(Error::file(path, format!("it needs the extension {name}, which is not supported")));
    }
    let buffers = buffers(files, path, &root, blob)?;
    let views = root.buffer_views.iter().map(|view| accessor::view_bytes(view, &buffers)).collect::<Result<_, _>>();
    let asset = Asset { path, root: &root, views: views.map_err(|cause| broken(path, None, cause))? };

    let mut contents = contents(&asset, animation).map_err(|cause| broken(path, None, cause))?;
    let unread = Vec::from_iter(root.extensions_used.iter().filter(is_unread).cloned());
    contents.warnings.extend((!unread.is_empty()).then(|| format!("it is drawn without {}", unread.join(", "))));
    contents.warnings.iter_mut().for_each(|warning| *warning = format!("{}: {warning}", path.display()));
    Ok(contents)
}

/// The JSON, and the binary chunk of a `.glb` file.
fn parse<'a>(path: &Path, bytes: &'a [u8]) -> Result<(Root, &'a [u8]), Error> {
    let old = || Error::file(path, "it is glTF 1, and only glTF 2 is read");
    let chunk = |rest: &mut &'a [u8]| {
        let length = u32::from_le_bytes(*rest.split_off(..8)?.first_chunk()?);
        rest.split_off(..length as usize)
    };
    let (json, blob) = match bytes.strip_prefix(b"glTF") {
        Some([1, ..]) => return Err(old()),
        Some(rest) => {
            let mut rest = rest.get(8..).unwrap_or_default();
            let json = chunk(&mut rest).ok_or_else(|| broken(path, None, "it is cut short"))?;
            (json, chunk(&mut rest).unwrap_or_default())
        }
        None => (bytes, &[][..]),
    };
    // Some writers pad the chunk with zeros.
    let json = serde_json::from_str(decode(json).trim_end_matches('\0'));
    let mut json: Value = json.map_err(|cause| broken(path, Some(cause.line()), cause))?;
    if json["asset"]["version"].to_string().trim_start_matches('"').starts_with('1') {
        return Err(old());
    }
    tidy(&mut json);
    Ok((serde_json::from_value(json).map_err(|cause| broken(path, None, cause))?, blob))
}

/// glTF lets an integer be written as `1.0`, and some writers put `null` for what they leave out.
fn tidy(json: &mut Value) {
    match json {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(tidy);
        }
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Number(number)
            if let Some(whole) = number.as_f64().filter(|&value| f64::from(value as u32) == value) =>
        {
            *number = (whole as u32).into();
        }
        _ => {}
    }
}

/// One that no view reads, such as meshopt's fallback, is left empty.
fn buffers(files: &mut Files, path: &Path, root: &Root, blob: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    let views = root.buffer_views.iter();
    let read = BTreeSet::from_iter(
        views.map(|view| view.extensions.meshopt.as_ref().map_or(view.buffer, |packed| packed.buffer)),
    );
    let mut blob = Some(blob);
    let load = |(number, buffer): (usize, &schema::Buffer)| match &buffer.uri {
        _ if !read.contains(&number) => Ok(Vec::new()),
        None => Ok(blob.take().unwrap_or_default().to_vec()),
        Some(uri) if uri.starts_with("data:") => data_uri(uri).map_err(|cause| broken(path, None, cause)),
        Some(uri) => {
            let name = file_name(uri);
            let found = files.find_beside(path, &name);
            files.bytes(&found.ok_or_else(|| Error::file(path, format!("cannot find its buffer `{name}`")))?)
        }
    };
    root.buffers.iter().enumerate().map(load).collect()
}

fn file_name(uri: &str) -> String {
    String::from_utf8_lossy(&urlencoding::decode_binary(uri.as_bytes())).into()
}

fn data_uri(uri: &str) -> Result<Vec<u8>, String> {
    let lenient = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let (_, data) = uri.split_once(";base64,").ok_or("a data URI is not in base64")?;
    GeneralPurpose::new(&base64::alphabet::STANDARD, lenient)
        .decode(data)
        .map_err(|cause| format!("a data URI: {cause}"))
}

fn contents(asset: &Asset, animation: Option<&str>) -> Result<Contents, String> {
    let mut contents = Contents { uv_origin: Origin::TopLeft, ..Contents::new(Vec::new()) };
    contents.fallback = Material { color_gamma: 1.0, ..Material::default() };
    let (materials, uv_sets): (_, Vec<_>) = materials::read(asset, &mut contents.warnings)?.into_iter().unzip();
    contents.materials = materials;

    let (mut rig, shown) = nodes::tree(asset)?;
    let chosen = nodes::choose(&asset.root.animations, animation).unwrap_or_else(|unknown| {
        contents.unknown = Some(unknown);
        asset.root.animations.first()
    });
    if let Some(animation) = chosen {
        let mut unplayed = BTreeSet::new();
        rig.channels = nodes::channels(asset, animation, &mut unplayed)?;
        contents.warnings.extend(unplayed.iter().map(|property| format!("its animation of {property} is not played")));
    }
    let shapes = place_meshes(asset, &shown, &uv_sets, &mut rig)?;

    let (_, worlds) = rig.place_nodes(0.0);
    let world = |instance: &Instance| worlds[instance.node] * instance.matrix;
    for instance in &rig.instances {
        let mut primitive = shapes[instance.shape].clone();
        // A mirror turns faces inside out.
        if primitive.topology == TriangleList && instance.skin.is_none() && world(instance).determinant() < 0.0 {
            primitive.indices.chunks_mut(3).for_each(<[u32]>::reverse);
        }
        contents.primitives.push(primitive);
    }
    let rigid = rig.instances.iter().filter(|instance| instance.skin.is_none());
    let points = rigid.flat_map(|instance| {
        let matrix = world(instance).as_mat4();
        rig.shapes[instance.shape].positions.iter().map(move |&point| (matrix * point.extend(1.0)).truncate())
    });
    rig.offset = Bounds::around(points).offset();
    Ok(Contents { rig: Some(rig), ..contents })
}

/// Gives the rig its shapes and their instances, and returns the primitive of each shape.
fn place_meshes(asset: &Asset, shown: &[bool], uv_sets: &[[u32; 2]], rig: &mut Rig) -> Result<Vec<Primitive>, String> {
    let root = asset.root;
    let mut primitives = Vec::new();
    let mut shapes_of_meshes = HashMap::new();
    let mut elements = 0usize;
    for (at, node) in root.nodes.iter().enumerate().filter(|(at, _)| shown[*at]) {
        let Some(mesh) = node.mesh else { continue };
        let drawn = get(&root.meshes, mesh, "mesh")?
            .primitives
            .iter()
            .filter(|given| given.attributes.contains_key("POSITION"));
        let accessors = drawn.clone().flat_map(|given| given.indices.into_iter().chain([given.attributes["POSITION"]]));
        let each = accessors
            .filter_map(|at| root.accessors.get(at))
            .fold(1usize, |sum, accessor| sum.saturating_add(accessor.count));
        elements = elements.saturating_add(each.saturating_mul(nodes::instance_count(asset, node).max(1)));
        if elements > MAX_ELEMENTS {
            return Err(format!("its instances have more than the limit of {MAX_ELEMENTS} vertices and indices"));
        }
        let first = rig.shapes.len();
        let shapes = shapes_of_meshes.entry(mesh).or_insert(first..first + drawn.clone().count()).clone();
        for given in drawn.filter(|_| shapes.start == first) {
            let sets = given.material.map_or(Ok(&[0, 1]), |material| get(uv_sets, material, "material"))?;
            let (primitive, shape) =
                geometry::read(asset, given, *sets).map_err(|cause| format!("mesh {mesh}: {cause}"))?;
            primitives.push(primitive);
            rig.shapes.push(shape);
        }
        node.skin.map(|skin| get(&root.skins, skin, "skin")).transpose()?;
        for matrix in nodes::instances(asset, node)? {
            let skin = |shape: usize| node.skin.filter(|_| !rig.shapes[shape].influences.is_empty());
            rig.instances.extend(shapes.clone().map(|shape| Instance { shape, node: at, matrix, skin: skin(shape) }));
        }
    }
    Ok(primitives)
}
