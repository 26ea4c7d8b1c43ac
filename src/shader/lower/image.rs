//! Brings every image instruction to an [`ImageOp`].

use super::Lowering;
use super::access::{Pointer, Target, misused};
use super::value::{Value, from_stage};
use crate::ir::{Atomic, F32, I32, Scalar, Type as IrType, Val, Word};
use crate::shader::error::{Result, invalid, unsupported};
use crate::shader::spirv::{Form, Id, Image, Instruction, Type};
use crate::shader::{Arrangement, Binding, BuiltIn, Dimension, ImageAction, ImageOp, Lod, Lookup, Stage, Texel};
use rspirv::spirv::{ImageOperands, Op};
use std::array::from_fn;
use std::rc::Rc;

/// An image, a sampler, or both.
#[derive(Clone, Copy)]
pub struct Handle<'f> {
    image: Option<(Binding<'f>, Image)>,
    sampler: Option<Binding<'f>>,
}

impl<'f> Handle<'f> {
    pub fn new(ty: &Type, binding: Binding<'f>) -> Result<Self> {
        match ty.form {
            Form::Image(image) => Ok(Self { image: Some((binding, image)), sampler: None }),
            Form::Sampler => Ok(Self { image: None, sampler: Some(binding) }),
            Form::Combined(image) => Ok(Self { image: Some((binding, image)), sampler: Some(binding) }),
            _ => Err(unsupported("a whole array of images or samplers as a value")),
        }
    }

    pub fn bindings(self) -> impl Iterator<Item = Binding<'f>> {
        self.image.map(|(binding, _)| binding).into_iter().chain(self.sampler)
    }

    fn image(self) -> Result<(Binding<'f>, Image)> {
        self.image.ok_or_else(|| invalid("a sampler is used as an image"))
    }
}

pub struct TexelPlace<'f> {
    binding: Binding<'f>,
    image: Image,
    texel: Texel<'f>,
}

/// The ids of an instruction's optional operands.
#[derive(Default)]
struct Options {
    bias: Option<Id>,
    lod: Option<Id>,
    gradients: Option<[Id; 2]>,
    offset: Option<Id>,
    four_offsets: Option<Id>,
    sample: Option<Id>,
    min_lod: Option<Id>,
}

impl Options {
    fn of(instruction: &Instruction) -> Result<Self> {
        let Some((&mask, ids)) = instruction.image_mask_position().and_then(|at| instruction.rest(at).split_first())
        else {
            return Ok(Self::default());
        };
        let mask =
            ImageOperands::from_bits(mask).ok_or_else(|| unsupported(format!("the image operands {mask:#x}")))?;
        let mut ids = ids.iter().copied();
        let mut next =
            |flags| mask.intersects(flags).then(|| ids.next().ok_or_else(|| instruction.mismatch())).transpose();
        let options = Self {
            bias: next(ImageOperands::BIAS)?,
            lod: next(ImageOperands::LOD)?,
            gradients: next(ImageOperands::GRAD)?.zip(next(ImageOperands::GRAD)?).map(Into::into),
            offset: next(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET)?,
            four_offsets: next(ImageOperands::CONST_OFFSETS)?,
            sample: next(ImageOperands::SAMPLE)?,
            min_lod: next(ImageOperands::MIN_LOD)?,
        };
        // The other operands change nothing: memory is coherent, and a format says whether its integers have a sign.
        next(ImageOperands::MAKE_TEXEL_AVAILABLE)?;
        next(ImageOperands::MAKE_TEXEL_VISIBLE)?;
        Ok(Self { four_offsets: options.four_offsets.or(next(ImageOperands::OFFSETS)?), ..options })
    }
}

