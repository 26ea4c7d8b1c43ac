//! What every shader stage gives its shader: buffers, images and samplers, through a flat table of [`Slot`]s.
//!
//! The table has the resources that the shader uses, in the order of its interface:
//!
//! | resource | in the table | in the [`Variant`] |
//! |---|---|---|
//! | push constants | their bytes | |
//! | one descriptor, or a short array | a slot for each element | each element's keys |
//! | a long or unsized array | a slot for the array of slots, and a spare one | its distinct keys, then [`NO_KEYS`] |

use super::args::read;
use super::descriptors::Descriptors;
use super::texture::{ImageKey, SamplerKey};
use crate::ir::{Bool, Builder, I64, Memory, Sharing, U32, Word};
use crate::limits;
use crate::shader::{
    Binding, BuiltIn, Environment, ImageOp, Interface, Place, PrimitiveEnvironment, Resource, ResourceKind,
};
use smallvec::SmallVec;

pub(super) const SLOT_BYTES: u32 = size_of::<Slot>() as u32;
/// The longest array whose elements are copied for each draw, which lets code be specialised on each.
const MOST_COPIED: u32 = 16;

#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Slot {
    /// Of a buffer's bytes, of an image's descriptor, or of an array of slots.
    pub address: u64,
    /// The size of a buffer or an array in bytes, or the address of a sampler's descriptor.
    pub extra: u64,
}

impl Slot {
    /// Stands for an array whose only element is in the spare slot.
    pub const ONE_FOLLOWS: Self = Self { address: 0, extra: SLOT_BYTES as u64 };
    /// No address reaches this bit.
    const TAG_SHIFT: u32 = 48;

    /// The slot of an image or sampler in an array. Above each address it has the place of its keys in the array's list,
    /// counted from 1, so that code never pairs an address with the keys of another.
    pub fn tagged(self, position: usize) -> Self {
        let Ok(tag) = u16::try_from(position + 1) else { return Self::default() };
        let tag = u64::from(tag) << Self::TAG_SHIFT;
        Self { address: self.address | tag, extra: self.extra | tag }
    }

    /// The address and the tag in one word of a tagged slot.
    pub(super) fn untag(word: I64) -> (I64, U32) {
        let tag = (word >> i64::from(Self::TAG_SHIFT)).narrow().unsigned() & 0xffff;
        (word & ((1i64 << Self::TAG_SHIFT) - 1), tag)
    }
}

/// The format and modes of an image and its sampler.
pub type Keys = (ImageKey, Option<SamplerKey>);
pub const NO_KEYS: Keys = (ImageKey::NULL, None);

/// All that a shader's code is specialised on, of what is bound.
pub type Variant = SmallVec<[Keys; 4]>;

/// Whether a shader reads the resource's descriptors where they are, rather than from copies in its table.
pub fn is_indexed(resource: &Resource) -> bool {
    resource.count > MOST_COPIED
}

pub(super) fn slots_of(resource: &Resource) -> u32 {
    match resource.kind {
        ResourceKind::PushConstants => limits::PUSH_CONSTANT_BYTES / SLOT_BYTES,
        _ if is_indexed(resource) => 2,
        _ => resource.count,
    }
}

/// Whether a resource's elements have a place in a [`Variant`].
pub fn shapes_code(resource: &Resource) -> bool {
    matches!(resource.kind, ResourceKind::Image | ResourceKind::Sampler | ResourceKind::Combined)
}

/// The part of an [`Environment`] that differs between stages.
pub trait Inputs<'f> {
    fn built_in(&self, built_in: BuiltIn, component: u32) -> Word<'f>;

    fn input(&self, _index: usize) -> Word<'f> {
        unreachable!("only vertex and fragment shaders have inputs of their own")
    }

    fn primitive(&self) -> &dyn PrimitiveEnvironment<'f> {
        unreachable!("a vertex, fragment or compute shader has no primitives")
    }

    fn input_at(&self, index: usize, _place: Place<'f>) -> Word<'f> {
        self.input(index)
    }

    fn helpers(&self, f: &'f Builder) -> Bool<'f> {
        f.constant(false)
    }
}

/// Every shader stage's arguments start with this.
#[repr(C)]
struct ShaderArgs {
    table: *const Slot,
}

pub fn table(f: &Builder) -> Memory<'_> {
    read!(f.args(), ShaderArgs.table)
}

pub struct Surroundings<'a, 'f, I> {
    pub f: &'f Builder,
    pub workgroup_memory: Option<Memory<'f>>,
    pub inputs: I,
    descriptors: Descriptors<'a>,
}

impl<'a, 'f, I> Surroundings<'a, 'f, I> {
    pub fn new(
        f: &'f Builder,
        interface: &'a Interface,
        variant: &'a Variant,
        workgroup_memory: Option<Memory<'f>>,
        inputs: I,
    ) -> Self {
        Self { f, workgroup_memory, inputs, descriptors: Descriptors::new(interface, variant) }
    }
}

impl<'f, I: Inputs<'f>> Environment<'f> for Surroundings<'_, 'f, I> {
    fn input(&mut self, index: usize) -> Word<'f> {
        self.inputs.input(index)
    }

    fn input_at(&mut self, index: usize, place: Place<'f>) -> Word<'f> {
        self.inputs.input_at(index, place)
    }

    fn built_in(&mut self, built_in: BuiltIn, component: u32) -> Word<'f> {
        self.inputs.built_in(built_in, component)
    }

    fn primitive(&self) -> &dyn PrimitiveEnvironment<'f> {
        self.inputs.primitive()
    }

    fn helpers(&mut self) -> Bool<'f> {
        self.inputs.helpers(self.f)
    }

    fn workgroup_memory(&mut self) -> Memory<'f> {
        self.workgroup_memory.expect("only workgroups have workgroup memory")
    }

    fn buffer(&mut self, binding: Binding<'f>, sharing: Sharing) -> (Memory<'f>, U32<'f>) {
        self.descriptors.buffer(table(self.f), binding, sharing)
    }

    fn uses_levels_of_detail(&self) -> bool {
        self.descriptors.any_uses_levels_of_detail()
    }

    fn image(&mut self, op: &ImageOp<'f>) -> [Word<'f>; 4] {
        self.descriptors.image(table(self.f), op)
    }
}
