//! Keeps the code of a shader with many samples short: past the first few, like samples call one subroutine.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::{ImageKey, SamplerKey, operate};
use crate::ir::{Bundle, F32, I64, SubroutineId, Word};
use crate::shader::{ImageAction, ImageType, Lod, Lookup};

/// In rows of texels, of which a linear filter loads two. Such a sample takes LLVM as long as a small shader does, and
/// saves about a fifth of a call's time.
const MOST_INLINED: u32 = 24;

/// The image operations of one routine.
#[derive(Default)]
pub struct Samplers {
    inlined: Cell<u32>,
    shared: RefCell<FxHashMap<Signature, SubroutineId>>,
}

/// All that shapes a sample's code. The flags and the number of operands tell its forms apart.
type Signature = (ImageType, ImageKey, SamplerKey, [bool; 4], usize);

/// All that the code reads.
#[derive(Clone)]
struct Operands<'f> {
    descriptors: [I64<'f>; 2],
    lookup: Lookup<'f>,
    lod: Lod<'f>,
    min_lod: Option<F32<'f>>,
}

impl<'f> Bundle<'f> for Operands<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.descriptors.each(visit);
        self.lookup.coordinates.each(visit);
        self.lookup.layer.each(visit);
        self.lookup.offset.each(visit);
        self.lookup.reference.each(visit);
        self.min_lod.each(visit);
        match &mut self.lod {
            Lod::Implicit { bias } => bias.each(visit),
            Lod::Explicit(lod) => lod.each(visit),
            Lod::Gradients(steps) => steps.each(visit),
        }
    }
}

impl Samplers {
    /// [`operate`], inlined or called.
    pub fn operate<'f>(
        &self,
        ty: ImageType,
        action: &ImageAction<'f>,
        image: (ImageKey, I64<'f>),
        sampler: Option<(SamplerKey, I64<'f>)>,
    ) -> [Word<'f>; 4] {
        let (&ImageAction::Sample { lookup, lod, min_lod }, Some(sampler)) = (action, sampler) else {
            return operate(ty, action, image, sampler);
        };
        let sample = |Operands { descriptors, lookup, lod, min_lod }| {
            let action = ImageAction::Sample { lookup, lod, min_lod };
            operate(ty, &action, (image.0, descriptors[0]), Some((sampler.0, descriptors[1])))
        };
        let (f, operands) = (image.1.builder(), Operands { descriptors: [image.1, sampler.1], lookup, lod, min_lod });
        let rows = if sampler.0.is_linear() { 2 } else { 1 };
        if self.inlined.replace(self.inlined.get() + rows) < MOST_INLINED {
            return sample(operands);
        }
        let arguments = operands.words();
        let form =
            [lookup.offset.is_some(), lookup.reference.is_some(), min_lod.is_some(), matches!(lod, Lod::Explicit(_))];
        let mut shared = self.shared.borrow_mut();
        let callee = *shared.entry((ty, image.0, sampler.0, form, arguments.len())).or_insert_with(|| {
            let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
            f.subroutine(&types, |parameters| sample(operands.with_words(parameters)).to_vec())
        });
        let results = f.call(callee, &arguments);
        std::array::from_fn(|channel| results[channel])
    }
}
