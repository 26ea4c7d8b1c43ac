//! Loops over lanes for the common operations on words. Each is [`evaluate`] with its operation known, which Rust's
//! compiler turns into vector instructions.

use crate::ir::{Binary, Op, Routine, Type, Unary, Value, evaluate};

/// The lanes that a kernel takes at once.
pub const CHUNK: usize = 8;

type Chunk = [u32; CHUNK];
type Kernel = fn(&mut [Chunk], &Step);

/// A kernel, and where its rows start, in chunks.
#[derive(Clone, Copy)]
pub struct Step {
    kernel: Kernel,
    result: u32,
    operands: [u32; 3],
    chunks: u32,
    /// The bits that the result's type has.
    ones: u32,
}

impl Step {
    #[inline]
    pub fn run(&self, registers: &mut [Chunk]) {
        (self.kernel)(registers, self)
    }

    #[inline(always)]
    fn map(&self, registers: &mut [Chunk], operation: impl Fn([u64; 3]) -> Option<u64>) {
        for chunk in 0..self.chunks {
            let [a, b, c] = self.operands;
            let (a, b, c) =
                (registers[(a + chunk) as usize], registers[(b + chunk) as usize], registers[(c + chunk) as usize]);
            let mut result = [0; CHUNK];
            for lane in 0..CHUNK {
                let bits = operation([a[lane].into(), b[lane].into(), c[lane].into()]);
                result[lane] = bits.expect("it is defined everywhere") as u32 & self.ones;
            }
            registers[(self.result + chunk) as usize] = result;
        }
    }
}

/// The step that computes `value`, if a kernel does. `start` gives the first word of a value's row.
pub fn step(routine: &Routine, value: Value, start: impl Fn(Value) -> usize, row: usize) -> Option<Step> {
    let def = &routine[value];
    let kernel = best_kernel(&def.op)?;
    let operands = def.op.operands();
    operands.iter().chain([&value]).all(|&value| routine[value].ty.bits() <= 32).then(|| Step {
        kernel,
        result: (start(value) / CHUNK) as u32,
        operands: [0, 1, 2].map(|at| (start(operands[at % operands.len()]) / CHUNK) as u32),
        chunks: (row / CHUNK) as u32,
        ones: def.ty.ones() as u32,
    })
}

fn best_kernel(op: &Op) -> Option<Kernel> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        // SAFETY: the CPU has both.
        return unsafe { avx2_kernel(op) };
    }
    plain_kernel(op)
}

/// Of an operand's type, [`evaluate`] needs only the size, so one type serves for all words.
macro_rules! match_kernel {
    ($op:expr, unary: $($unary:ident)*, binary: $($binary:ident)*) => {{
        let kernel: Kernel = match $op {
            $(Op::Unary(Unary::$unary, _) => |registers, step| {
                step.map(registers, |[a, ..]| evaluate::unary(Unary::$unary, Type::I32, a))
            },)*
            $(Op::Binary(Binary::$binary, ..) => |registers, step| {
                step.map(registers, |[a, b, _]| evaluate::binary(Binary::$binary, Type::I32, a, b))
            },)*
            Op::Fma(..) => |registers, step| step.map(registers, |all| Some(evaluate::fma(Type::F32, all))),
            Op::Select(..) => |registers, step| step.map(registers, |[holds, a, b]| Some(if holds != 0 { a } else { b })),
            _ => return None,
        };
        Some(kernel)
    }};
}

macro_rules! kernel {
    ($op:expr) => {
        match_kernel!($op,
            unary: Not FNeg FAbs Sqrt Floor Ceil Trunc RoundEven Canonical Computed SignedToFloat UnsignedToFloat
                FloatToSigned FloatToBits BitsToFloat,
            binary: Add Sub Mul And Or Xor Shl Shr Sar SMin SMax UMin UMax FAdd FSub FMul FDiv FMin FMax Eq Ne SLt SLe ULt
                ULe FEq FNe FLt FLe Dot16 Sub16 SaturatingSub16 Min16 MulHigh16)
    };
}

fn plain_kernel(op: &Op) -> Option<Kernel> {
    kernel!(op)
}

/// Closures take the features of the function that holds them.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn avx2_kernel(op: &Op) -> Option<Kernel> {
    kernel!(op)
}
