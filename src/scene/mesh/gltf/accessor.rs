//! Reads numbers out of glTF's buffers: strided, sparse, quantized, or compressed with meshopt.

use std::borrow::Cow;

use meshopt::ffi;

use super::Asset;
use super::schema::{Accessor, Meshopt, View, get};
use crate::scene::files::MAX_DATA_BYTES;
use crate::scene::mesh::MAX_ELEMENTS;

struct Component {
    code: u32,
    size: usize,
    /// What stands for 1 in a normalised accessor.
    full: f64,
    read: fn(&[u8]) -> f64,
}

const COMPONENTS: [Component; 6] = [
    Component { code: 5120, size: 1, full: 127.0, read: |bytes| bytes[0].cast_signed().into() },
    Component { code: 5121, size: 1, full: 255.0, read: |bytes| bytes[0].into() },
    Component { code: 5122, size: 2, full: 32767.0, read: |bytes| i16::from_le_bytes(bytes.as_chunks().0[0]).into() },
    Component { code: 5123, size: 2, full: 65535.0, read: |bytes| u16::from_le_bytes(bytes.as_chunks().0[0]).into() },
    Component { code: 5125, size: 4, full: 1.0, read: |bytes| u32::from_le_bytes(bytes.as_chunks().0[0]).into() },
    Component { code: 5126, size: 4, full: 1.0, read: |bytes| f32::from_le_bytes(bytes.as_chunks().0[0]).into() },
];

impl Accessor {
    fn component(&self) -> Option<&'static Component> {
        COMPONENTS.iter().find(|component| component.code == self.component_type)
    }

    /// The numbers in one element.
    pub fn width(&self) -> usize {
        let widths = [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)];
        widths.into_iter().find(|(name, _)| *name == self.r#type).map_or(0, |(_, width)| width)
    }

    /// What a stored number stands for.
    pub fn value(&self, stored: f64) -> f64 {
        match self.component().filter(|component| self.normalized && component.full > 1.0) {
            Some(component) => (stored / component.full).max(-1.0),
            None => stored,
        }
    }
}

impl Asset<'_> {
    /// The numbers of an accessor whose elements must have `width` each.
    pub fn numbers<T: Copy + Default>(
        &self,
        index: usize,
        width: usize,
        convert: fn(f64) -> T,
    ) -> Result<Vec<T>, String> {
        let accessor = get(&self.root.accessors, index, "accessor")?;
        let component = accessor.component().filter(|_| accessor.width() == width && width > 0);
        let component = component.ok_or_else(|| format!("accessor {index} has the wrong type"))?;
        let outside = || format!("accessor {index} reaches outside its buffer");
        let read = |place: &Accessor, count| {
            let stored = self.stored(place, component, count, width).ok_or_else(outside)?;
            Ok::<_, String>(Vec::from_iter(stored.map(|number| convert(accessor.value(number)))))
        };
        let mut numbers = match accessor.buffer_view {
            Some(_) => read(accessor, accessor.count)?,
            None if accessor.count > MAX_ELEMENTS => return Err(outside()),
            None => vec![T::default(); accessor.count * width],
        };
        if let Some(sparse) = &accessor.sparse {
            let places =
                sparse.indices.component().and_then(|kind| self.stored(&sparse.indices, kind, sparse.count, 1));
            for (at, element) in places.ok_or_else(outside)?.zip(read(&sparse.values, sparse.count)?.chunks(width)) {
                numbers.chunks_mut(width).nth(at as usize).ok_or_else(outside)?.copy_from_slice(element);
            }
        }
        Ok(numbers)
    }

    pub fn floats(&self, index: usize, width: usize) -> Result<Vec<f32>, String> {
        self.numbers(index, width, |number| number as f32)
    }

    fn stored(
        &self,
        place: &Accessor,
        component: &'static Component,
        count: usize,
        width: usize,
    ) -> Option<impl Iterator<Item = f64> + use<'_>> {
        let view = place.buffer_view?;
        let size = width * component.size;
        let stride = self.root.buffer_views.get(view)?.byte_stride.filter(|&stride| stride > 0).unwrap_or(size);
        let length = count.checked_sub(1).map_or(Some(0), |last| last.checked_mul(stride)?.checked_add(size))?;
        let bytes = self.views[view].get(place.byte_offset..)?.get(..length).filter(|_| stride >= size)?;
        Some(bytes.chunks(stride).flat_map(move |element| element[..size].chunks(component.size).map(component.read)))
    }
}

/// The bytes of a buffer view.
pub fn view_bytes<'a>(view: &View, buffers: &'a [Vec<u8>]) -> Result<Cow<'a, [u8]>, String> {
    let slice = |buffer, offset: usize, length: usize| {
        let bytes = get(buffers, buffer, "buffer")?.get(offset..).and_then(|rest| rest.get(..length));
        bytes.ok_or_else(|| format!("a view reaches outside buffer {buffer}"))
    };
    match &view.extensions.meshopt {
        None => slice(view.buffer, view.byte_offset, view.byte_length).map(Cow::Borrowed),
        Some(packed) => {
            let bytes = slice(packed.buffer, packed.byte_offset, packed.byte_length)?;
            unpack(packed, bytes).map(Cow::Owned).ok_or("a view's meshopt compression cannot be undone".into())
        }
    }
}

fn unpack(Meshopt { count, byte_stride: stride, mode, filter, .. }: &Meshopt, packed: &[u8]) -> Option<Vec<u8>> {
    // The library asserts these conditions.
    let decode = match (mode.as_str(), stride) {
        ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => ffi::meshopt_decodeVertexBuffer,
        ("TRIANGLES", 2 | 4) if count % 3 == 0 => ffi::meshopt_decodeIndexBuffer,
        ("INDICES", 2 | 4) => ffi::meshopt_decodeIndexSequence,
        _ => return None,
    };
    let filter = match (filter.as_str(), stride) {
        ("" | "NONE", _) => None,
        ("OCTAHEDRAL", 4 | 8) => Some(ffi::meshopt_decodeFilterOct as unsafe extern "C" fn(_, _, _)),
        ("QUATERNION", 8) => Some(ffi::meshopt_decodeFilterQuat as _),
        ("EXPONENTIAL", _) if stride % 4 == 0 => Some(ffi::meshopt_decodeFilterExp as _),
        ("COLOR", 4 | 8) => Some(ffi::meshopt_decodeFilterColor as _),
        _ => return None,
    };
    let length = count.checked_mul(*stride).filter(|&length| length as u64 <= MAX_DATA_BYTES)?;
    let mut words = vec![0u32; length.div_ceil(4)];
    // SAFETY: the output is aligned and holds `count` elements, and the decoders check the input against its length.
    if unsafe { decode(words.as_mut_ptr().cast(), *count, *stride, packed.as_ptr(), packed.len()) } != 0 {
        return None;
    }
    // SAFETY: a filter works in place on the same elements, whose stride it takes.
    filter.into_iter().for_each(|filter| unsafe { filter(words.as_mut_ptr().cast(), *count, *stride) });
    Some(bytemuck::cast_slice(&words)[..length].to_vec())
}
