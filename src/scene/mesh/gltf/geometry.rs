//! Reads a glTF primitive, which Draco may have compressed, into its fixed attributes and the shape that a rig moves.

use bytemuck::Pod;
use wgpu::PrimitiveTopology::{LineList, PointList, TriangleList};

use super::Asset;
use super::schema::{self, Attributes, get};
use crate::scene::mesh::Primitive;
use crate::scene::mesh::primitive::strip;
use crate::scene::mesh::rig::Shape;

/// `uv_sets` are the two sets of texture coordinates that its material reads.
pub fn read(asset: &Asset, given: &schema::Primitive, uv_sets: [u32; 2]) -> Result<(Primitive, Shape), String> {
    let draco = given.extensions.draco.as_ref().map(|packed| unpack(asset, packed)).transpose()?;
    let count = match &draco {
        Some(mesh) => mesh.num_points(),
        None => get(&asset.root.accessors, given.attributes["POSITION"], "accessor")?.count,
    };
    let order = match (&draco, given.indices) {
        (Some(mesh), _) if mesh.num_faces() > 0 => mesh.faces().iter().flatten().map(|point| point.0).collect(),
        (None, Some(indices)) => asset.numbers(indices, 1, |index| index as i64 as u32)?,
        _ => Vec::from_iter(0..count as u32),
    };
    if let Some(index) = order.iter().find(|&&index| index as usize >= count) {
        return Err(format!("a face uses vertex {index}, and there are only {count}"));
    }
    let (topology, mut indices) = match given.mode.unwrap_or(4) {
        0 => (PointList, order),
        1 => (LineList, order.as_chunks::<2>().0.concat()),
        2 => (LineList, (0..order.len()).flat_map(|at| [order[at], order[(at + 1) % order.len()]]).collect()),
        3 => (LineList, order.windows(2).flatten().copied().collect()),
        4 => (TriangleList, order.as_chunks::<3>().0.concat()),
        5 => (TriangleList, strip(&order).flatten().collect()),
        6 => (TriangleList, (2..order.len()).flat_map(|at| [order[0], order[at - 1], order[at]]).collect()),
        mode => return Err(format!("there is no mode {mode}")),
    };

    // Without normals the faces are flat, so no two can share a vertex.
    let is_faceted = topology == TriangleList && !given.attributes.contains_key("NORMAL");
    let corners = is_faceted.then(|| std::mem::take(&mut indices));
    indices.extend(0..corners.as_ref().map_or(0, Vec::len) as u32);
    let packed = draco.as_ref().zip(given.extensions.draco.as_ref());
    let own = Reader { asset, attributes: &given.attributes, packed, count, corners: corners.as_deref() };

    let mut shape =
        Shape { positions: own.read("POSITION")?, normals: own.read("NORMAL")?, is_faceted, ..Shape::default() };
    for set in (0..).take_while(|set| given.attributes.contains_key(&format!("WEIGHTS_{set}"))) {
        let joints =
            own.read::<[f32; 4]>(&format!("JOINTS_{set}"))?.into_iter().map(|joints| joints.map(|joint| joint as u32));
        let influences = Vec::from_iter(joints.zip(own.read(&format!("WEIGHTS_{set}"))?));
        shape.influences.extend((!influences.is_empty()).then_some(influences));
    }
    for attributes in &given.targets {
        let target = Reader { attributes, packed: None, ..own };
        shape.targets.push([target.read("POSITION")?, target.read("NORMAL")?]);
    }
    let has_alpha = given
        .attributes
        .get("COLOR_0")
        .and_then(|&at| asset.root.accessors.get(at))
        .is_some_and(|colors| colors.width() == 4);
    let opaque = || Ok(own.read("COLOR_0")?.into_iter().map(|[r, g, b]: [f32; 3]| [r, g, b, 1.0]).collect());
    let primitive = Primitive {
        positions: shape.positions.clone(),
        normals: Vec::new(),
        uvs: own.read(&format!("TEXCOORD_{}", uv_sets[0]))?,
        second_uvs: own.read(&format!("TEXCOORD_{}", uv_sets[1]))?,
        colors: if has_alpha { own.read("COLOR_0") } else { opaque() }?,
        indices,
        topology,
        material: given.material,
    };
    Ok((primitive, shape))
}

fn unpack(asset: &Asset, packed: &schema::Draco) -> Result<draco_core::Mesh, String> {
    let mut bytes = draco_core::DecoderBuffer::new(get(&asset.views, packed.buffer_view, "buffer view")?);
    let mut mesh = draco_core::Mesh::new();
    draco_core::MeshDecoder::new().decode(&mut bytes, &mut mesh).map_err(|cause| format!("Draco: {cause}"))?;
    Ok(mesh)
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    asset: &'a Asset<'a>,
    attributes: &'a Attributes,
    packed: Option<(&'a draco_core::Mesh, &'a schema::Draco)>,
    /// Of vertices.
    count: usize,
    /// The vertex of each corner, if each is to have its own.
    corners: Option<&'a [u32]>,
}

impl Reader<'_> {
    /// An attribute as vectors of floats, or nothing if it is not there.
    fn read<T: Pod>(&self, name: &str) -> Result<Vec<T>, String> {
        let Some(&index) = self.attributes.get(name) else { return Ok(Vec::new()) };
        let accessor = get(&self.asset.root.accessors, index, "accessor")?;
        let width = size_of::<T>() / size_of::<f32>();
        let floats =
            match self.packed.and_then(|(mesh, packed)| mesh.attribute_by_unique_id(*packed.attributes.get(name)?)) {
                Some(stored) => stored
                    .read_f32s(self.count, width)
                    .into_iter()
                    .map(|number| accessor.value(number.into()) as f32)
                    .collect(),
                None => self.asset.floats(index, width)?,
            };
        let values: &[T] = bytemuck::cast_slice(&floats);
        let values =
            values.get(..self.count).ok_or_else(|| format!("accessor {index} has too few values for {name}"))?;
        Ok(self
            .corners
            .map_or_else(|| values.to_vec(), |corners| corners.iter().map(|&at| values[at as usize]).collect()))
    }
}
