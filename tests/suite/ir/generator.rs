//! Writes random routines whose results the IR defines fully.

use crate::kit::Random;
use nagapipe::internal::ir::{
    Atomic, Binary, Bool, Builder, Label, Memory, Sharing, Type, U32, Unary, Unit, Var, Word,
};

pub const INPUT_BYTES: u32 = 1024;
/// Each invocation has this many 64-bit places in the output. Those that atomics share come after them.
pub const PLACES: u32 = 32;
pub const INVOCATIONS: u32 = 64;
pub const OUTPUT_BYTES: u32 = 8 * PLACES * (INVOCATIONS + 1);

const TYPES: [Type; 7] = [Type::Bool, Type::I32, Type::I32, Type::I64, Type::F32, Type::F32, Type::F64];

/// Bits at which arithmetic has its corners, and any others.
pub fn interesting(random: &mut Random, ty: Type) -> u64 {
    let floats = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 3.0, 1e-40, 65520.0, 3e9, f64::INFINITY, f64::NEG_INFINITY];
    let number = if random.below(2) == 0 { random.pick(&floats) } else { random.between(-9.0, 9.0).into() };
    let any = u64::from(random.below(u32::MAX)) << 32 | u64::from(random.below(u32::MAX));
    let bits = match (ty, random.below(8)) {
        (_, 0) => any,
        (Type::F32 | Type::F64, 1) => ty.nan() | any,
        (Type::F32, _) => (number as f32).to_bits().into(),
        (Type::F64, _) => number.to_bits(),
        _ => random.pick(&[0, 1, 2, 3, 4, 7, 8, 16, 31, 255, 0xFFFF, u64::MAX, ty.sign_bit(), ty.sign_bit() - 1]),
    };
    bits & ty.ones()
}

struct Generator<'f> {
    f: &'f Builder,
    random: Random,
    input: Memory<'f>,
    output: Memory<'f>,
    id: U32<'f>,
    /// What is in scope.
    values: Vec<Word<'f>>,
    vars: Vec<Var<'f, Word<'f>>>,
    labels: Vec<Label>,
    has_barriers: bool,
    depth: u32,
}

/// The routine takes the addresses of its input and its output.
pub fn write(f: &Builder, seed: u64, statements: u32) {
    let has_barriers = seed.is_multiple_of(4);
    let invocation = |first| {
        let mut generator = Generator {
            f,
            random: Random(seed),
            input: f.args().pointer(0).memory(Sharing::Constant).limited(INPUT_BYTES - 16),
            output: f.args().pointer(8).memory(Sharing::Shared).limited(OUTPUT_BYTES),
            id: f.lane() + first,
            values: Vec::new(),
            vars: Vec::new(),
            labels: Vec::new(),
            has_barriers,
            depth: 0,
        };
        generator.invocation(statements);
    };
    match has_barriers {
        true => f.interleave(INVOCATIONS / f.lanes(), |run| invocation(run * f.lanes())),
        false => f.count(0, INVOCATIONS, f.lanes(), invocation),
    }
}

impl<'f> Generator<'f> {
    fn invocation(&mut self, statements: u32) {
        self.values = vec![self.id.word(), (self.id & 1).eq(0).word()];
        for ty in TYPES {
            let value = self.load(ty);
            self.values.push(value);
            self.vars.push(self.f.var(value));
        }
        self.f.block(|end| {
            // Some lanes would leave a long routine at once if it could be left from everywhere.
            for _ in 0..statements.div_ceil(14) {
                self.statements(14);
                self.f.exit_if((self.word(1) % 61).eq(7), end);
            }
        });
        (0..).zip(self.vars.clone()).for_each(|(place, var)| self.put(place, var.get()));
    }

    fn statements(&mut self, count: u32) {
        let visible = self.values.len();
        self.depth += 1;
        (0..count).for_each(|_| self.statement());
        self.depth -= 1;
        self.values.truncate(visible);
    }

    fn statement(&mut self) {
        let f = self.f;
        let length = 1 + self.random.below(5);
        let kinds = if self.depth < 4 { 17 } else { 11 };
        match self.random.below(kinds) {
            0..=2 => {
                let ty = self.random.pick(&TYPES);
                let value = self.expression(ty, 3);
                self.values.push(value);
            }
            3..=6 => {
                let var = self.random.pick(&self.vars);
                var.set(self.expression(var.get().ty(), 2));
            }
            7 => {
                let ty = self.random.pick(&TYPES);
                let value = self.expression(ty, 2);
                let place = TYPES.len() as u32 + self.random.below(PLACES - TYPES.len() as u32);
                self.put(place, value);
            }
            8 if !self.labels.is_empty() => f.exit_if(self.condition(), self.random.pick(&self.labels)),
            9 if self.has_barriers => f.barrier(),
            8..=10 => self.atomic(),
            11 => f.when(self.condition(), || self.statements(length)),
            12 => f.block(|end| {
                f.when(self.condition(), || {
                    self.statements(length);
                    f.exit(end);
                });
                self.labelled(end, length);
            }),
            13 | 14 => {
                let turns = self.word(1) & 3;
                f.block(|end| {
                    f.count(0, turns + self.random.below(2), 1, |turn| {
                        self.values.push(turn.word());
                        self.labelled(end, length);
                        self.values.pop();
                    });
                });
            }
            15 => self.subroutine(length),
            _ => {
                let array = f.private(3);
                (0..3).for_each(|at| array.initialize(f.constant(at), f.constant(0)));
                array.set(self.word(1), self.word(2));
                let value = array.get(self.word(1)).word();
                self.values.push(value);
            }
        }
    }

