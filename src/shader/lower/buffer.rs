//! Loads and stores in buffers and workgroup memory. What lies outside them reads as zero and is not written.

use super::Lowering;
use super::access::{Pointer, Target, misused};
use crate::ir::{Bundle, Memory, Sharing, U32, Unit, Word};
use crate::shader::error::Result;
use crate::shader::math::{self, Unsigned};
use crate::shader::operations::{from_bits, to_bits};
use crate::shader::spirv::{Form, Instruction, Kind, Layout, Matrices, Sequence, Type, no_such_part};
use crate::shader::{Binding, limits};

/// A larger load from constant memory waits to see which of its parts are used.
const MOST_LOADED_AT_ONCE: u32 = 32;

#[derive(Clone, Copy)]
pub struct BufferPlace<'f> {
    pub region: Region<'f>,
    pub sharing: Sharing,
    /// Nothing while it points to an array of buffers.
    pub offset: Option<U32<'f>>,
    pub layout: Layout,
}

/// The memory that no offset leads out of.
#[derive(Clone, Copy)]
pub enum Region<'f> {
    Buffer(Binding<'f>),
    /// One of the storage buffers, by the number that a variable pointer has for it.
    AnyBuffer(U32<'f>),
    /// A buffer that has a device address, by its place in the table of those.
    Addressed(U32<'f>),
    Workgroup {
        start: u32,
        bytes: u32,
    },
    Payload,
}

impl<'f> BufferPlace<'f> {
    pub fn step(self, ty: &Type, index: U32<'f>) -> Result<Self> {
        Ok(match (&ty.form, self.offset, self.region) {
            (Form::Sequence { sequence, element, .. }, Some(offset), _) => {
                Self { offset: Some(index * self.layout.stride(*sequence, element) + offset), ..self }
            }
            (Form::Sequence { element, .. }, None, Region::Buffer(binding)) => {
                let offset = matches!(element.form, Form::Struct { .. }).then(|| index.builder().constant(0));
                let element = binding.element + index * element.innermost().1;
                Self { region: Region::Buffer(Binding { element, ..binding }), offset, ..self }
            }
            (_, offset, _) => {
                let member = ty.member(index.as_constant().ok_or_else(no_such_part)?)?;
                let (start, layout) = self.layout.member(member);
                let place = Self { offset: offset.map(|offset| offset + start), layout, ..self };
                if member.decorations.volatile { place.volatile() } else { place }
            }
        })
    }

    /// The same place, where each load sees what other threads have stored.
    pub fn volatile(self) -> Self {
        Self { sharing: Sharing::Volatile, ..self }
    }

    pub fn is_worth_deferring(&self, ty: &Type) -> bool {
        self.sharing == Sharing::Constant && ty.scalars > MOST_LOADED_AT_ONCE
    }
}

/// Scalars that one access reaches: consecutive ones that fill whole words, or else a single one.
struct Run<'s> {
    /// Nothing for words.
    unit: Option<Unit>,
    scalars: &'s [(u32, Kind)],
}

fn runs(scalars: &[(u32, Kind)]) -> Vec<Run<'_>> {
    let follows = |&(first, a): &(u32, Kind), &(second, b): &(u32, Kind)| {
        a.bits() == b.bits() && first.wrapping_add(a.bytes()) == second
    };
    let mut runs = Vec::new();
    for neighbours in scalars.chunk_by(follows) {
        let (unit, in_words) = match neighbours[0].1.bytes() {
            1 => (Unit::Byte, neighbours.len() / 4 * 4),
            2 => (Unit::Half, neighbours.len() / 2 * 2),
            4 => (Unit::Word, neighbours.len()),
            _ => (Unit::Long, 0),
        };
        let (packed, rest) = neighbours.split_at(in_words);
        runs.extend((in_words > 0).then_some(Run { scalars: packed, unit: None }));
        runs.extend(rest.chunks(1).map(|scalars| Run { scalars, unit: Some(unit) }));
    }
    runs
}

