//! Loads, stores and atomics.
//!
//! The JIT picks the instructions from how the offset varies: one scalar load if it is the same in all lanes, one
//! load a quad if it is the same across quads, a vector load if it is consecutive or nearly so, and a load a lane otherwise.
//! So load neighbouring words together, with [`Memory::load_words`].

use super::{Builder, I64, Operand, Scalar, TOP, U32, Val, Word};
use crate::ir::{Access, Atomic, Locality, Op, Ordering, Sharing, Stmt, Type, Unit};

/// Bytes at an address.
#[derive(Clone, Copy)]
pub struct Memory<'f> {
    base: I64<'f>,
    limit: Option<U32<'f>>,
    sharing: Sharing,
    locality: Locality,
}

/// An array of words for each lane, for what is indexed at run time. It starts with any contents.
#[derive(Clone, Copy)]
pub struct Private<'f> {
    memory: Memory<'f>,
    len: u32,
}

impl Builder {
    /// The caller's arguments: a `#[repr(C)]` struct, read with `offset_of!`.
    pub fn args(&self) -> Memory<'_> {
        self.define(Type::I64, Op::Args).typed::<i64>().memory(Sharing::Constant)
    }

    /// Constant words, compiled into the routine.
    pub fn table(&self, words: Vec<u32>) -> Memory<'_> {
        self.define(Type::I64, Op::Table(words.into())).typed::<i64>().memory(Sharing::Constant)
    }

    /// Reserves scratch memory that all lanes share. It starts with any contents, and is 64-byte aligned.
    pub fn scratch(&self, bytes: u32) -> Memory<'_> {
        let start = self.state.borrow().routine.scratch_bytes;
        self.state.borrow_mut().routine.scratch_bytes = start.saturating_add(bytes.saturating_add(63) & !63);
        self.watch().at(start)
    }

    /// Reserves a word of scratch memory that is zero when the routine starts.
    pub fn scratch_flag(&self) -> Memory<'_> {
        let inner = std::mem::replace(&mut self.state.borrow_mut().current, TOP);
        let flag = self.scratch(4);
        flag.store(0, self.constant(0u32));
        self.state.borrow_mut().current = inner;
        flag
    }

    fn watch(&self) -> Memory<'_> {
        self.define(Type::I64, Op::Scratch).typed::<i64>().memory(Sharing::Owned)
    }

    /// Tells the watch that new invocations begin, which restarts the timeout.
    pub fn heartbeat(&self) {
        let watch = self.watch().base.memory(Sharing::Volatile);
        watch.store(4, watch.load::<u32>(4) + 1);
    }

    /// Orders this thread's accesses on either side, as other threads see them.
    pub fn fence(&self, ordering: Ordering) {
        self.push(Stmt::Fence(ordering));
    }

    pub fn private(&self, len: u32) -> Private<'_> {
        Private { memory: self.scratch_of_run(len.saturating_mul(self.lanes * 4)), len }
    }

    /// Like [`Builder::scratch`], but each run of an interleaving has its own.
    pub fn scratch_of_run(&self, bytes: u32) -> Memory<'_> {
        let run = self.state.borrow().run;
        match run {
            Some((id, count)) => {
                self.scratch(bytes.saturating_mul(count)).at(Word { f: self, id }.typed::<u32>() * bytes)
            }
            None => self.scratch(bytes),
        }
    }
}

impl<'f> I64<'f> {
    /// The memory at this address.
    pub fn memory(self, sharing: Sharing) -> Memory<'f> {
        Memory { base: self, limit: None, sharing, locality: Locality::Usual }
    }
}

