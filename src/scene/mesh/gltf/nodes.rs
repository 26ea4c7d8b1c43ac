//! Reads glTF's tree of nodes, with their instances, skins and animations.

use std::collections::BTreeSet;

use glam::{DMat4, DQuat, DVec3};

use super::Asset;
use super::schema::{self, Animation, get};
use crate::scene::Unknown;
use crate::scene::mesh::rig::{Channel, Interpolation, Node, Property, Rig};

/// A rig with nodes and skins, and which of the nodes the scene shows.
pub fn tree(asset: &Asset) -> Result<(Rig, Vec<bool>), String> {
    let given = &asset.root.nodes;
    let mut nodes = Vec::from_iter(given.iter().map(|node| {
        Node {
            parent: None,
            matrix: node.matrix.as_ref().map_or(DMat4::IDENTITY, DMat4::from_cols_array),
            translation: node.translation.into(),
            rotation: node.rotation.map_or(DQuat::IDENTITY, DQuat::from_array),
            scale: node.scale.map_or(DVec3::ONE, DVec3::from),
            weights: node
                .weights
                .as_ref()
                .or(node.mesh.and_then(|mesh| Some(&asset.root.meshes.get(mesh)?.weights)))
                .cloned()
                .unwrap_or_default(),
        }
    }));
    for (parent, node) in given.iter().enumerate() {
        for &child in &node.children {
            get(given, child, "node")?;
            if nodes[child].parent.replace(parent).is_some() {
                return Err(format!("node {child} is in the tree twice"));
            }
        }
    }

    let scene = asset.root.scenes.get(asset.root.scene);
    let mut shown = Vec::from_iter(nodes.iter().map(|node| scene.is_none() && node.parent.is_none()));
    for &root in scene.iter().flat_map(|scene| &scene.nodes) {
        get(given, root, "node")?;
        shown[root] = true;
    }
    let mut order = Vec::new();
    let mut waiting = Vec::from_iter((0..nodes.len()).filter(|&at| nodes[at].parent.is_none()));
    while let Some(at) = waiting.pop() {
        shown[at] |= nodes[at].parent.is_some_and(|parent| shown[parent]);
        shown[at] &= given[at].extensions.visibility.visible != Some(false);
        order.push(at);
        waiting.extend(&given[at].children);
    }
    if order.len() < nodes.len() {
        return Err("a node is its own ancestor".into());
    }
    let skins = asset.root.skins.iter().map(|skin| joints(asset, skin)).collect::<Result<_, _>>()?;
    Ok((Rig { nodes, order, skins, ..Rig::default() }, shown))
}

fn joints(asset: &Asset, skin: &schema::Skin) -> Result<Vec<(usize, DMat4)>, String> {
    let inverses =
        skin.inverse_bind_matrices.map_or(Ok(Vec::new()), |accessor| asset.numbers(accessor, 16, f64::from))?;
    let mut inverses = inverses.chunks(16).map(DMat4::from_cols_slice);
    let joint =
        |&node: &usize| get(&asset.root.nodes, node, "node").map(|_| (node, inverses.next().unwrap_or_default()));
    skin.joints.iter().map(joint).collect()
}

/// How many times a node draws its mesh.
pub fn instance_count(asset: &Asset, node: &schema::Node) -> usize {
    let accessors = node.extensions.instancing.attributes.values().filter_map(|&at| asset.root.accessors.get(at));
    accessors.map(|accessor| accessor.count).min().unwrap_or(1)
}

/// Where in a node each copy of its mesh is.
pub fn instances(asset: &Asset, node: &schema::Node) -> Result<Vec<DMat4>, String> {
    let read = |name: &str, width| match node.extensions.instancing.attributes.get(name) {
        Some(&accessor) => asset.numbers(accessor, width, f64::from),
        None => Ok(Vec::new()),
    };
    let translations = read("TRANSLATION", 3)?;
    let rotations = read("ROTATION", 4)?;
    let scales = read("SCALE", 3)?;
    let matrix = |at: usize| {
        DMat4::from_scale_rotation_translation(
            scales.chunks(3).nth(at).map_or(DVec3::ONE, DVec3::from_slice),
            rotations.chunks(4).nth(at).map_or(DQuat::IDENTITY, |numbers| DQuat::from_slice(numbers).normalize()),
            translations.chunks(3).nth(at).map_or(DVec3::ZERO, DVec3::from_slice),
        )
    };
    Ok((0..instance_count(asset, node)).map(matrix).collect())
}

/// The animation of a name or a number, or else the first.
pub fn choose<'a>(animations: &'a [Animation], wanted: Option<&str>) -> Result<Option<&'a Animation>, Unknown> {
    let Some(wanted) = wanted else { return Ok(animations.first()) };
    let named = animations.iter().find(|animation| animation.name == wanted);
    match named.or_else(|| animations.get(wanted.parse::<usize>().ok()?)) {
        _ if wanted == "none" => Ok(None),
        Some(animation) => Ok(Some(animation)),
        None => {
            let name = |(number, animation): (usize, &Animation)| format!("{number} {}", animation.name).trim().into();
            let known = animations.iter().enumerate().map(name).collect();
            Err(Unknown { option: format!("--animation {wanted}"), kind: "animation".into(), known })
        }
    }
}

/// The channels that move nodes. What the others would change is added to `unplayed`.
pub fn channels(asset: &Asset, animation: &Animation, unplayed: &mut BTreeSet<String>) -> Result<Vec<Channel>, String> {
    let mut channels = Vec::new();
    for schema::Channel { sampler, target } in &animation.channels {
        let pointer = target.extensions["KHR_animation_pointer"]["pointer"].as_str();
        let pointed = pointer.and_then(|pointer| pointer.strip_prefix("/nodes/")?.split_once('/'));
        let (node, path) = pointed.map_or((target.node, &*target.path), |(node, path)| (node.parse().ok(), path));
        let (node, property, accessor_width) = match (node, path) {
            (Some(node), "translation") => (node, Property::Translation, 3),
            (Some(node), "rotation") => (node, Property::Rotation, 4),
            (Some(node), "scale") => (node, Property::Scale, 3),
            (Some(node), "weights") => (node, Property::Weights, 1),
            _ => {
                unplayed.extend(pointer.and_then(|pointer| pointer.rsplit('/').next()).map(String::from));
                continue;
            }
        };
        get(&asset.root.nodes, node, "node")?;
        let &schema::Keyframes { input, output, interpolation } = get(&animation.samplers, *sampler, "sampler")?;
        let times = asset.floats(input, 1)?;
        let values = asset.floats(output, accessor_width)?;
        let keys = times.len() * if interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        let width = if property == Property::Weights { values.len() / keys.max(1) } else { accessor_width };
        if times.is_empty() || values.len() < keys * width {
            return Err(format!("accessor {output} has too few values for the times in accessor {input}"));
        }
        channels.push(Channel { node, property, interpolation, times, values, width });
    }
    Ok(channels)
}
