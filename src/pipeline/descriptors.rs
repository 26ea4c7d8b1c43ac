//! Generates the code that finds a shader's buffers, images and samplers in its table.

use super::resources::{Keys, NO_KEYS, SLOT_BYTES, Slot, Variant, is_indexed, shapes_code, slots_of};
use super::texture::Samplers;
use crate::ir::{Bool, I64, Memory, Sharing, U32, Word};
use crate::limits;
use crate::shader::{Binding, ImageAction, ImageOp, Interface, ResourceKind};

type Channels<'f> = [U32<'f>; 4];

/// An element's keys, with the addresses of its image's descriptor and its sampler's.
#[derive(Clone, Copy)]
struct Element<'f> {
    keys: Keys,
    image: I64<'f>,
    sampler: I64<'f>,
}

pub struct Descriptors<'a> {
    interface: &'a Interface,
    /// For each resource, the keys of its elements or, if it is indexed, the distinct ones among them.
    keys: Vec<&'a [Keys]>,
    samplers: Samplers,
}

impl<'a> Descriptors<'a> {
    pub fn new(interface: &'a Interface, variant: &'a Variant) -> Self {
        let mut rest = &variant[..];
        let keys = interface.resources.iter().map(|resource| {
            let (count, gap) = match (shapes_code(resource), is_indexed(resource)) {
                (false, _) => (0, 0),
                (true, false) => (resource.count as usize, 0),
                (true, true) => (rest.iter().take_while(|keys| **keys != NO_KEYS).count(), 1),
            };
            let keys = &rest[..count];
            rest = &rest[count + gap..];
            keys
        });
        Self { interface, keys: keys.collect(), samplers: Samplers::default() }
    }

    pub fn any_uses_levels_of_detail(&self) -> bool {
        let mut keys = self.keys.iter().copied().flatten();
        keys.any(|(image, sampler)| image.mipmapped || sampler.is_some_and(|sampler| sampler.varies_within_level()))
    }

    pub fn buffer<'f>(&self, table: Memory<'f>, binding: Binding<'f>, sharing: Sharing) -> (Memory<'f>, U32<'f>) {
        let resource = &self.interface.resources[binding.resource];
        if resource.kind == ResourceKind::PushConstants {
            return (self.first_slot(table, binding), table.builder().constant(limits::PUSH_CONSTANT_BYTES));
        }
        if !is_indexed(resource) {
            let slot = self.copied_slot(table, binding);
            return (slot.pointer(0).memory(sharing), slot.load(8));
        }
        let [address, extra] = self.indexed_slot(table, binding, Sharing::Constant);
        let is_buffer = extra.gt(0) & extra.le(i64::from(limits::BUFFER_BINDING_BYTES));
        // A load that is out of its limit still reads from the address.
        (is_buffer.select(address, table.address()).memory(sharing), is_buffer.select(extra.narrow().unsigned(), 0))
    }

    pub fn image<'f>(&self, table: Memory<'f>, op: &ImageOp<'f>) -> [Word<'f>; 4] {
        let operate = |Element { keys: (key, _), image, .. }, sampler: Option<Element<'f>>| {
            let sampler = sampler.and_then(|element| Some((element.keys.1?, element.sampler)));
            self.samplers.operate(op.ty, &op.action, (key, image), sampler).map(Word::typed)
        };
        let with_image = |image| match op.action {
            ImageAction::Sample { lookup, .. } | ImageAction::Gather { lookup, .. } | ImageAction::QueryLod(lookup) => {
                if lookup.sampler.resource == op.image.resource {
                    operate(image, Some(image))
                } else {
                    self.with_element(table, lookup.sampler, &|sampler| operate(image, Some(sampler)))
                }
            }
            _ => operate(image, None),
        };
        self.with_element(table, op.image, &with_image).map(U32::word)
    }

    fn first_slot<'f>(&self, table: Memory<'f>, binding: Binding<'f>) -> Memory<'f> {
        table.at(self.interface.resources[..binding.resource].iter().map(slots_of).sum::<u32>() * SLOT_BYTES)
    }

    fn copied_slot<'f>(&self, table: Memory<'f>, binding: Binding<'f>) -> Memory<'f> {
        // Loads may be hoisted to where the element is not yet known to be in range.
        let element = binding.element.min(self.interface.resources[binding.resource].count - 1);
        self.first_slot(table, binding).at(element * SLOT_BYTES)
    }

    /// The two words of an element's slot, which are zero past the end of the array.
    fn indexed_slot<'f>(&self, table: Memory<'f>, binding: Binding<'f>, sharing: Sharing) -> [I64<'f>; 2] {
        let head = self.first_slot(table, binding);
        let array = head.pointer(0);
        let slots = array.eq(0).select(head.at(SLOT_BYTES).address(), array).memory(sharing);
        let slots = slots.limited(head.load::<u32>(8));
        let offset = binding.element.min(limits::DESCRIPTORS_PER_SET) * SLOT_BYTES;
        [slots.load(offset), slots.load(offset + 8)]
    }

    /// Runs `body` on an element. Where the elements' keys differ, it branches to code for each.
    fn with_element<'f>(
        &self,
        table: Memory<'f>,
        binding: Binding<'f>,
        body: &dyn Fn(Element<'f>) -> Channels<'f>,
    ) -> Channels<'f> {
        let f = table.builder();
        let all = self.keys[binding.resource];
        if is_indexed(&self.interface.resources[binding.resource]) {
            // Not constant, so that no load through a descriptor is hoisted above the test of its tag.
            let [(image, tag), (sampler, twin)] = self.indexed_slot(table, binding, Sharing::Shared).map(Slot::untag);
            let tag = tag.eq(twin).select(tag, 0);
            let cases = (1..).zip(all).map(|(at, &keys)| (tag.eq(at), Element { keys, image, sampler }));
            return switch(table, cases, body);
        }
        let slot = self.copied_slot(table, binding);
        let element = |keys| Element { keys, image: slot.pointer(0), sampler: slot.pointer(8) };
        if let Some(at) = binding.element.as_constant() {
            return body(element(all[(at as usize).min(all.len() - 1)]));
        }
        let distinct = all.iter().enumerate().filter(|(at, keys)| !all[..*at].contains(keys));
        let cases = distinct.map(|(_, &keys)| {
            let alike = (0u32..).zip(all).filter(|(_, other)| **other == keys);
            (alike.fold(f.constant(false), |chosen, (at, _)| chosen | binding.element.eq(at)), element(keys))
        });
        switch(table, cases, body)
    }
}

/// Runs `body` on the first case that holds. Without one, it gives zeros.
fn switch<'f>(
    table: Memory<'f>,
    cases: impl Iterator<Item = (Bool<'f>, Element<'f>)>,
    body: &dyn Fn(Element<'f>) -> Channels<'f>,
) -> Channels<'f> {
    let f = table.builder();
    let result = f.var([f.constant(0u32); 4]);
    f.block(|end| {
        for (holds, element) in cases {
            f.when(holds, || {
                result.set(body(element));
                f.exit(end);
            });
        }
    });
    result.get()
}