impl<'a, 'f> Lowering<'a, 'f> {
    fn handle(&mut self, id: Id) -> Result<Handle<'f>> {
        match self.value(id)? {
            Value::Handle(handle) => Ok(handle),
            _ => Err(invalid(format!("%{id} is not an image or sampler"))),
        }
    }

    pub fn handle_instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let first = instruction.arg(0)?;
        let value = match instruction.op {
            Op::SampledImage => {
                Value::Handle(Handle { sampler: self.handle(instruction.arg(1)?)?.sampler, ..self.handle(first)? })
            }
            Op::Image => Value::Handle(Handle { sampler: None, ..self.handle(first)? }),
            _ => {
                let Value::Handle(handle) = self.load_or_defer(self.pointer(first)?)? else { return Err(misused()) };
                let (binding, image) = handle.image()?;
                let options = Options { sample: Some(instruction.arg(2)?), ..Options::default() };
                let place = TexelPlace { binding, image, texel: self.texel(image, instruction.arg(1)?, &options)? };
                let (_, ty) = self.result_type(instruction)?.pointee()?;
                Value::Pointer(Pointer { ty, target: Target::Texel(Rc::new(place)) })
            }
        };
        self.name(instruction.id, value);
        Ok(())
    }

    pub fn image_instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let handle = self.handle(instruction.arg(0)?)?;
        let options = Options::of(instruction)?;
        let (binding, image) = handle.image()?;
        let action = match instruction.op {
            Op::ImageQuerySize => ImageAction::Size { level: self.f.constant(0) },
            Op::ImageQuerySizeLod => ImageAction::Size { level: self.scalar(instruction.arg(1)?)? },
            Op::ImageQueryLevels => ImageAction::Levels,
            Op::ImageQuerySamples => ImageAction::Samples,
            Op::ImageQueryLod => ImageAction::QueryLod(self.lookup(instruction, handle, &options)?),
            Op::ImageFetch | Op::ImageRead => ImageAction::Read(self.texel(image, instruction.arg(1)?, &options)?),
            Op::ImageWrite => return self.write_image(instruction, binding, image, &options),
            Op::ImageGather | Op::ImageDrefGather => return self.gather(instruction, handle, &options),
            _ => ImageAction::Sample {
                lookup: self.lookup(instruction, handle, &options)?,
                lod: self.lod(image, &options)?,
                min_lod: self.optional(options.min_lod)?,
            },
        };
        if let ImageAction::Read(texel) = action {
            self.check_texel(image.ty, texel, |this, query| this.operate(binding, image, query));
        }
        let words = self.operate(binding, image, action);
        self.define_channels(instruction, words)
    }

    fn define_channels(&mut self, instruction: &Instruction, words: [Word<'f>; 4]) -> Result<()> {
        let ty = self.result_type(instruction)?;
        let words = if ty.kind.ir() == IrType::I64 && matches!(instruction.op, Op::ImageRead | Op::ImageFetch) {
            wide_channels(words)
        } else {
            words
        };
        if ty.kinds()?.iter().any(|kind| kind.ir().bits() != words[0].ty().bits()) {
            return Err(instruction.mismatch());
        }
        let channels = words.into_iter().take(ty.scalars as usize);
        self.define(instruction, channels.map(|word| from_stage(word, ty.kind)).collect())
    }

    /// Hands an action to the stage, with one element of its image and sampler at a time.
    fn operate(&mut self, binding: Binding<'f>, image: Image, mut action: ImageAction<'f>) -> [Word<'f>; 4] {
        let zeros = [self.f.constant(0.0).word(); 4];
        self.for_each_element(binding, zeros, |this, element| {
            let run = |this: &mut Self, action| {
                let words = this.environment.image(&ImageOp { image: element, ty: image.ty, action });
                words.map(|word| word.with_type(IrType::F32))
            };
            let Some(sampler) = sampler_of(&mut action).copied() else { return run(this, action) };
            let mut with_sampler = |this: &mut Self, sampler| {
                sampler_of(&mut action).into_iter().for_each(|place| *place = sampler);
                run(this, action)
            };
            match sampler.resource == binding.resource {
                true => with_sampler(this, element),
                false => this.for_each_element(sampler, zeros, with_sampler),
            }
        })
    }

    fn optional<T: Scalar>(&mut self, id: Option<Id>) -> Result<Option<Val<'f, T>>> {
        id.map(|id| self.scalar(id)).transpose()
    }

    /// The values, and then zeros.
    fn padded<T: Scalar>(&self, values: &[Val<'f, T>]) -> [Val<'f, T>; 3] {
        from_fn(|at| values.get(at).copied().unwrap_or_else(|| self.f.constant(T::from_bits(0))))
    }

    fn axes<T: Scalar>(&mut self, image: Image, id: Id) -> Result<[Val<'f, T>; 3]> {
        let count = image.ty.dimension.coordinates();
        self.vector(id, count).map(|values| self.padded(&values[..count]))
    }

    fn lookup(&mut self, instruction: &Instruction, handle: Handle<'f>, options: &Options) -> Result<Lookup<'f>> {
        use Op::*;
        let op = instruction.op;
        let (_, image) = handle.image()?;
        let sampler = handle.sampler.filter(|_| !image.ty.multisampled && image.ty.dimension != Dimension::Buffer);
        let count = image.ty.dimension.coordinates();
        let projects =
            (ImageSampleProjImplicitLod as u32..=ImageSampleProjDrefExplicitLod as u32).contains(&(op as u32));
        let has_layer = image.ty.arrayed && op != ImageQueryLod;
        let mut values = self.vector::<f32>(instruction.arg(1)?, count + usize::from(projects || has_layer))?;
        let compares = instruction.image_mask_position() == Some(3) && op != ImageGather;
        let mut reference = self.optional::<f32>(compares.then(|| instruction.arg(2)).transpose()?)?;
        if projects {
            let scale: F32 = 1.0 / values[count];
            values.iter_mut().chain(&mut reference).for_each(|value| *value = *value * scale);
        }
        Ok(Lookup {
            sampler: sampler.ok_or_else(|| instruction.mismatch())?,
            coordinates: self.padded(&values[..count]),
            layer: if has_layer { values[count] } else { self.f.constant(0.0) },
            offset: options.offset.map(|id| self.axes(image, id)).transpose()?,
            reference,
            arrangement: self.arrangement(count),
        })
    }

    fn arrangement(&self, axes: usize) -> Arrangement {
        match self.program.stage {
            _ if axes < 2 => Arrangement::Scattered,
            Stage::Fragment => Arrangement::Quads,
            Stage::Compute => Arrangement::Rows,
            _ => Arrangement::Scattered,
        }
    }

    fn lod(&mut self, image: Image, options: &Options) -> Result<Lod<'f>> {
        Ok(match (options.lod, options.gradients) {
            (Some(lod), _) => Lod::Explicit(self.scalar(lod)?),
            (_, Some([along_x, along_y])) => Lod::Gradients([self.axes(image, along_x)?, self.axes(image, along_y)?]),
            _ if self.program.interface.derivatives => Lod::Implicit { bias: self.optional(options.bias)? },
            _ => Lod::Explicit(self.f.constant(0.0)),
        })
    }

    fn gather(&mut self, instruction: &Instruction, handle: Handle<'f>, options: &Options) -> Result<()> {
        let (binding, image) = handle.image()?;
        let lookup = self.lookup(instruction, handle, options)?;
        if !matches!(image.ty.dimension, Dimension::D2 | Dimension::Cube) {
            return Err(instruction.mismatch());
        }
        let channel = match instruction.op {
            Op::ImageGather => self.program.module.number(instruction.arg(2)?)? as usize % 4,
            _ => 0,
        };
        let offsets = options.four_offsets.map(|id| self.vector::<i32>(id, 8)).transpose()?;
        let words = match offsets {
            None => self.operate(binding, image, ImageAction::Gather { lookup, channel }),
            // Each offset leads to the corner of its own gather, which comes last.
            Some(offsets) => from_fn(|at| {
                let lookup = Lookup { offset: Some(self.padded(&offsets[2 * at..][..2])), ..lookup };
                self.operate(binding, image, ImageAction::Gather { lookup, channel })[3]
            }),
        };
        self.define_channels(instruction, words)
    }

    fn texel(&mut self, image: Image, coordinates: Id, options: &Options) -> Result<Texel<'f>> {
        let zero = self.f.constant(0);
        let is_cube = image.ty.dimension == Dimension::Cube;
        let count = if is_cube { 2 } else { image.ty.dimension.coordinates() };
        let has_layer = is_cube || (image.ty.arrayed && !image.is_attachment);
        let values = self.vector::<i32>(coordinates, count + usize::from(has_layer))?;
        let mut texel = Texel {
            coordinates: self.padded(&values[..count]),
            layer: if has_layer { values[count] } else { zero },
            level: self.optional(options.lod)?.unwrap_or(zero),
            sample: self.optional(options.sample.filter(|_| image.ty.multisampled))?.unwrap_or(zero),
            arrangement: self.arrangement(count),
        };
        let mut offset = options.offset.map(|id| self.axes::<i32>(image, id)).transpose()?;
        if image.is_attachment {
            if self.program.stage != Stage::Fragment {
                return Err(invalid("only a fragment shader has input attachments"));
            }
            let mut pixel = |at| self.environment.built_in(BuiltIn::FragCoord, at).typed::<f32>().to_i32();
            offset = Some([pixel(0), pixel(1), zero]);
            texel.layer = self.environment.built_in(BuiltIn::ViewIndex, 0).typed();
        }
        let moved = |offset: [I32<'f>; 3]| from_fn(|at| texel.coordinates[at] + offset[at]);
        Ok(Texel { coordinates: offset.map_or(texel.coordinates, moved), ..texel })
    }

    fn write_image(
        &mut self,
        write: &Instruction,
        binding: Binding<'f>,
        image: Image,
        options: &Options,
    ) -> Result<()> {
        let texel = self.texel(image, write.arg(1)?, options)?;
        let mut given = self.words(write.arg(2)?)?;
        if let Some(wide) = given.first().filter(|word| word.ty() == IrType::I64).map(|word| word.typed::<i64>()) {
            given = [wide, wide >> 32].map(|half| half.narrow().word()).into();
        }
        let ty = given.first().map(|word| word.ty()).filter(|&ty| ty.bits() == 32 && image.ty.storage);
        let ty = ty.filter(|&ty| given.iter().all(|word| word.ty() == ty)).ok_or_else(|| write.mismatch())?;
        let channels = from_fn(|at| given.get(at).copied().unwrap_or(self.f.word(ty, 0)));
        self.unless_helper((), |this| {
            this.operate(binding, image, ImageAction::Write(texel, channels));
            Ok(())
        })
    }

    /// The operands are integers of 32 or 64 bits.
    pub fn texel_atomic(
        &mut self,
        place: &TexelPlace<'f>,
        op: Atomic,
        value: Word<'f>,
        comparand: Word<'f>,
    ) -> Word<'f> {
        let &TexelPlace { binding, image, texel } = place;
        if value.ty() == IrType::I64 {
            let action = ImageAction::WideAtomic { texel, op, value: value.typed(), comparand: comparand.typed() };
            return wide_channels(self.operate(binding, image, action))[0];
        }
        let action = ImageAction::Atomic { texel, op, value: value.typed(), comparand: comparand.typed() };
        self.operate(binding, image, action)[0].typed::<u32>().word()
    }
}

/// The channels of a texel that is one integer of 64 bits. To the samplers, its words are red and green.
fn wide_channels(words: [Word; 4]) -> [Word; 4] {
    let [low, high, zero, alpha] = words.map(|word| word.typed::<u32>().widen());
    [low | high << 32, zero, zero, alpha].map(Val::word)
}

fn sampler_of<'r, 'f>(action: &'r mut ImageAction<'f>) -> Option<&'r mut Binding<'f>> {
    match action {
        ImageAction::Sample { lookup, .. } | ImageAction::Gather { lookup, .. } | ImageAction::QueryLod(lookup) => {
            Some(&mut lookup.sampler)
        }
        _ => None,
    }
}
