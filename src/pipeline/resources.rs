//! What every shader stage gives its shader: buffers, images and samplers, through a flat table of [`Slot`]s.
//!
//! The table has a slot for each element of each resource that the shader uses, in the order of its interface. Push
//! constants are copied into the table itself.

use super::args::read;
use super::texture::{ImageKey, SamplerKey, Samplers};
use crate::ir::{Bool, Builder, I64, Memory, Sharing, U32, Word};
use crate::shader::{Binding, BuiltIn, Environment, ImageAction, ImageOp, Interface, Place, Resource, ResourceKind};
use smallvec::SmallVec;

pub const PUSH_CONSTANT_BYTES: u32 = 256;
const SLOT_BYTES: u32 = size_of::<Slot>() as u32;

#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Slot {
    /// Of a buffer's bytes, or of an image's descriptor.
    pub address: u64,
    /// A buffer's size, the last element of a vertex buffer, or the address of a sampler's descriptor.
    pub extra: u64,
}

/// The formats and modes that a shader is specialised on: one pair for each element of its images and samplers.
pub type Variant = SmallVec<[(ImageKey, Option<SamplerKey>); 4]>;

fn slots_of(resource: &Resource) -> u32 {
    if resource.kind == ResourceKind::PushConstants { PUSH_CONSTANT_BYTES / SLOT_BYTES } else { resource.count }
}

/// Whether a resource's elements have a place in a [`Variant`].
pub fn shapes_code(resource: &Resource) -> bool {
    matches!(resource.kind, ResourceKind::Image | ResourceKind::Sampler | ResourceKind::Combined)
}

/// The address and the low word of the extra of the slot at `index`, counted from the end of the resources' slots.
pub fn trailing_slot<'f>(table: Memory<'f>, interface: &Interface, index: u32) -> (Memory<'f>, U32<'f>) {
    let slot = table.at((interface.resources.iter().map(slots_of).sum::<u32>() + index) * SLOT_BYTES);
    (slot.pointer(0).memory(Sharing::Constant), slot.load(8))
}

/// The part of an [`Environment`] that differs between stages.
pub trait Inputs<'f> {
    fn input(&self, index: usize) -> Word<'f>;
    fn built_in(&self, built_in: BuiltIn, component: u32) -> Word<'f>;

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
    pub interface: &'a Interface,
    pub variant: &'a Variant,
    pub workgroup_memory: Option<Memory<'f>>,
    pub inputs: I,
    samplers: Samplers,
}

impl<'a, 'f, I> Surroundings<'a, 'f, I> {
    pub fn new(
        f: &'f Builder,
        interface: &'a Interface,
        variant: &'a Variant,
        workgroup_memory: Option<Memory<'f>>,
        inputs: I,
    ) -> Self {
        Self { f, interface, variant, workgroup_memory, inputs, samplers: Samplers::default() }
    }

    fn slot(&self, binding: Binding<'f>) -> Memory<'f> {
        let first: u32 = self.interface.resources[..binding.resource].iter().map(slots_of).sum();
        // Loads may be hoisted to where the element is not yet known to be in range.
        let element = binding.element.min(self.interface.resources[binding.resource].count - 1);
        table(self.f).at(first * SLOT_BYTES).at(element * SLOT_BYTES)
    }

    /// Runs `body` on the element's key. Where the elements' keys differ, it branches to code for each.
    fn with_key<K: Copy + PartialEq>(
        &self,
        binding: Binding<'f>,
        key_of: fn(&(ImageKey, Option<SamplerKey>)) -> K,
        body: &dyn Fn(K) -> [U32<'f>; 4],
    ) -> [U32<'f>; 4] {
        let (before, rest) = self.interface.resources.split_at(binding.resource);
        let first: u32 = before.iter().filter(|resource| shapes_code(resource)).map(|resource| resource.count).sum();
        let keys: Vec<K> = self.variant[first as usize..][..rest[0].count as usize].iter().map(key_of).collect();
        if let Some(element) = binding.element.as_constant() {
            return body(keys[(element as usize).min(keys.len() - 1)]);
        }
        let (f, result) = (self.f, self.f.var([self.f.constant(0u32); 4]));
        f.block(|end| {
            for (_, &key) in keys.iter().enumerate().filter(|(at, key)| !keys[..*at].contains(key) && **key != keys[0])
            {
                let elements = (0u32..).zip(&keys).filter(|(_, other)| **other == key);
                let chosen = elements.fold(f.constant(false), |chosen, (at, _)| chosen | binding.element.eq(at));
                f.when(chosen, || {
                    result.set(body(key));
                    f.exit(end);
                });
            }
            result.set(body(keys[0]));
        });
        result.get()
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

    fn helpers(&mut self) -> Bool<'f> {
        self.inputs.helpers(self.f)
    }

    fn workgroup_memory(&mut self) -> Memory<'f> {
        self.workgroup_memory.expect("only compute shaders have workgroup memory")
    }

    fn buffer(&mut self, binding: Binding<'f>, sharing: Sharing) -> (Memory<'f>, U32<'f>) {
        let slot = self.slot(binding);
        match self.interface.resources[binding.resource].kind {
            ResourceKind::PushConstants => (slot, self.f.constant(PUSH_CONSTANT_BYTES)),
            _ => (slot.pointer(0).memory(sharing), slot.load(8)),
        }
    }

    fn image(&mut self, op: &ImageOp<'f>) -> [Word<'f>; 4] {
        let operate = |image, sampler: Option<(SamplerKey, I64<'f>)>| {
            self.samplers.operate(op.ty, &op.action, (image, self.slot(op.image).pointer(0)), sampler).map(Word::typed)
        };
        let with_image = |image| match op.action {
            ImageAction::Sample { lookup, .. } | ImageAction::Gather { lookup, .. } | ImageAction::QueryLod(lookup) => {
                let descriptor = self.slot(lookup.sampler).pointer(8);
                self.with_key(lookup.sampler, |keys| keys.1, &|key: Option<SamplerKey>| {
                    operate(image, key.map(|key| (key, descriptor)))
                })
            }
            _ => operate(image, None),
        };
        self.with_key(op.image, |keys| keys.0, &with_image).map(U32::word)
    }
}
