//! Cooperative matrices. Each invocation of a subgroup holds whole rows, so a column lies across the lanes:
//!
//! ```text
//!               lane 0  1  2  3  4  5  6  7    0  1  2  3  4  5  6  7
//!  column 0        │       scalar 0        │        scalar 1        │      in a matrix of 16 rows
//!  column 1        │       scalar 2        │        scalar 3        │
//! ```
//!
//! A column of a product is then a sum of the first factor's columns, each times one lane of the second factor. It is
//! summed in order, in `f32`, and rounded to its type at the end.
//!
//! Holding columns would do as well, but for the loads: llama.cpp's innermost one is by columns, as is wgpu's plain one.

use super::Lowering;
use super::access::{Target, misused, with_access};
use super::buffer::{BufferPlace, Region};
use crate::ir::{self, Sharing, U32, Word};
use crate::shader::SUBGROUP_SIZE;
use crate::shader::error::{Result, invalid, unsupported};
use crate::shader::operations::{self, reinterpret};
use crate::shader::spirv::{Form, Instruction, Kind, Layout, Type};
use rspirv::spirv::{CooperativeMatrixLayout, Op};

/// How a matrix's components lie in an array, which may be of another type.
#[derive(Clone, Copy)]
struct Encoding {
    component: Kind,
    /// Where the array has small scalars that each take a word, their kind. Elsewhere bytes are as they are.
    widened: Option<Kind>,
}

impl Encoding {
    fn new(component: Kind, element: Kind, layout: Layout) -> Result<Self> {
        let widened = (layout.stored(element) != element).then_some(element);
        if widened.is_some_and(|element| element.bits() > component.bits()) {
            return Err(unsupported("a cooperative matrix of bytes in workgroup memory of 16-bit scalars"));
        }
        Ok(Self { component, widened })
    }

    /// The kind that memory holds, and how many of those make a component.
    fn stored(self) -> (Kind, u32) {
        self.widened.map_or((self.component, 1), |element| (element.widened(), self.component.bits() / element.bits()))
    }

    fn bytes(self) -> u32 {
        let (kind, count) = self.stored();
        count * kind.bytes()
    }

    /// The offsets and kinds of what holds so many components in a row.
    fn scalars(self, components: usize) -> Vec<(u32, Kind)> {
        let (kind, count) = self.stored();
        (0..components as u32 * count).map(|at| (at * kind.bytes(), kind)).collect()
    }

    fn decode(self, stored: Vec<Word>) -> Vec<Word> {
        match self.widened {
            Some(element) => reinterpret(stored, element, self.component),
            None => stored,
        }
    }

    fn encode(self, components: Vec<Word>) -> Vec<Word> {
        match self.widened {
            Some(element) => reinterpret(components, self.component, element),
            None => components,
        }
    }
}

/// Scalars that one invocation has next to each other in memory.
struct Stretch<'f> {
    place: BufferPlace<'f>,
    /// Their numbers in the invocation's share.
    scalars: Vec<usize>,
}

