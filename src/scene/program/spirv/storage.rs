//! Finds the names, sizes and formats of storage buffers and images.

use rspirv::spirv::{ImageFormat, StorageClass, Word};
use wgpu::{StorageTextureAccess as Access, TextureFormat};

use super::index::Index;
use crate::scene::program::{Storage, StorageKind};
use crate::shader::Dimension;
use crate::shader::spirv::{Form, Kind, Layout, Sequence, Type};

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
    let id = index.held_by(variable);
    let ty = index.ty(id).ok()?;
    let Form::Struct { members, buffer_block } = &ty.form else { return None };
    if !buffer_block && index.storage_class(variable) != Some(StorageClass::StorageBuffer) {
        return None;
    }
    let stride = match members.last()?.ty.form {
        Form::Sequence { sequence: Sequence::Array { stride }, count: u32::MAX, .. } => stride,
        _ => 0,
    };
    let is_read_only = members.iter().all(|member| member.decorations.non_writable);

    // The members of a block without an instance name are the variables that the shader sees.
    let mut names = vec![index.name(id), index.name(variable)];
    if names[1].is_empty() {
        names.extend((0..members.len() as u32).map(|member| index.member_name(id, member)));
    }
    if names[0].is_empty() {
        names[0] = index.resource_name(variable);
    }
    names.retain(|name| !name.is_empty());
    Some(Storage {
        name: names.remove(0),
        aliases: names,
        kind: StorageKind::Buffer {
            fixed: fixed_bytes(ty, Layout::Decorated(Default::default())),
            stride: stride.into(),
        },
        access: if is_read_only { Access::ReadOnly } else { Access::ReadWrite },
    })
}

/// The bytes that a type takes in a buffer, with its last element's padding, and without any array that has no size.
fn fixed_bytes(ty: &Type, layout: Layout) -> u64 {
    match &ty.form {
        Form::Sequence { count: u32::MAX, .. } => 0,
        Form::Sequence { sequence, element, count } => {
            let padded = u64::from(layout.stride(*sequence, element)) * u64::from(*count);
            if *sequence == Sequence::Matrix { padded.max(layout.extent(ty).into()) } else { padded }
        }
        Form::Struct { members, .. } => {
            members.iter().max_by_key(|member| member.decorations.offset).map_or(0, |last| {
                let (offset, layout) = layout.member(last);
                fixed_bytes(&last.ty, layout).saturating_add(offset.into())
            })
        }
        _ => layout.extent(ty).into(),
    }
}

/// `None` unless the variable is a flat storage image of a known format.
pub fn image(index: &Index, variable: Word) -> Option<Storage> {
    let id = index.held_by(variable);
    let ty = index.image(id)?.ty;
    if !ty.storage || ty.dimension != Dimension::D2 || ty.arrayed || ty.multisampled {
        return None;
    }
    let format = match (ImageFormat::from_u32(index.part(id, 6))?, index.ty(index.part(id, 0)).ok()?.kind) {
        (ImageFormat::Unknown, Kind::Float) => TextureFormat::Rgba32Float,
        (ImageFormat::Unknown, Kind::Unsigned) => TextureFormat::Rgba32Uint,
        (ImageFormat::Unknown, Kind::Signed) => TextureFormat::Rgba32Sint,
        (given, _) => FORMATS.iter().find(|(format, _)| given == *format)?.1,
    };
    let decorations = index.decorations(variable);
    let access = match (decorations.non_writable, decorations.non_readable) {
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