impl<'f> Memory<'f> {
    pub fn builder(self) -> &'f Builder {
        self.base.builder()
    }

    pub fn address(self) -> I64<'f> {
        self.base
    }

    /// The memory that starts `offset` bytes on, without a limit. A constant offset costs nothing.
    pub fn at(self, offset: impl Operand<'f, u32>) -> Self {
        Memory { base: self.base + offset.val(self.builder()).widen(), limit: None, ..self }
    }

    /// The same memory, where what does not lie within `bytes` reads as zero and is not written.
    pub fn limited(self, bytes: impl Operand<'f, u32>) -> Self {
        Memory { limit: Some(bytes.val(self.builder())), ..self }
    }

    /// The same memory, for scattered loads that move through more of it than the caches hold.
    pub fn prefetched(self) -> Self {
        Memory { locality: Locality::Wandering, ..self }
    }

    /// The same memory, for stores that are [`Locality::Streaming`].
    pub fn streamed(self) -> Self {
        Memory { locality: Locality::Streaming, ..self }
    }

    /// Loads a struct's field at its `offset_of!`.
    pub fn field<T: Scalar>(self, offset: usize) -> Val<'f, T> {
        self.load(offset as u32)
    }

    /// Loads a field that is a pointer.
    pub fn pointer(self, offset: usize) -> I64<'f> {
        self.field(offset)
    }

    pub fn load<T: Scalar>(self, offset: impl Operand<'f, u32>) -> Val<'f, T> {
        self.read(offset, Unit::of(T::TYPE), 1).typed()
    }

    /// Loads a byte, two bytes or a word, zero-extended.
    pub fn load_unit(self, offset: impl Operand<'f, u32>, unit: Unit) -> U32<'f> {
        self.read(offset, unit, 1).typed()
    }

    /// Loads `count` consecutive words. A limit applies to each four together.
    pub fn load_words(self, offset: impl Operand<'f, u32>, count: u32) -> Vec<U32<'f>> {
        let mut words = Vec::new();
        for first in (0..count).step_by(4) {
            let (memory, offset) = self.advanced(offset, first * 4);
            let count = (count - first).min(4) as u8;
            let all = memory.read(offset, Unit::Word, count);
            let part = |at| if count == 1 { all } else { self.builder().define(Type::I32, Op::Part(at, all.id)) };
            words.extend((0..count).map(part).map(Word::typed));
        }
        words
    }

    /// Stores in the active lanes. A NaN is made canonical.
    pub fn store<T: Scalar>(self, offset: impl Operand<'f, u32>, value: Val<'f, T>) {
        self.write(offset, Unit::of(T::TYPE), &[value.word.bits()]);
    }

    /// Stores the low byte, two bytes or the whole word.
    pub fn store_unit(self, offset: impl Operand<'f, u32>, unit: Unit, value: U32<'f>) {
        self.write(offset, unit, &[value.word]);
    }

    /// Stores consecutive words. A limit applies to each four together.
    pub fn store_words(self, offset: impl Operand<'f, u32>, words: &[U32<'f>]) {
        for (first, words) in (0..).step_by(16).zip(words.chunks(4)) {
            let (memory, offset) = self.advanced(offset, first);
            memory.write(offset, Unit::Word, &words.iter().map(|word| word.word).collect::<Vec<_>>());
        }
    }

    /// Asks for the first bytes to be brought into the cache, ready to be written unless they are constant.
    pub fn prefetch(self) {
        let address = self.builder().state.borrow_mut().reach(self.base.word.id);
        self.builder().push(Stmt::Prefetch { address, to_write: self.sharing != Sharing::Constant });
    }

    /// Gives the old value, or zero in a lane that is inactive or out of the limit.
    /// Only [`Atomic::CompareExchange`] reads `comparand`.
    pub fn atomic<T: Scalar>(
        self,
        op: Atomic,
        offset: impl Operand<'f, u32>,
        value: Val<'f, T>,
        comparand: Val<'f, T>,
    ) -> Val<'f, T> {
        let unit = Unit::of(T::TYPE);
        // An atomic that is not aligned could trap.
        let access = self.access(offset.val(self.builder()) & !(unit as u32 - 1), unit, 1);
        let [value, comparand] = [value, comparand].map(|operand| operand.word.bits().id);
        self.builder().define(unit.ty(), Op::Atomic(op, access, value, comparand)).typed()
    }

    /// Moves on by `bytes`: in the base, where it is free, unless a limit has to see it.
    fn advanced(self, offset: impl Operand<'f, u32>, bytes: u32) -> (Self, U32<'f>) {
        let offset = offset.val(self.builder());
        if self.limit.is_some() { (self, offset + bytes) } else { (self.at(bytes), offset) }
    }

    fn access(self, offset: impl Operand<'f, u32>, unit: Unit, count: u8) -> Access {
        let (base, offset) = (self.base.word.id, offset.val(self.builder()).word.id);
        let last_byte = unit as u32 * u32::from(count) - 1;
        let limit = self.limit.map(|bytes| (bytes.max(last_byte) - last_byte).word.id);
        Access { base, offset, limit, unit, count, sharing: self.sharing, locality: self.locality }
    }

    fn read(self, offset: impl Operand<'f, u32>, unit: Unit, count: u8) -> Word<'f> {
        self.builder().define(unit.ty(), Op::Load(self.access(offset, unit, count)))
    }

    fn write(self, offset: impl Operand<'f, u32>, unit: Unit, words: &[Word<'f>]) {
        debug_assert_ne!(self.sharing, Sharing::Constant);
        let mut access = self.access(offset, unit, words.len() as u8);
        let mut state = self.builder().state.borrow_mut();
        access.visit_operands(|operand| *operand = state.reach(*operand));
        let values = words.iter().map(|word| state.reach(word.id)).collect();
        state.push(Stmt::Store { access, values });
    }
}

impl<'f> Private<'f> {
    /// An index past the end means the last word.
    pub fn get(self, index: U32<'f>) -> U32<'f> {
        self.memory.load(self.offset(index))
    }

    pub fn set(self, index: U32<'f>, value: U32<'f>) {
        self.memory.store(self.offset(index), value);
    }

    /// Sets a word in every lane, active or not, so that none keeps what an earlier vector left.
    pub fn initialize(self, index: U32<'f>, value: U32<'f>) {
        Private { memory: Memory { sharing: Sharing::Spare, ..self.memory }, ..self }.set(index, value);
    }

    /// The lanes' arrays are interleaved, so that an index common to all is one vector access.
    fn offset(self, index: U32<'f>) -> U32<'f> {
        let f = self.memory.builder();
        index.min(self.len.saturating_sub(1)) * (f.lanes * 4) + f.per_lane(|lane| lane * 4)
    }
}