impl<'f> Lowering<'_, 'f> {
    pub fn matrix_length(&mut self, instruction: &Instruction) -> Result<()> {
        let length = self.program.module.ty(instruction.arg(0)?)?.scalars;
        self.define(instruction, vec![self.f.constant(length).word()])
    }

    pub fn cooperate(&mut self, instruction: &Instruction) -> Result<()> {
        if !self.program.stage.has_workgroups() {
            return Err(unsupported(format!("cooperative matrices in a {:?} shader", self.program.stage)));
        }
        match instruction.op {
            Op::CooperativeMatrixLoadKHR => self.load_matrix(instruction),
            Op::CooperativeMatrixStoreKHR => self.store_matrix(instruction),
            _ => self.multiply_matrices(instruction),
        }
    }

    fn load_matrix(&mut self, instruction: &Instruction) -> Result<()> {
        let ty = self.result_type(instruction)?;
        let (encoding, stretches) = self.locate_matrix(instruction, 1, ty)?;
        let mut words = self.zeros(ty)?;
        for Stretch { place, scalars } in stretches {
            let loaded = encoding.decode(self.load_scalars(&place, &encoding.scalars(scalars.len()))?);
            scalars.into_iter().zip(loaded).for_each(|(at, word)| words[at] = word);
        }
        self.define(instruction, words)
    }

    fn store_matrix(&mut self, instruction: &Instruction) -> Result<()> {
        let ty = self.data(instruction.arg(1)?)?.ty;
        let words = self.words(instruction.arg(1)?)?;
        // Shaders for wide subgroups let all of ours update one tile, and count on each loading it before any stores it.
        // One that has barriers orders its subgroups itself, and one more here could be mistaken for those.
        if !self.program.functions.get(self.program.entry)?.effects.barriers {
            self.wait_for_workgroup();
        }
        let (encoding, stretches) = self.locate_matrix(instruction, 2, ty)?;
        for Stretch { place, scalars } in stretches {
            let stored = encoding.encode(scalars.iter().map(|&at| words[at]).collect());
            self.store_scalars(&place, &encoding.scalars(scalars.len()), &stored)?;
        }
        Ok(())
    }

    /// The operands from `first` on are the layout, the stride and the memory operands.
    fn locate_matrix(
        &mut self,
        instruction: &Instruction,
        first: usize,
        ty: &Type,
    ) -> Result<(Encoding, Vec<Stretch<'f>>)> {
        let [rows, columns] = ty.cooperative_size().ok_or_else(|| instruction.mismatch())?;
        let pointer = with_access(self.pointer(instruction.arg(0)?)?, instruction.rest(first + 2));
        let Target::Buffer(place @ BufferPlace { offset: Some(start), .. }) = pointer.target else {
            return Err(misused());
        };
        if pointer.ty.kind == Kind::Bool || pointer.ty.is_handle() || matches!(pointer.ty.form, Form::Struct { .. }) {
            return Err(invalid("a cooperative matrix lies in an array of what is not numbers"));
        }
        let encoding = Encoding::new(ty.kind, pointer.ty.kind, place.layout)?;
        let element_bytes = place.layout.extent(pointer.ty);
        let stride = self.index(instruction.arg(first + 1)?)? * element_bytes;
        // A subgroup must agree on both. Once the analysis knows so, a column is one vector access.
        let group = self.group();
        let agreed = |it: U32<'f>| match it.as_constant() {
            Some(_) => it,
            None => group.shuffle(it.word(), self.f.constant(0)).typed(),
        };
        let stride = agreed(stride);
        let mut start = agreed(start);
        let layout = CooperativeMatrixLayout::from_u32(self.program.module.number(instruction.arg(first)?)?);
        // In workgroup memory, one check of the whole spares that of each column.
        if let (Region::Workgroup { bytes, .. }, Some(stride)) = (place.region, stride.as_constant()) {
            let is_by_rows = layout == Some(CooperativeMatrixLayout::RowMajorKHR);
            let [lines, length] = if is_by_rows { [rows, columns] } else { [columns, rows] };
            let extent = stride.saturating_mul(lines - 1).saturating_add(length * encoding.bytes());
            start = start.min(bytes.saturating_sub(extent));
        }

        let blocks = rows / SUBGROUP_SIZE;
        let row = |block: u32| group.lane() + block * SUBGROUP_SIZE;
        let stretch =
            |offset, scalars| Stretch { place: BufferPlace { offset: Some(start + offset), ..place }, scalars };
        let stretches = match layout {
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => (0..ty.scalars)
                .map(|at| stretch(stride * (at / blocks) + row(at % blocks) * encoding.bytes(), vec![at as usize]))
                .collect(),
            Some(CooperativeMatrixLayout::RowMajorKHR) => (0..blocks)
                .map(|block| {
                    stretch(row(block) * stride, (0..columns).map(|at| (at * blocks + block) as usize).collect())
                })
                .collect(),
            other => return Err(unsupported(format!("the matrix layout {other:?}"))),
        };
        Ok((encoding, stretches))
    }

    /// Gives each element of a matrix, counted column by column, to all lanes of its subgroup. They go through memory,
    /// since a load can broadcast for nothing, where a shuffle costs as much as the multiplication.
    fn spread(&self, scalars: &[Word<'f>]) -> impl Fn(u32) -> Word<'f> + use<'f> {
        let f = self.f;
        let vector_bytes = 4 * f.lanes();
        let memory = f.scratch(scalars.len() as u32 * vector_bytes + 16).address().memory(Sharing::Spare);
        for (at, &scalar) in (0..).zip(scalars) {
            memory.at(at * vector_bytes).store(f.lane() * 4, f.active().select(scalar.typed::<u32>(), 0));
        }
        move |element| {
            let first = memory.at(element / SUBGROUP_SIZE * vector_bytes + element % SUBGROUP_SIZE * 4);
            first.load::<f32>(f.per_lane(|lane| lane / SUBGROUP_SIZE * SUBGROUP_SIZE * 4)).word()
        }
    }

    fn multiply_matrices(&mut self, instruction: &Instruction) -> Result<()> {
        let ty = self.result_type(instruction)?;
        let operands = self.operands(instruction.ids())?;
        let [a, b, c] = &operands[..] else { return Err(instruction.mismatch()) };
        let (Some([rows, depth]), Some([_, columns])) = (a.ty.cooperative_size(), b.ty.cooperative_size()) else {
            return Err(instruction.mismatch());
        };
        let sizes = [b.ty, c.ty, ty].map(Type::cooperative_size);
        if sizes != [[depth, columns], [rows, columns], [rows, columns]].map(Some) {
            return Err(instruction.mismatch());
        }
        if [a.ty, b.ty, c.ty, ty].iter().any(|ty| ty.kind.ir() != ir::Type::F32) {
            return Err(unsupported("products of cooperative matrices other than of 16- and 32-bit floats"));
        }

        let factors = self.spread(&b.parts);
        let blocks = (rows / SUBGROUP_SIZE) as usize;
        let mut sums = c.parts.to_vec();
        // The columns take turns, so that neighbouring operations do not wait for each other.
        for (k, a_column) in (0..depth).zip(a.parts.chunks(blocks)) {
            for (column, sums) in (0..columns).zip(sums.chunks_mut(blocks)) {
                let factor = factors(column * depth + k);
                sums.iter_mut().zip(a_column).for_each(|(sum, &a)| *sum = a.mul_add(factor, *sum));
            }
        }
        self.define(instruction, operations::rounded(ty, sums)?)
    }
}
