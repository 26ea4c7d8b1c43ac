//! Finds the names, sizes and formats of storage buffers and images.

use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Dim, ImageFormat, Op, StorageClass, Word};
use wgpu::{StorageTextureAccess as Access, TextureFormat};

use super::index::{Index, literal_at, storage_class};
use crate::scene::program::{Storage, StorageKind};

#[rustfmt::skip]
const FORMATS: &[(ImageFormat, TextureFormat)] = {
    use {ImageFormat as I, TextureFormat as T};
    &[
        (I::Rgba32f, T::Rgba32Float), (I::Rg32f, T::Rg32Float), (I::R32f, T::R32Float),
        (I::Rgba16f, T::Rgba16Float), (I::Rg16f, T::Rg16Float), (I::R16f, T::R16Float),
        (I::Rgba16, T::Rgba16Unorm), (I::Rg16, T::Rg16Unorm), (I::R16, T::R16Unorm),
        (I::Rgba8, T::Rgba8Unorm), (I::Rg8, T::Rg8Unorm), (I::R8, T::R8Unorm), (I::Rgba8Snorm, T::Rgba8Snorm),
        (I::R11fG11fB10f, T::Rg11b10Ufloat), (I::Rgb10A2, T::Rgb10a2Unorm),
        (I::Rgba32ui, T::Rgba32Uint), (I::Rg32ui, T::Rg32Uint), (I::R32ui, T::R32Uint),
        (I::Rgba32i, T::Rgba32Sint), (I::Rg32i, T::Rg32Sint), (I::R32i, T::R32Sint),
        (I::Rgba16ui, T::Rgba16Uint), (I::Rgba8ui, T::Rgba8Uint), (I::R16ui, T::R16Uint), (I::R8ui, T::R8Uint),
        (I::Rgba16i, T::Rgba16Sint), (I::Rgba8i, T::Rgba8Sint), (I::R16i, T::R16Sint), (I::R8i, T::R8Sint),
    ]
};

/// `None` if the variable is no storage buffer.
pub fn buffer(index: &Index, variable: Word) -> Option<Storage> {
    let ty = index.pointee(variable);
    let has_class = storage_class(index.definition(variable)?) == Some(StorageClass::StorageBuffer);
    if index.op(ty) != Op::TypeStruct || !has_class && index.decoration(ty, None, Decoration::BufferBlock).is_none() {
        return None;
    }
    let members = 0..index.definition(ty)?.operands.len() as u32;
    let last = index.part(ty, members.clone().next_back()? as usize);
    let stride =
        index.decoration(last, None, Decoration::ArrayStride).filter(|_| index.op(last) == Op::TypeRuntimeArray);
    let is_read_only = |member| index.decoration(ty, Some(member), Decoration::NonWritable).is_some();

    // The members of a block without an instance name are the variables that the shader sees.
    let mut names = vec![index.name(ty), index.name(variable)];
    if names[1].is_empty() {
        names.extend(members.clone().map(|member| index.member_name(ty, member)));
    }
    if names[0].is_empty() {
        names[0] = index.resource_name(variable);
    }
    names.retain(|name| !name.is_empty());
    Some(Storage {
        name: names.remove(0),
        aliases: names,
        kind: StorageKind::Buffer { fixed: index.size(ty), stride: stride.unwrap_or(0).into() },
        access: if members.into_iter().all(is_read_only) { Access::ReadOnly } else { Access::ReadWrite },
    })
}

pub fn is_image(index: &Index, ty: Word) -> bool {
    index.op(ty) == Op::TypeImage && index.definition(ty).and_then(|image| literal_at(image, 5)) == Some(2)
}

/// `None` unless the variable is a flat storage image of a known format.
pub fn image(index: &Index, variable: Word) -> Option<Storage> {
    let ty = index.pointee(variable);
    let image = index.definition(ty).filter(|_| is_image(index, ty))?;
    let is_flat =
        image.operands[1] == Operand::Dim(Dim::Dim2D) && [3, 4].map(|at| literal_at(image, at)) == [Some(0); 2];
    let texel = index.definition(index.part(ty, 0)).filter(|_| is_flat)?;
    let format = match (image.operands.get(6)?, texel.class.opcode, literal_at(texel, 1)) {
        (Operand::ImageFormat(ImageFormat::Unknown), Op::TypeFloat, _) => TextureFormat::Rgba32Float,
        (Operand::ImageFormat(ImageFormat::Unknown), _, Some(0)) => TextureFormat::Rgba32Uint,
        (Operand::ImageFormat(ImageFormat::Unknown), ..) => TextureFormat::Rgba32Sint,
        (given, ..) => FORMATS.iter().find(|(format, _)| *given == Operand::ImageFormat(*format))?.1,
    };
    let has = |kind| index.decoration(variable, None, kind).is_some();
    let access = match (has(Decoration::NonWritable), has(Decoration::NonReadable)) {
        (true, _) => Access::ReadOnly,
        (_, true) => Access::WriteOnly,
        _ => Access::ReadWrite,
    };
    Some(Storage {
        name: index.resource_name(variable),
        aliases: Vec::new(),
        kind: StorageKind::Texture(format),
        access,
    })
}
