//! The parts of glTF's JSON that are read. Nothing else is looked at, so nothing else can be a reason to refuse a file.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::scene::mesh::rig::Interpolation;

/// Every field may be missing.
macro_rules! objects {
    ($($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $ty:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$note])* pub $field: $ty),* }
    )*};
}

/// Accessors, by the attribute that each holds.
pub type Attributes = BTreeMap<String, usize>;

objects! {
    Root {
        extensions_used: Vec<String>,
        extensions_required: Vec<String>,
        buffers: Vec<Buffer>,
        buffer_views: Vec<View>,
        accessors: Vec<Accessor>,
        meshes: Vec<Mesh>,
        nodes: Vec<Node>,
        skins: Vec<Skin>,
        animations: Vec<Animation>,
        scene: usize,
        scenes: Vec<Scene>,
        images: Vec<Image>,
        // These three are mostly extensions, and a mistake in them only changes the look.
        materials: Vec<Value>,
        textures: Vec<Value>,
        samplers: Vec<Value>,
    }
    Buffer { uri: Option<String> }
    View {
        buffer: usize,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: Option<usize>,
        extensions: ViewExtensions,
    }
    ViewExtensions {
        #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
        meshopt: Option<Meshopt>,
    }
    Meshopt {
        buffer: usize,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: usize,
        count: usize,
        mode: String,
        filter: String,
    }
    /// The two halves of `sparse` have some of the same fields.
    Accessor {
        buffer_view: Option<usize>,
        byte_offset: usize,
        component_type: u32,
        normalized: bool,
        count: usize,
        r#type: String,
        sparse: Option<Box<Sparse>>,
    }
    Sparse { count: usize, indices: Accessor, values: Accessor }
    Mesh { primitives: Vec<Primitive>, weights: Vec<f64> }
    Primitive {
        attributes: Attributes,
        indices: Option<usize>,
        material: Option<usize>,
        mode: Option<u32>,
        targets: Vec<Attributes>,
        extensions: PrimitiveExtensions,
    }
    PrimitiveExtensions {
        #[serde(rename = "KHR_draco_mesh_compression")]
        draco: Option<Draco>,
    }
    Draco { buffer_view: usize, attributes: BTreeMap<String, u32> }
    Node {
        children: Vec<usize>,
        mesh: Option<usize>,
        skin: Option<usize>,
        matrix: Option<[f64; 16]>,
        translation: [f64; 3],
        rotation: Option<[f64; 4]>,
        scale: Option<[f64; 3]>,
        weights: Option<Vec<f64>>,
        extensions: NodeExtensions,
    }
    NodeExtensions {
        #[serde(rename = "EXT_mesh_gpu_instancing")]
        instancing: Instancing,
        #[serde(rename = "KHR_node_visibility")]
        visibility: Visibility,
    }
    Instancing { attributes: Attributes }
    Visibility { visible: Option<bool> }
    Skin { joints: Vec<usize>, inverse_bind_matrices: Option<usize> }
    Animation { name: String, channels: Vec<Channel>, samplers: Vec<Keyframes> }
    Channel { sampler: usize, target: ChannelTarget }
    ChannelTarget { node: Option<usize>, path: String, extensions: Value }
    Keyframes { input: usize, output: usize, interpolation: Interpolation }
    Scene { nodes: Vec<usize> }
    Image { uri: Option<String>, buffer_view: Option<usize> }
}

/// An element of one of the root's lists.
pub fn get<'a, T>(list: &'a [T], index: usize, kind: &str) -> Result<&'a T, String> {
    list.get(index).ok_or_else(|| format!("there is no {kind} {index}"))
}
