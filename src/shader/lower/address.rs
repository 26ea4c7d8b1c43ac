//! Pointers as values: variable pointers, and the physical ones that hold a buffer's device address.
//!
//! Such a value is two words, an offset and the number of a region. The number is looked up at each access and the
//! offset is checked against the region's size, so no value leads to memory that the shader was not given.

use super::Lowering;
use super::access::{Pointer, Target, misused};
use super::buffer::{BufferPlace, Region};
use super::value::{Data, Scalar, data};
use crate::address::AddressTable;
use crate::ir::{Bool, Sharing, U32};
use crate::shader::error::{Result, unsupported};
use crate::shader::math::Signed;
use crate::shader::spirv::{ADDRESS, Form, Id, Instruction, Layout, Matrices, Sequence};
use crate::shader::{Binding, ResourceKind};
use rspirv::spirv::{Op, StorageClass};

/// A variable pointer's number has its resource, counted from one, above this many bits for its element.
const ELEMENT_BITS: u32 = 22;
const LAST_ELEMENT: u32 = (1 << ELEMENT_BITS) - 1;

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn address_of(&self, pointer: &Pointer<'a, 'f>) -> Result<Data<'a, 'f>> {
        let Target::Buffer(BufferPlace { region, offset: Some(offset), .. }) = pointer.target else {
            return Err(misused());
        };
        let address = match region {
            Region::Buffer(Binding { resource, element }) => {
                [offset, element.min(LAST_ELEMENT) | ((resource as u32 + 1) << ELEMENT_BITS)]
            }
            Region::AnyBuffer(number) | Region::Addressed(number) => [offset, number],
            Region::Payload => return Err(misused()),
            // Any number but that of the null pointer.
            Region::Workgroup { start, .. } => [offset + start, self.f.constant(1)],
        };
        Ok(data(&ADDRESS, address.map(U32::word).into()))
    }

    /// The pointer that the value `id` stands for.
    pub fn pointer_from(&self, id: Id, address: &[Scalar<'a, 'f>]) -> Result<Pointer<'a, 'f>> {
        let module = &self.program.module;
        let (class, ty) = module.pointee(module.type_of(id)?)?;
        let [Scalar::Word(offset), Scalar::Word(number)] = *address else { return Err(misused()) };
        if [offset, number].iter().any(|word| word.ty() != ADDRESS.kind.ir()) {
            return Err(misused());
        }
        let [offset, number] = [offset, number].map(|word| word.typed::<u32>());
        let region = match class {
            StorageClass::Workgroup if self.program.stage.has_workgroups() => {
                let place = self.workgroup_place(0, self.program.interface.workgroup_bytes, offset);
                return Ok(Pointer { ty, target: Target::Buffer(place) });
            }
            StorageClass::StorageBuffer => Region::AnyBuffer(number),
            StorageClass::PhysicalStorageBuffer if self.program.uses_addresses() => Region::Addressed(number),
            _ => return Err(misused()),
        };
        let sharing = if self.program.interface.side_effects { Sharing::Shared } else { Sharing::Constant };
        let layout = Layout::Decorated(Matrices::default());
        Ok(Pointer { ty, target: Target::Buffer(BufferPlace { region, sharing, offset: Some(offset), layout }) })
    }

    pub fn address_table(&mut self) -> AddressTable<'f> {
        let mut resources = self.program.interface.resources.iter();
        let resource = resources.position(|resource| resource.kind == ResourceKind::AddressTable);
        let binding =
            Binding { resource: resource.expect("a shader with addresses has the table"), element: self.f.constant(0) };
        let (entries, bytes) = self.environment.buffer(binding, Sharing::Constant);
        AddressTable { entries, bytes }
    }

    /// Each storage buffer that a variable pointer's number may mean, and whether it does.
    pub fn buffers_numbered(&self, number: U32<'f>) -> Vec<(Bool<'f>, Binding<'f>)> {
        let resources = self.program.interface.resources.iter().enumerate();
        let choice = |(resource, _)| {
            ((number >> ELEMENT_BITS).eq(resource as u32 + 1), Binding { resource, element: number & LAST_ELEMENT })
        };
        resources.filter(|(_, resource)| resource.kind == ResourceKind::StorageBuffer).map(choice).collect()
    }

    /// The place of the pointer `id`, and the bytes between the elements of the array that it points into.
    fn in_array(&self, id: Id) -> Result<(Pointer<'a, 'f>, BufferPlace<'f>, u32)> {
        let module = &self.program.module;
        let pointer = self.pointer(id)?;
        let Target::Buffer(place) = pointer.target else { return Err(misused()) };
        let stride = module.decorations(module.definition(id)?.ty).array_stride;
        let stride = place.layout.stride(Sequence::Array { stride }, pointer.ty);
        Ok((pointer, place, stride))
    }

    /// The pointer `id`, moved on by a number of elements.
    pub fn neighbour(&self, id: Id, elements: U32<'f>) -> Result<Pointer<'a, 'f>> {
        let (pointer, mut place, stride) = self.in_array(id)?;
        match place.region {
            // A block has no stride: its neighbours are the other buffers of its array.
            Region::Buffer(binding)
                if stride == 0 && self.program.module.storage_class(id) == Some(StorageClass::StorageBuffer) =>
            {
                place.region = Region::Buffer(Binding { element: binding.element + elements, ..binding });
            }
            _ => place.offset = place.offset.map(|offset| offset + elements * stride),
        }
        Ok(Pointer { target: Target::Buffer(place), ..pointer })
    }

    /// For a pointer whose type has no stride: that of the array in which its access chain ends.
    fn stride_of_parent(&self, id: Id, layout: Layout) -> Result<u32> {
        let module = &self.program.module;
        let chain = module.definition(id)?;
        let (Op::AccessChain | Op::InBoundsAccessChain, [indices @ .., _]) = (chain.op, chain.rest(1)) else {
            return Err(unsupported("the difference of pointers whose type has no stride"));
        };
        let mut parent = &**module.pointee(module.type_of(chain.arg(0)?)?)?.1;
        for &index in indices {
            parent = match &parent.form {
                Form::Sequence { element, .. } => element,
                _ => parent.child(module.number(index)?)?.0,
            };
        }
        let Form::Sequence { sequence, element, .. } = &parent.form else { return Err(misused()) };
        Ok(layout.stride(*sequence, element))
    }

    pub fn pointer_difference(&mut self, instruction: &Instruction) -> Result<()> {
        let stride = match self.in_array(instruction.arg(0)?)? {
            (_, place, 0) => self.stride_of_parent(instruction.arg(0)?, place.layout)?,
            (_, _, stride) => stride,
        };
        let [a, b] = [self.scalar::<i32>(instruction.arg(0)?)?, self.scalar(instruction.arg(1)?)?];
        let kind = self.result_type(instruction)?.kind;
        let elements = Signed::of(((a - b) / stride as i32).word()).resized(kind.bits());
        self.define(instruction, vec![elements.cast::<false>().word()])
    }
}