    fn labelled(&mut self, label: Label, length: u32) {
        self.labels.push(label);
        self.statements(length);
        self.labels.pop();
    }

    fn subroutine(&mut self, length: u32) {
        let f = self.f;
        let ty = self.random.pick(&TYPES);
        let labels = std::mem::take(&mut self.labels);
        let has_barriers = std::mem::take(&mut self.has_barriers);
        let callee = f.subroutine(&[ty], |params| {
            self.values.push(params[0]);
            f.block(|end| self.labelled(end, length));
            let result = self.expression(ty, 1);
            self.values.pop();
            vec![result]
        });
        self.labels = labels;
        self.has_barriers = has_barriers;
        for _ in 0..2 {
            let argument = self.expression(ty, 1);
            self.values.extend(f.call(callee, &[argument]));
        }
    }

    fn atomic(&mut self) {
        use Atomic::*;
        let op = self.random.pick(&[
            Add,
            Sub,
            And,
            Or,
            Xor,
            SMin,
            SMax,
            UMin,
            UMax,
            Exchange,
            CompareExchange,
            FAdd,
            FMin,
            FMax,
        ]);
        let offset = (self.word(1) % PLACES + PLACES * INVOCATIONS) * 8;
        let ty = self.random.pick(&[Type::I32, Type::I64]);
        let [value, comparand] = [(); 2].map(|()| self.expression(ty, 1));
        self.values.push(match ty {
            Type::I32 => self.output.atomic::<u32>(op, offset, value.typed(), comparand.typed()).word(),
            _ => self.output.atomic::<i64>(op, offset, value.typed(), comparand.typed()).word(),
        });
    }

    fn put(&mut self, place: u32, value: Word<'f>) {
        let offset =
            self.random.pick(&[(self.id + place * INVOCATIONS) * 8, ((self.id ^ 5) + place * INVOCATIONS) * 8]);
        match value.ty() {
            Type::Bool => self.output.store_unit(offset, Unit::Byte, value.typed::<bool>().select(1u32, 2)),
            Type::I32 | Type::F32 => self.output.store(offset, value.to_bits()),
            Type::I64 | Type::F64 => self.output.store(offset, value.bits().typed::<i64>()),
        }
    }

