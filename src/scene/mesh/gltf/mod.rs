//! glTF 2.0, as text or binary: the default scene's tree of nodes, at rest.

mod geometry;
mod materials;

use std::path::Path;

use glam::Mat4;
use gltf::{Document, Node, buffer};
use serde_json::Value;

use super::{Contents, MAX_ELEMENTS};
use crate::scene::files::decode;
use crate::scene::{Error, Files, Origin};

/// The extensions that a file may require. Those on materials that are not read only change the look a little.
const UNDERSTOOD_EXTENSIONS: [&str; 3] = ["KHR_materials_", "KHR_texture_transform", "KHR_lights_punctual"];

struct Asset<'a> {
    path: &'a Path,
    document: Document,
    /// The same as plain data, for the extensions.
    json: Value,
    buffers: Vec<Vec<u8>>,
}

pub(super) fn read(files: &mut Files, path: &Path, bytes: &[u8]) -> Result<Contents, Error> {
    let (json, document, mut blob) = parse(bytes).map_err(|cause| broken(path, cause))?;
    let mut load = |buffer: gltf::Buffer| match buffer.source() {
        buffer::Source::Bin => blob.take().ok_or_else(|| broken(path, "the binary chunk is missing")),
        buffer::Source::Uri(uri) if uri.starts_with("data:") => data_uri(path, uri),
        buffer::Source::Uri(uri) => {
            let name = file_name(uri);
            let found = files.find_beside(path, &name);
            files.bytes(&found.ok_or_else(|| Error::file(path, format!("cannot find its buffer `{name}`")))?)
        }
    };
    let buffers = document.buffers().map(&mut load).collect::<Result<_, _>>()?;
    let asset = Asset { path, document, json, buffers };

    let mut contents = Contents { uv_origin: Origin::TopLeft, smooth: false, ..Contents::new(Vec::new()) };
    contents.materials = materials::read(&asset)?;
    let placed = place_nodes(&asset.document).map_err(|cause| broken(path, cause))?;
    let instances = || placed.iter().flatten().filter_map(|(node, world)| Some((node, world, node.mesh()?)));
    let accessors = instances()
        .flat_map(|(.., mesh)| mesh.primitives())
        .flat_map(|part| [part.indices(), part.get(&gltf::Semantic::Positions)])
        .flatten();
    if accessors.map(|accessor| accessor.count()).fold(0, usize::saturating_add) > MAX_ELEMENTS {
        return Err(Error::file(
            path,
            format!("its instances have more than the limit of {MAX_ELEMENTS} vertices and indices"),
        ));
    }
    for (node, world, mesh) in instances() {
        let joints = node.skin().map(|skin| geometry::joint_matrices(&asset, &skin, &placed)).transpose();
        let joints = joints.map_err(|cause| broken(path, cause))?;
        for primitive in mesh.primitives() {
            let read = geometry::primitive(&asset, &primitive, *world, joints.as_deref());
            contents.primitives.push(read.map_err(|cause| broken(path, format!("mesh {}: {cause}", mesh.index())))?);
        }
    }
    Ok(contents)
}

fn broken(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("broken mesh: {cause}"))
}

type Parsed = (Value, Document, Option<Vec<u8>>);

fn parse(bytes: &[u8]) -> Result<Parsed, Box<dyn std::error::Error>> {
    let (text, blob) = match bytes.strip_prefix(b"glTF") {
        Some(header) if header.get(4..8).is_none_or(|length| bytemuck::pod_read_unaligned::<u32>(length) < 12) => {
            return Err("the header is cut short".into());
        }
        Some(_) => gltf::Glb::from_slice(bytes).map(|glb| (decode(&glb.json), glb.bin.map(Vec::from)))?,
        None => (decode(bytes), None),
    };
    let json: Value = serde_json::from_str(&text)?;
    if json["asset"]["version"].as_str().is_some_and(|version| version.starts_with('1')) {
        return Err("it is glTF 1, and only glTF 2 is read".into());
    }
    let mut root: gltf::json::Root = serde::Deserialize::deserialize(&json)?;
    let is_understood = |name: &String| UNDERSTOOD_EXTENSIONS.iter().any(|start| name.starts_with(start));
    if let Some(name) = root.extensions_required.drain(..).find(|name| !is_understood(name)) {
        return Err(format!("it needs the extension {name}, which is not supported").into());
    }
    // The library's validation follows this index before it checks it.
    let mut attributes = root.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(|part| part.attributes.values());
    if attributes.any(|accessor| accessor.value() >= root.accessors.len()) {
        return Err("an attribute's accessor does not exist".into());
    }
    Ok((json, Document::from_json(root)?, blob))
}

fn file_name(uri: &str) -> String {
    String::from_utf8_lossy(&urlencoding::decode_binary(uri.as_bytes())).into()
}

fn data_uri(path: &Path, uri: &str) -> Result<Vec<u8>, Error> {
    buffer::Data::from_source(buffer::Source::Uri(uri), None).map(|data| data.0).map_err(|cause| broken(path, cause))
}

/// For each node, the node and its place in the world, if it is in the scene.
type Placed<'a> = Vec<Option<(Node<'a>, Mat4)>>;

fn place_nodes(document: &Document) -> Result<Placed<'_>, String> {
    let roots: Vec<Node> = match document.default_scene().or(document.scenes().next()) {
        Some(scene) => scene.nodes().collect(),
        None => {
            let children: std::collections::HashSet<usize> =
                document.nodes().flat_map(|node| node.children()).map(|child| child.index()).collect();
            document.nodes().filter(|node| !children.contains(&node.index())).collect()
        }
    };
    let mut placed = vec![None; document.nodes().len()];
    let mut waiting: Vec<(Node, Mat4)> = roots.into_iter().map(|node| (node, Mat4::IDENTITY)).collect();
    while let Some((node, parent)) = waiting.pop() {
        let (index, world) = (node.index(), parent * Mat4::from_cols_array_2d(&node.transform().matrix()));
        waiting.extend(node.children().map(|child| (child, world)));
        if placed[index].replace((node, world)).is_some() {
            return Err(format!("node {index} is in the tree twice"));
        }
    }
    Ok(placed)
}