impl Run<'_> {
    fn load<'f>(&self, memory: Memory<'f>, offset: U32<'f>) -> Vec<Word<'f>> {
        let (start, first) = self.scalars[0];
        let offset = offset + start;
        let fields = match self.unit {
            Some(Unit::Long) => vec![memory.load::<i64>(offset).word()],
            Some(unit) => vec![memory.load_unit(offset, unit).word()],
            None => {
                let words = memory.load_words(offset, self.scalars.len() as u32 * first.bytes() / 4);
                // A half's conversion reads only its own bits.
                let field = |word: U32<'f>, at: u32| match first {
                    Kind::Half => word >> (16 * at),
                    _ if first.bits() == 32 => word,
                    _ => word.field(at * first.bits(), first.bits()),
                };
                words
                    .into_iter()
                    .flat_map(|word| (0..4 / first.bytes()).map(move |at| field(word, at).word()))
                    .collect()
            }
        };
        fields.into_iter().zip(self.scalars).map(|(bits, &(_, kind))| from_bits(bits, kind)).collect()
    }

    fn store<'f>(&self, memory: Memory<'f>, offset: U32<'f>, words: &[Word<'f>]) {
        let (start, first) = self.scalars[0];
        let offset = offset + start;
        let fields = Vec::from_iter(words.iter().zip(self.scalars).map(|(&word, &(_, kind))| to_bits(word, kind)));
        match self.unit {
            Some(Unit::Long) => memory.store(offset, fields[0].typed::<i64>()),
            Some(unit) => memory.store_unit(offset, unit, fields[0].typed()),
            None if first.bits() == 32 => {
                memory.store_words(offset, &Vec::from_iter(fields.into_iter().map(Word::typed)))
            }
            None => {
                let fields = Vec::from_iter(fields.into_iter().filter_map(|field| Unsigned::new(field, first.bits())));
                let words = math::regroup_bits(&fields, 32).into_iter().map(|word| word.word().typed());
                memory.store_words(offset, &Vec::from_iter(words));
            }
        }
    }
}

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn buffer_pointer(&self, ty: &'a Type, resource: usize, sharing: Sharing) -> Pointer<'a, 'f> {
        let zero = self.f.constant(0);
        let region = Region::Buffer(Binding { resource, element: zero });
        let offset = (!matches!(ty.form, Form::Sequence { .. })).then_some(zero);
        let layout = Layout::Decorated(Matrices::default());
        Pointer { ty, target: Target::Buffer(BufferPlace { region, sharing, offset, layout }) }
    }

    /// A place in a range of the workgroup's memory.
    pub fn workgroup_place(&self, start: u32, bytes: u32, offset: U32<'f>) -> BufferPlace<'f> {
        let layout = match self.program.has_workgroup_blocks {
            true => Layout::Decorated(Matrices::default()),
            false => Layout::Natural,
        };
        BufferPlace {
            region: Region::Workgroup { start, bytes },
            sharing: Sharing::Owned,
            offset: Some(offset),
            layout,
        }
    }

    /// Runs `body` on the region's memory and its size in bytes. Lanes that have no region get `otherwise`.
    fn in_region<B: Bundle<'f>>(
        &mut self,
        place: &BufferPlace<'f>,
        otherwise: B,
        body: &dyn Fn(Memory<'f>, U32<'f>) -> B,
    ) -> B {
        let f = self.f;
        match place.region {
            Region::Buffer(binding) => self.for_each_element(binding, otherwise, |this, binding| {
                let (memory, bytes) = this.environment.buffer(binding, place.sharing);
                body(memory, bytes)
            }),
            Region::AnyBuffer(number) => {
                let result = f.var(otherwise.clone());
                for (is_chosen, binding) in self.buffers_numbered(number) {
                    let place = BufferPlace { region: Region::Buffer(binding), ..*place };
                    f.when(is_chosen, || result.set(self.in_region(&place, otherwise.clone(), body)));
                }
                result.get()
            }
            Region::Addressed(number) => {
                let (memory, bytes) = self.address_table().buffer(number, place.sharing);
                body(memory, bytes)
            }
            Region::Payload => body(
                self.environment.primitive().payload(place.sharing),
                f.constant(self.program.interface.payload_bytes),
            ),
            Region::Workgroup { start, bytes } => {
                body(self.environment.workgroup_memory().at(start), f.constant(bytes))
            }
        }
    }

    /// Runs `body` on the place's memory, with its limit, and the place's offset.
    pub fn in_buffer<B: Bundle<'f>>(
        &mut self,
        place: &BufferPlace<'f>,
        otherwise: B,
        body: impl Fn(Memory<'f>, U32<'f>) -> B,
    ) -> Result<B> {
        let offset = place.offset.ok_or_else(misused)?;
        Ok(self.in_region(place, otherwise, &|memory, bytes| body(memory.limited(bytes), offset)))
    }

    pub fn load_buffer(&mut self, place: &BufferPlace<'f>, ty: &Type) -> Result<Vec<Word<'f>>> {
        limits::VALUE_SCALARS.check(ty.scalars as usize)?;
        self.load_scalars(place, &place.layout.scalars(ty))
    }

    /// Each scalar has its offset from the place, and its stored kind.
    pub fn load_scalars(&mut self, place: &BufferPlace<'f>, scalars: &[(u32, Kind)]) -> Result<Vec<Word<'f>>> {
        let zeros = Vec::from_iter(scalars.iter().map(|(_, kind)| self.f.word(kind.ir(), 0)));
        let runs = runs(scalars);
        self.in_buffer(place, zeros, |memory, offset| runs.iter().flat_map(|run| run.load(memory, offset)).collect())
    }

    pub fn store_buffer(&mut self, place: &BufferPlace<'f>, ty: &Type, words: &[Word<'f>]) -> Result<()> {
        self.store_scalars(place, &place.layout.scalars(ty), words)
    }

    pub fn store_scalars(
        &mut self,
        place: &BufferPlace<'f>,
        scalars: &[(u32, Kind)],
        words: &[Word<'f>],
    ) -> Result<()> {
        if place.sharing == Sharing::Constant {
            return Err(misused());
        }
        let store = |memory, offset| {
            let mut rest = words;
            for run in runs(scalars) {
                run.store(memory, offset, rest.split_off(..run.scalars.len()).expect("a word for each scalar"));
            }
        };
        self.unless_helper((), |this| this.in_buffer(place, (), store))
    }

    pub fn array_length(&mut self, instruction: &Instruction) -> Result<()> {
        let array = self.step(self.pointer(instruction.arg(0)?)?, self.f.constant(instruction.arg(1)?))?;
        let (Target::Buffer(place), Form::Sequence { sequence: Sequence::Array { stride }, .. }) =
            (&array.target, &array.ty.form)
        else {
            return Err(instruction.mismatch());
        };
        let start = place.offset.ok_or_else(misused)?;
        let length = self.in_region(place, self.f.constant(0), &|_, bytes| (bytes.max(start) - start) / *stride);
        self.define(instruction, vec![length.word()])
    }
}