    /// From an address that is uniform, the same across quads, consecutive or scattered.
    fn load(&mut self, ty: Type) -> Word<'f> {
        let start = self.random.below(64);
        let index = self.random.pick(&[self.f.constant(0), self.id.quad([0; 4]), self.id, self.id * 37 % 251]) + start;
        match (ty, self.random.below(5)) {
            (Type::I64 | Type::F64, _) => self.input.load::<i64>(index * 8).word().with_type(ty),
            (Type::Bool, _) => (self.input.load_unit(index, Unit::Byte) & 1).eq(0).word(),
            (Type::I32, 0) => self.input.load_unit(index * 2, Unit::Half).word(),
            (_, count) => self.random.pick(&self.input.load_words(index * 4, count.max(1))).word().with_type(ty),
        }
    }

    fn condition(&mut self) -> Bool<'f> {
        self.expression(Type::Bool, 2).typed()
    }

    fn word(&mut self, depth: u32) -> U32<'f> {
        self.expression(Type::I32, depth).typed()
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Word<'f> {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match self.random.below(12) {
            0 => self.leaf(ty),
            1 | 2 => {
                let condition = self.expression(Type::Bool, depth).typed::<bool>();
                condition.pick(self.expression(ty, depth), self.expression(ty, depth))
            }
            3 => {
                // What an inactive lane holds is not defined.
                let value = self.f.active().pick(self.expression(ty, depth), self.f.word(ty, 0));
                match self.random.below(3) {
                    // Which lanes share a vector depends on the width, but each finds its own bits among theirs.
                    _ if ty == Type::I32 && self.random.below(3) == 0 => {
                        (value.typed::<u32>() & value.typed::<u32>().or_lanes()).word()
                    }
                    0 => value.quad([(); 4].map(|()| self.random.below(4) as u8)),
                    _ => value.shuffle(self.random.pick(&[4, 8]).min(self.f.lanes()), self.word(depth)),
                }
            }
            _ if ty == Type::Bool => self.logic(depth),
            4..=6 => self.conversion(ty, depth),
            _ if ty.is_float() => self.float(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    fn leaf(&mut self, ty: Type) -> Word<'f> {
        let vars = Vec::from_iter(self.vars.iter().map(Var::get));
        let choices = match self.random.below(8) {
            0 | 1 => return self.f.word(ty, interesting(&mut self.random, ty)),
            2 => return self.load(ty),
            3..=5 => &vars,
            _ => &self.values,
        };
        self.random.pick(&Vec::from_iter(choices.iter().copied().filter(|value| value.ty() == ty)))
    }

    fn logic(&mut self, depth: u32) -> Word<'f> {
        use Binary::*;
        let ty = self.random.pick(&TYPES);
        let [a, b] = [(); 2].map(|()| self.expression(ty, depth));
        match ty {
            Type::Bool => self.random.pick(&[a.unary(Unary::Not), a.binary(And, b), a.binary(Or, b), a.binary(Xor, b)]),
            Type::I32 | Type::I64 => a.binary(self.random.pick(&[Eq, Ne, SLt, SLe, ULt, ULe]), b),
            Type::F32 | Type::F64 => a.binary(self.random.pick(&[FEq, FNe, FLt, FLe]), b),
        }
    }

    fn float(&mut self, ty: Type, depth: u32) -> Word<'f> {
        use {Binary::*, Unary::*};
        let a = self.expression(ty, depth);
        match self.random.below(6) {
            0 | 1 => a.unary(self.random.pick(&[FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, RoundEven, Computed])),
            2 => a.mul_add(self.expression(ty, depth), self.expression(ty, depth)),
            _ => a.binary(self.random.pick(&[FAdd, FSub, FMul, FDiv, FMin, FMax]), self.expression(ty, depth)),
        }
    }

    fn integer(&mut self, ty: Type, depth: u32) -> Word<'f> {
        use {Binary::*, Unary::*};
        let [a, b] = [(); 2].map(|()| self.expression(ty, depth));
        match self.random.below(8) {
            0 => a.unary(self.random.pick(&[Not, CountOnes, LeadingZeros, TrailingZeros, ReverseBits])),
            1 | 2 => a.binary(self.random.pick(&[Shl, Shr, Sar]), b.binary(And, b.with_bits((ty.bits() - 1).into()))),
            3 => a.binary(self.random.pick(&[SDiv, UDiv, SRem, URem]), b.binary(SMax, b.with_bits(1))),
            4 if ty == Type::I32 => {
                let bytes = Bytes([(); 4].map(|()| self.random.below(9) as u8));
                a.binary(self.random.pick(&[Dot16, Sub16, SaturatingSub16, Min16, MulHigh16, bytes]), b)
            }
            _ => a.binary(self.random.pick(&[Add, Add, Sub, Mul, And, Or, Xor, SMin, SMax, UMin, UMax]), b),
        }
    }

    fn conversion(&mut self, to: Type, depth: u32) -> Word<'f> {
        use {Type::*, Unary::*};
        let from = self.random.pick(&[I32, I64, F32, F64]);
        let a = self.expression(from, depth);
        let ops: &[Unary] = match (from, to) {
            (I32 | I64, F32 | F64) if from.bits() == to.bits() && self.random.below(2) == 0 => &[BitsToFloat],
            (I32, F32) => &[SignedToFloat, UnsignedToFloat, HalfToFloat],
            (I64, F32) => &[SignedToFloat, UnsignedToFloat],
            (I32 | I64, F64) => &[SignedToDouble, UnsignedToDouble],
            (I32, I64) => &[SignExtend, ZeroExtend],
            (I64, I32) => &[Narrow],
            (F32, F64) => &[FloatToDouble],
            (F64, F32) => &[DoubleToFloat],
            (F32, F32) => &[RoundToHalf],
            (F32, I32) => {
                let x = a.typed::<f32>();
                return self.random.pick(&[x.to_bits(), x.to_half(), x.to_half_toward_zero(), x.to_u32()]).word();
            }
            (F64, I64) if self.random.below(2) == 0 => return a.bits(),
            (F32 | F64, I32 | I64) => {
                let bound = |x: f32| a.with_bits(if from == F32 { x.to_bits().into() } else { f64::from(x).to_bits() });
                let bounded = a.binary(Binary::FMax, bound(-1e9)).binary(Binary::FMin, bound(1e9));
                let bounded = if self.random.below(2) == 0 { bounded.unary(RoundEven) } else { bounded };
                return bounded.unary(if to == I32 { FloatToSigned } else { FloatToLong });
            }
            _ => return a,
        };
        a.unary(self.random.pick(ops))
    }
}
