//! Reads a glTF primitive and moves it to world space.

use glam::{Mat3, Mat4, Vec2, Vec3};
use gltf::accessor::{DataType, Dimensions};
use gltf::mesh::Mode;
use gltf::{Accessor, Semantic};
use wgpu::PrimitiveTopology::{LineList, PointList, TriangleList};

use super::{Asset, Placed, materials};
use crate::scene::mesh::{MAX_ELEMENTS, Primitive};

impl Asset<'_> {
    fn buffer(&self, buffer: gltf::Buffer) -> Option<&[u8]> {
        self.buffers.get(buffer.index()).map(Vec::as_slice)
    }

    /// The library's readers take an accessor's type and extent on trust.
    fn check(&self, accessor: &Accessor, shapes: &[Dimensions], types: &[DataType]) -> Result<(), String> {
        let fits = |view: gltf::buffer::View, offset: usize, count: usize, size: usize| {
            let stride = view.stride().unwrap_or(size);
            let end = count.checked_sub(1)?.checked_mul(stride)?.checked_add(offset)?.checked_add(size)?;
            let available = self.buffer(view.buffer())?.len();
            (stride >= size && end <= view.length() && view.offset().checked_add(view.length())? <= available)
                .then_some(())
        };
        let dense =
            accessor.view().map_or(Some(()), |view| fits(view, accessor.offset(), accessor.count(), accessor.size()));
        let sparse = accessor.sparse().map_or(Some(()), |sparse| {
            fits(
                sparse.indices().view(),
                sparse.indices().offset(),
                sparse.count(),
                sparse.indices().index_type().size(),
            )?;
            fits(sparse.values().view(), sparse.values().offset(), sparse.count(), accessor.size())
        });
        if !shapes.contains(&accessor.dimensions()) || !types.contains(&accessor.data_type()) {
            Err(format!("accessor {} has the wrong type", accessor.index()))
        } else if dense.and(sparse).is_none() || accessor.count() > MAX_ELEMENTS {
            Err(format!("accessor {} reaches outside its buffer", accessor.index()))
        } else {
            Ok(())
        }
    }
}

pub fn joint_matrices(asset: &Asset, skin: &gltf::Skin, placed: &Placed) -> Result<Vec<Mat4>, String> {
    skin.inverse_bind_matrices()
        .iter()
        .try_for_each(|accessor| asset.check(accessor, &[Dimensions::Mat4], &[DataType::F32]))?;
    let mut inverses = skin.reader(|buffer| asset.buffer(buffer)).read_inverse_bind_matrices().into_iter().flatten();
    let matrix = |joint: gltf::Node| {
        let world = placed[joint.index()].as_ref().map_or(Mat4::IDENTITY, |(_, world)| *world);
        world * inverses.next().map_or(Mat4::IDENTITY, |inverse| Mat4::from_cols_array_2d(&inverse))
    };
    Ok(skin.joints().map(matrix).collect())
}

pub fn primitive(
    asset: &Asset,
    given: &gltf::Primitive,
    world: Mat4,
    joints: Option<&[Mat4]>,
) -> Result<Primitive, String> {
    use DataType::{F32, U8, U16, U32};
    use Dimensions::{Scalar, Vec2 as Two, Vec3 as Three, Vec4 as Four};
    let (uv_set, uv_transform) = materials::uv_mapping(asset, &given.material());
    let read: [(Option<Accessor>, &[Dimensions], &[DataType]); 7] = [
        (given.indices(), &[Scalar], &[U8, U16, U32]),
        (given.get(&Semantic::Positions), &[Three], &[F32]),
        (given.get(&Semantic::Normals), &[Three], &[F32]),
        (given.get(&Semantic::TexCoords(uv_set)), &[Two], &[U8, U16, F32]),
        (given.get(&Semantic::Colors(0)), &[Three, Four], &[U8, U16, F32]),
        (given.get(&Semantic::Joints(0)), &[Four], &[U8, U16]),
        (given.get(&Semantic::Weights(0)), &[Four], &[U8, U16, F32]),
    ];
    for (accessor, shapes, types) in read {
        accessor.iter().try_for_each(|accessor| asset.check(accessor, shapes, types))?;
    }

    let reader = given.reader(|buffer| asset.buffer(buffer));
    let mut primitive = Primitive {
        positions: reader.read_positions().into_iter().flatten().map(Vec3::from).collect(),
        normals: reader.read_normals().into_iter().flatten().map(Vec3::from).collect(),
        colors: reader.read_colors(0).map_or_else(Vec::new, |colors| colors.into_rgba_f32().collect()),
        material: given.material().index(),
        ..Primitive::default()
    };
    let uvs = reader.read_tex_coords(uv_set).into_iter().flat_map(|uvs| uvs.into_f32());
    primitive.uvs = uvs.map(|uv| uv_transform.transform_point2(Vec2::from(uv))).collect();

    let skinning = joints.zip(reader.read_joints(0).zip(reader.read_weights(0)));
    let mut skinning = skinning.into_iter().flat_map(|(joints, (bones, weights))| {
        let share =
            |(&bone, weight): (&u16, f32)| joints.get(usize::from(bone)).map_or(Mat4::ZERO, |joint| *joint * weight);
        bones
            .into_u16()
            .zip(weights.into_f32())
            .map(move |(bones, weights)| bones.iter().zip(weights).map(share).sum::<Mat4>())
    });
    let for_normals = |matrix: Mat4| {
        let Mat3 { x_axis: x, y_axis: y, z_axis: z } = Mat3::from_mat4(matrix);
        Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * x.dot(y.cross(z)).signum()
    };
    let rigid = (world, for_normals(world));
    for (at, position) in primitive.positions.iter_mut().enumerate() {
        let (matrix, turn) = skinning.next().map_or(rigid, |matrix| (matrix, for_normals(matrix)));
        *position = (matrix * position.extend(1.0)).truncate();
        primitive.normals.get_mut(at).into_iter().for_each(|normal| *normal = (turn * *normal).normalize_or_zero());
    }

    let all = || (0..primitive.positions.len() as u32).collect();
    let order: Vec<u32> = reader.read_indices().map_or_else(all, |indices| indices.into_u32().collect());
    let triangles = 2..order.len();
    (primitive.topology, primitive.indices) = match given.mode() {
        Mode::Points => (PointList, order),
        Mode::Lines => (LineList, order.as_chunks::<2>().0.concat()),
        Mode::LineStrip => (LineList, order.windows(2).flatten().copied().collect()),
        Mode::LineLoop => {
            (LineList, (0..order.len()).flat_map(|at| [order[at], order[(at + 1) % order.len()]]).collect())
        }
        Mode::Triangles => (TriangleList, order.as_chunks::<3>().0.concat()),
        Mode::TriangleFan => (TriangleList, triangles.flat_map(|at| [0, at - 1, at]).map(|at| order[at]).collect()),
        Mode::TriangleStrip => (
            TriangleList,
            triangles.flat_map(|at| [at - 2, at - 1 + at % 2, at - at % 2]).map(|at| order[at]).collect(),
        ),
    };
    // A mirror turns faces inside out.
    if primitive.topology == TriangleList && joints.is_none() && world.determinant() < 0.0 {
        primitive.indices.chunks_mut(3).for_each(<[u32]>::reverse);
    }
    Ok(primitive)
}
