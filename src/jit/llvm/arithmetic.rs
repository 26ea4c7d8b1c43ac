//! Operations that touch no memory. Only IEEE operations are used, and no fast-math flag.

use super::builder::{Reg, element_bits, lanes_of, vector};
use super::function::Function;
use crate::ir::{Binary, Type, Unary, ZERO_BYTE};
use crate::jit::Architecture;
use inkwell::values::InstructionOpcode as Opcode;
use inkwell::{FloatPredicate, IntPredicate};

impl<'c> Function<'_, 'c> {
    pub(super) fn emit_unary(&self, op: Unary, a: Reg<'c>) -> Reg<'c> {
        let llvm = &self.llvm;
        let half = llvm.context.f16_type().into();
        let zero_is_defined = llvm.constant(llvm.int(1), 0);
        match op {
            Unary::Computed => a,
            Unary::Not => llvm.not(a),
            Unary::CountOnes => llvm.intrinsic("llvm.ctpop", &[a]),
            Unary::LeadingZeros => llvm.intrinsic("llvm.ctlz", &[a, zero_is_defined]),
            Unary::TrailingZeros => llvm.intrinsic("llvm.cttz", &[a, zero_is_defined]),
            Unary::ReverseBits => llvm.intrinsic("llvm.bitreverse", &[a]),
            Unary::FNeg => llvm.negate(a),
            Unary::FAbs => llvm.intrinsic("llvm.fabs", &[a]),
            Unary::Sqrt => llvm.intrinsic("llvm.sqrt", &[a]),
            Unary::Floor => llvm.intrinsic("llvm.floor", &[a]),
            Unary::Ceil => llvm.intrinsic("llvm.ceil", &[a]),
            Unary::Trunc => llvm.intrinsic("llvm.trunc", &[a]),
            Unary::RoundEven => llvm.intrinsic("llvm.roundeven", &[a]),
            Unary::Canonical => {
                let ty = if element_bits(a.get_type()) == 64 { Type::F64 } else { Type::F32 };
                let nan = llvm.constant(vector(llvm.int(ty.bits()), lanes_of(a)), ty.nan());
                llvm.select(llvm.compare_floats(FloatPredicate::UNO, a, a), llvm.as_float(nan), a)
            }
            Unary::SignedToFloat => llvm.convert(Opcode::SIToFP, a, llvm.float()),
            Unary::UnsignedToFloat => llvm.convert(Opcode::UIToFP, a, llvm.float()),
            Unary::FloatToSigned => llvm.freeze(llvm.convert(Opcode::FPToSI, a, llvm.int(32))),
            Unary::RoundToSigned => self.round_to_signed(a),
            Unary::SignedToDouble => llvm.convert(Opcode::SIToFP, a, llvm.double()),
            Unary::UnsignedToDouble => llvm.convert(Opcode::UIToFP, a, llvm.double()),
            Unary::FloatToLong => llvm.freeze(llvm.convert(Opcode::FPToSI, a, llvm.int(64))),
            Unary::FloatToDouble => llvm.convert(Opcode::FPExt, a, llvm.double()),
            // The `freeze` keeps LLVM from joining it with another conversion.
            Unary::DoubleToFloat => llvm.freeze(llvm.convert(Opcode::FPTrunc, a, llvm.float())),
            Unary::RoundToHalf => llvm.convert(Opcode::FPExt, llvm.convert(Opcode::FPTrunc, a, half), llvm.float()),
            Unary::FloatToHalfTowardZero => self.half_toward_zero(a),
            Unary::FloatToBits => llvm.as_integer(a),
            Unary::BitsToFloat => llvm.as_float(a),
            Unary::HalfToFloat => {
                let narrow = llvm.convert(Opcode::BitCast, llvm.convert(Opcode::Trunc, a, llvm.int(16)), half);
                llvm.convert(Opcode::FPExt, narrow, llvm.float())
            }
            Unary::FloatToHalf => {
                let narrow = llvm.convert(Opcode::BitCast, llvm.convert(Opcode::FPTrunc, a, half), llvm.int(16));
                llvm.convert(Opcode::ZExt, narrow, llvm.int(32))
            }
            Unary::SignExtend => llvm.convert(Opcode::SExt, a, llvm.int(64)),
            Unary::ZeroExtend => llvm.convert(Opcode::ZExt, a, llvm.int(64)),
            Unary::Narrow => llvm.convert(Opcode::Trunc, a, llvm.int(32)),
            Unary::LaneBits | Unary::CountLanes | Unary::AnyLane | Unary::OrLanes => unreachable!("it spans registers"),
            Unary::Origin => unreachable!("origins have been traced"),
        }
    }

    /// `a` where it compares so with `b`, or else `b`.
    fn first_if(&self, predicate: FloatPredicate, a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        let (llvm, holds) = (&self.llvm, self.llvm.compare_floats(predicate, a, b));
        if self.target.architecture == Architecture::X86_64 {
            return llvm.select(holds, a, b);
        }
        // A choice between floats would become `fminnm`, which does not pass over a signalling NaN.
        let [a, b] = [a, b].map(|float| llvm.as_integer(float));
        llvm.as_float(llvm.select(holds, a, b))
    }

    pub(super) fn emit_binary(&self, op: Binary, a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        let llvm = &self.llvm;
        let plain = |opcode| llvm.binary(opcode, a, b);
        let compare = |predicate| self.mask_from(llvm.compare(predicate, a, b));
        let compare_floats = |predicate| self.mask_from(llvm.compare_floats(predicate, a, b));
        let halves = |each: &dyn Fn(Reg<'c>, Reg<'c>) -> Reg<'c>| {
            let [x, y] = [a, b].map(|words| llvm.bitcast(words, vector(llvm.int(16), 2 * lanes_of(a))));
            llvm.bitcast(each(x, y), a.get_type())
        };
        match op {
            Binary::Add => plain(Opcode::Add),
            Binary::Sub => plain(Opcode::Sub),
            Binary::Mul => plain(Opcode::Mul),
            Binary::SDiv => self.divide(true, a, b),
            Binary::UDiv => self.divide(false, a, b),
            Binary::SRem | Binary::URem => {
                llvm.binary(Opcode::Sub, a, llvm.binary(Opcode::Mul, self.divide(op == Binary::SRem, a, b), b))
            }
            Binary::And => plain(Opcode::And),
            Binary::Or => plain(Opcode::Or),
            Binary::Xor => plain(Opcode::Xor),
            Binary::Shl => plain(Opcode::Shl),
            Binary::Shr => plain(Opcode::LShr),
            Binary::Sar => plain(Opcode::AShr),
            Binary::SMin => llvm.intrinsic("llvm.smin", &[a, b]),
            Binary::SMax => llvm.intrinsic("llvm.smax", &[a, b]),
            Binary::UMin => llvm.intrinsic("llvm.umin", &[a, b]),
            Binary::UMax => llvm.intrinsic("llvm.umax", &[a, b]),
            Binary::FAdd => plain(Opcode::FAdd),
            Binary::FSub => plain(Opcode::FSub),
            Binary::FMul => plain(Opcode::FMul),
            Binary::FDiv => plain(Opcode::FDiv),
            Binary::FMin => self.first_if(FloatPredicate::OLT, a, b),
            Binary::FMax => self.first_if(FloatPredicate::OGT, a, b),
            Binary::Eq => compare(IntPredicate::EQ),
            Binary::Ne => compare(IntPredicate::NE),
            Binary::SLt => compare(IntPredicate::SLT),
            Binary::SLe => compare(IntPredicate::SLE),
            Binary::ULt => compare(IntPredicate::ULT),
            Binary::ULe => compare(IntPredicate::ULE),
            Binary::FEq => compare_floats(FloatPredicate::OEQ),
            Binary::FNe => compare_floats(FloatPredicate::UNE),
            Binary::FLt => compare_floats(FloatPredicate::OLT),
            Binary::FLe => compare_floats(FloatPredicate::OLE),
            Binary::Dot16 => halves(&|x, y| self.dot16(x, y)),
            Binary::Sub16 => halves(&|x, y| llvm.binary(Opcode::Sub, x, y)),
            Binary::SaturatingSub16 => halves(&|x, y| llvm.intrinsic("llvm.usub.sat", &[x, y])),
            Binary::Min16 => halves(&|x, y| llvm.intrinsic("llvm.umin", &[x, y])),
            Binary::MulHigh16 => halves(&|x, y| self.mul_high16(x, y)),
            Binary::Bytes([0, 1, 4, 5]) if let Some([low, _]) = self.zip_loaded([a, b]) => low,
            Binary::Bytes([2, 3, 6, 7]) if let Some([_, high]) = self.zip_loaded([a, b]) => high,
            Binary::Bytes(picks) => self.bytes(picks, a, b),
        }
    }

    /// No CPU divides vectors of integers, but a double holds the quotient of two words closely enough to truncate.
    fn divide(&self, signed: bool, a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        let llvm = &self.llvm;
        let [divide, to_float, to_int] = match signed {
            true => [Opcode::SDiv, Opcode::SIToFP, Opcode::FPToSI],
            false => [Opcode::UDiv, Opcode::UIToFP, Opcode::FPToUI],
        };
        if element_bits(b.get_type()) == 64 || !matches!(b, Reg::VectorValue(divisor) if !divisor.is_const()) {
            return llvm.binary(divide, a, b);
        }
        let [a, b] = [a, b].map(|words| llvm.convert(to_float, words, llvm.double()));
        llvm.convert(to_int, llvm.binary(Opcode::FDiv, a, b), llvm.int(32))
    }

    fn wide_product(&self, extend: Opcode, x: Reg<'c>, y: Reg<'c>) -> Reg<'c> {
        let [x, y] = [x, y].map(|halves| self.llvm.convert(extend, halves, self.llvm.int(32)));
        self.llvm.binary(Opcode::Mul, x, y)
    }

    /// Calls the x86 instruction for registers of 128, 256 or 512 bits. LLVM does not find these reliably by itself.
    fn x86_on_halves(&self, names: [&str; 3], x: Reg<'c>, y: Reg<'c>) -> Option<Reg<'c>> {
        let width = [8, 16, 32].iter().position(|&halves| halves == lanes_of(x));
        let width = width.filter(|_| self.target.architecture == Architecture::X86_64)?;
        self.llvm.call(&format!("llvm.x86.{}", names[width]), &[], &[x, y])
    }

    /// The arguments that make an AVX-512 instruction give all of its 16 integers of so many `bits`.
    pub(super) fn unmasked(&self, bits: u32) -> [Reg<'c>; 2] {
        [vector(self.llvm.int(bits), 16).const_zero(), self.llvm.constant(self.llvm.int(16), u64::MAX)]
    }

    /// x86 rounds as the thread does, which is to even while it draws.
    fn round_to_signed(&self, floats: Reg<'c>) -> Reg<'c> {
        let in_one_step = match (self.target.architecture, lanes_of(floats)) {
            (Architecture::X86_64, 4) => self.llvm.call("llvm.x86.sse2.cvtps2dq", &[], &[floats]),
            (Architecture::X86_64, 8) => self.llvm.call("llvm.x86.avx.cvt.ps2dq.256", &[], &[floats]),
            (Architecture::X86_64, 16) => {
                let llvm = &self.llvm;
                let as_the_thread_does = llvm.word(4);
                let [kept, mask] = self.unmasked(32);
                llvm.call("llvm.x86.avx512.mask.cvtps2dq.512", &[], &[floats, kept, mask, as_the_thread_does])
            }
            _ => None,
        };
        in_one_step.unwrap_or_else(|| self.emit_unary(Unary::FloatToSigned, self.emit_unary(Unary::RoundEven, floats)))
    }

    fn mul_high16(&self, x: Reg<'c>, y: Reg<'c>) -> Reg<'c> {
        self.x86_on_halves(["sse2.pmulhu.w", "avx2.pmulhu.w", "avx512.pmulhu.w.512"], x, y).unwrap_or_else(|| {
            let (llvm, product) = (&self.llvm, self.wide_product(Opcode::ZExt, x, y));
            let high = llvm.binary(Opcode::LShr, product, llvm.constant_like(product, 16));
            llvm.convert(Opcode::Trunc, high, llvm.int(16))
        })
    }

    fn dot16(&self, x: Reg<'c>, y: Reg<'c>) -> Reg<'c> {
        self.x86_on_halves(["sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"], x, y).unwrap_or_else(|| {
            let (llvm, products) = (&self.llvm, self.wide_product(Opcode::SExt, x, y));
            let every_other = |half| llvm.shuffle(products, products, (0..lanes_of(x) / 2).map(|at| 2 * at + half));
            llvm.binary(Opcode::Add, every_other(0), every_other(1))
        })
    }

    /// LLVM's time goes up steeply with the number of shuffles and of their elements, so this keeps both down.
    fn bytes(&self, picks: [u8; 4], a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        let llvm = &self.llvm;
        let is_half = |two: &[u8]| two == [ZERO_BYTE; 2] || two[0].is_multiple_of(2) && two[1] == two[0] + 1;
        let size = if picks.chunks(2).all(is_half) { 2 } else { 1 };
        let (in_word, count) = (4 / size, 4 / size * lanes_of(a));
        let [x, y] = [a, b].map(|words| llvm.bitcast(words, vector(llvm.int(8 * size), count)));
        let pick = |at: u32| u32::from(picks[(at % in_word * size) as usize]);
        let is_zero = |at: u32| pick(at) == u32::from(ZERO_BYTE);
        let source = |at: u32| u32::from(pick(at) >= 4) * count + at - at % in_word + pick(at) % 4 / size;
        let zeros = x.get_type().const_zero();
        let picked = if picks.iter().all(|pick| !(4..ZERO_BYTE).contains(pick)) {
            llvm.shuffle(x, zeros, (0..count).map(source))
        } else if picks.contains(&ZERO_BYTE) {
            let picked = llvm.shuffle(x, y, (0..count).map(source));
            llvm.shuffle(picked, zeros, (0..count).map(|at| if is_zero(at) { count + at } else { at }))
        } else {
            llvm.shuffle(x, y, (0..count).map(source))
        };
        llvm.bitcast(picked, a.get_type())
    }
}
