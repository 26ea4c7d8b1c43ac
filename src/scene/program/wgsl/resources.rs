//! Finds what a WGSL entry point binds.

use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, Expression, GlobalVariable, Handle, ImageClass, ImageDimension, ScalarKind, StorageAccess, TypeInner,
};
use wgpu::{StorageTextureAccess as Access, TextureViewDimension as Dimension};

use super::Wgsl;
use crate::glsl::Error;
use crate::limits::BIND_GROUPS;
use crate::scene::program::block::{MAX_BLOCK_BYTES, Number};
use crate::scene::program::link::unbindable;
use crate::scene::program::{Block, Field, Resource, ResourceKind, Storage, StorageKind};

impl Wgsl {
    pub(super) fn resources(&self, entries: &[usize]) -> Result<Vec<Resource>, Error> {
        let infos: Vec<&FunctionInfo> = entries.iter().map(|&entry| self.info.get_entry_point(entry)).collect();
        let mut resources = Vec::new();
        for (handle, variable) in self.module.global_variables.iter() {
            if variable.binding.is_none() && variable.space != AddressSpace::Immediate
                || infos.iter().all(|info| info[handle].is_empty())
            {
                continue;
            }
            let name = variable.name.clone().unwrap_or_default();
            let kind = self.kind(handle, name.clone());
            let (kind, at) = kind.zip(variable.binding).ok_or_else(|| self.error_at(&name, unbindable(&name)))?;
            if at.group >= BIND_GROUPS {
                let cause = format!("`{name}` is in group {}, past the limit of {BIND_GROUPS} groups", at.group);
                return Err(self.error_at(&name, cause));
            }
            resources.push(Resource { group: at.group, binding: at.binding, kind });
        }
        Ok(resources)
    }

    fn kind(&self, handle: Handle<GlobalVariable>, name: String) -> Option<ResourceKind> {
        let variable = &self.module.global_variables[handle];
        let storage = |name, kind, access: StorageAccess| {
            let access = match (access.contains(StorageAccess::LOAD), access.contains(StorageAccess::STORE)) {
                _ if access.contains(StorageAccess::ATOMIC) && matches!(kind, StorageKind::Texture(_)) => {
                    Access::Atomic
                }
                (true, true) => Access::ReadWrite,
                (true, false) => Access::ReadOnly,
                (false, _) => Access::WriteOnly,
            };
            ResourceKind::Storage(Storage { name, aliases: Vec::new(), kind, access })
        };
        Some(match (variable.space, &self.module.types[variable.ty].inner) {
            (AddressSpace::Uniform, inner) if inner.size(self.module.to_ctx()) <= MAX_BLOCK_BYTES => {
                ResourceKind::Block(self.block(handle))
            }
            (AddressSpace::Storage { access }, inner) => storage(name, self.buffer(inner), access),
            (_, TypeInner::Sampler { comparison: false }) => {
                ResourceKind::Sampler(name.strip_suffix("_sampler").map(Into::into))
            }
            (_, &TypeInner::Image { dim, arrayed: false, class }) => match (class, dim) {
                (ImageClass::Storage { format, access }, ImageDimension::D2) => {
                    storage(name, StorageKind::Texture(wgpu_naga_bridge::map_storage_format_from_naga(format)), access)
                }
                (ImageClass::Sampled { kind: ScalarKind::Float, multi: false }, _) => {
                    let dimension = match dim {
                        ImageDimension::D1 => Dimension::D1,
                        ImageDimension::D2 => Dimension::D2,
                        ImageDimension::D3 => Dimension::D3,
                        ImageDimension::Cube => Dimension::Cube,
                    };
                    ResourceKind::Texture { name, dimension }
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn buffer(&self, ty: &TypeInner) -> StorageKind {
        let last = match ty {
            TypeInner::Struct { members, .. } if let Some(last) = members.last() => &self.module.types[last.ty].inner,
            _ => ty,
        };
        let stride = match *last {
            TypeInner::Array { size: naga::ArraySize::Dynamic, stride, .. } => stride,
            _ => 0,
        };
        // The size counts one element of an array that has none.
        StorageKind::Buffer { fixed: (ty.size(self.module.to_ctx()) - stride).into(), stride: stride.into() }
    }

    fn block(&self, handle: Handle<GlobalVariable>) -> Block {
        let variable = &self.module.global_variables[handle];
        let name = variable.name.clone().unwrap_or_default();
        let mut block = Block::default();
        match &self.module.types[variable.ty].inner {
            TypeInner::Struct { members, .. } => {
                for (index, member) in members.iter().enumerate() {
                    let first = block.fields.len();
                    self.flatten(member.name.clone().unwrap_or_default(), member.ty, member.offset, &mut block.fields);
                    let used = self.reads_member(handle, index as u32);
                    block.fields[first..].iter_mut().for_each(|field| field.used = used);
                }
                block.instance = name;
            }
            _ => self.flatten(name, variable.ty, 0, &mut block.fields),
        }
        block.least_size = self.module.types[variable.ty].inner.size(self.module.to_ctx()) as usize;
        block
    }

    fn reads_member(&self, variable: Handle<GlobalVariable>, member: u32) -> bool {
        let functions = self.module.functions.iter().map(|(_, function)| function);
        functions.chain(self.module.entry_points.iter().map(|entry| &entry.function)).any(|function| {
            let is_variable = |pointer| function.expressions[pointer] == Expression::GlobalVariable(variable);
            function.expressions.iter().any(|(_, expression)| match *expression {
                Expression::AccessIndex { base, index } => index == member && is_variable(base),
                Expression::Load { pointer } => is_variable(pointer),
                _ => false,
            })
        })
    }

    fn flatten(&self, name: String, ty: Handle<naga::Type>, offset: u32, fields: &mut Vec<Field>) {
        let (scalar, columns, rows) = match self.module.types[ty].inner {
            TypeInner::Struct { ref members, .. } => {
                for member in members {
                    let name = format!("{name}.{}", member.name.as_deref().unwrap_or_default());
                    self.flatten(name, member.ty, offset + member.offset, fields);
                }
                return;
            }
            TypeInner::Array { base, size: naga::ArraySize::Constant(count), stride } => {
                return (0..count.get())
                    .for_each(|at| self.flatten(format!("{name}[{at}]"), base, offset + at * stride, fields));
            }
            TypeInner::Scalar(scalar) => (scalar, 1, 1),
            TypeInner::Vector { size, scalar } => (scalar, 1, size as usize),
            TypeInner::Matrix { columns, rows, scalar } => (scalar, columns as usize, rows as usize),
            _ => return,
        };
        let number = match scalar {
            naga::Scalar::F16 => Number::F16,
            naga::Scalar::F32 => Number::F32,
            naga::Scalar::I32 => Number::I32,
            naga::Scalar::U32 => Number::U32,
            _ => return,
        };
        let width = usize::from(scalar.width);
        fields.push(Field::new(
            name,
            offset as usize,
            number,
            [columns, rows],
            [rows.next_power_of_two() * width, width],
        ));
    }
}
