//! Checks the rules that every pass may count on, and has to keep: what is visible where, and that types fit.

use super::{Access, Binary, Label, Op, Routine, Stmt, Type, Unary, Unit, Value};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("{0:?} is used where it is not visible")]
    NotVisible(Value),
    #[error("{0:?} is defined twice, or by the wrong kind of statement")]
    Misdefined(Value),
    #[error("the types of {0} do not fit")]
    Types(String),
    #[error("an exit to {0:?} is outside that block")]
    StrayExit(Label),
    #[error("the body of a branch or a block falls through")]
    FallsThrough,
    #[error("a barrier is outside an interleaving, or an interleaving inside another")]
    Interleaving,
    #[error("a subroutine calls one that does not come before it")]
    CallOrder,
}

type Result = std::result::Result<(), Violation>;

impl Routine {
    pub fn verify(&self) -> Result {
        let mut verifier = Verifier {
            routine: self,
            states: vec![State::Undefined; self.defs.len()],
            blocks: Vec::new(),
            callable: 0,
            is_interleaved: false,
        };
        for subroutine in &self.subroutines {
            verifier.scope(&subroutine.params, &subroutine.body, &subroutine.results)?;
            verifier.callable += 1;
        }
        verifier.scope(&[], &self.body, &[])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible,
    OutOfScope,
}

struct Verifier<'r> {
    routine: &'r Routine,
    states: Vec<State>,
    /// The blocks that an exit may leave, with their results.
    blocks: Vec<(Label, &'r [Value])>,
    /// How many of the subroutines may be called.
    callable: usize,
    is_interleaved: bool,
}

impl<'r> Verifier<'r> {
    /// A list of statements, with the values that are set before it and those that are read at its end.
    fn scope(&mut self, params: &[Value], stmts: &'r [Stmt], read_at_end: &[Value]) -> Result {
        self.bind(params)?;
        stmts.iter().try_for_each(|stmt| self.statement(stmt))?;
        self.read(read_at_end)?;
        let defined = stmts.iter().flat_map(Stmt::defined).chain(params);
        defined.for_each(|value| self.states[value.index()] = State::OutOfScope);
        Ok(())
    }

    fn closed_scope(&mut self, stmts: &'r [Stmt]) -> Result {
        self.scope(&[], stmts, &[])?;
        matches!(stmts.last(), Some(Stmt::Exit { .. } | Stmt::Loop { .. })).then_some(()).ok_or(Violation::FallsThrough)
    }

    fn statement(&mut self, stmt: &'r Stmt) -> Result {
        if !matches!(stmt, Stmt::Def(_) | Stmt::Loop { .. }) {
            self.read(&stmt.uses())?;
        }
        let routine = self.routine;
        let require = |fits: bool, what: &str| fits.then_some(()).ok_or_else(|| Violation::Types(what.into()));
        let types = |values: &[Value]| Vec::from_iter(values.iter().map(|&value| routine[value].ty));
        match stmt {
            Stmt::Def(value) => self.definition(*value),
            Stmt::Set(var, value) => {
                require(routine.variables.types.get(var.0 as usize) == Some(&routine[*value].ty), "an assignment")
            }
            Stmt::Store { access, values } => require(
                self.is_sound(access) && types(values) == vec![access.unit.ty(); access.count.into()],
                "a store",
            ),
            Stmt::Prefetch { address, .. } => require(routine[*address].ty == Type::I64, "a prefetch"),
            Stmt::Run { routine: other, args } => {
                require(routine[*args].ty == Type::I64 && other.scratch_bytes == super::WATCH_BYTES, "a run")
            }
            Stmt::If { condition, body } => {
                require(routine[*condition].ty == Type::Bool, "a branch")?;
                self.closed_scope(body)
            }
            Stmt::Block { label, body, results } => {
                self.blocks.push((*label, results));
                self.closed_scope(body)?;
                self.blocks.pop();
                self.bind(results)
            }
            Stmt::Exit { label, args } => {
                let (_, results) =
                    self.blocks.iter().rfind(|(open, _)| open == label).ok_or(Violation::StrayExit(*label))?;
                require(types(args) == types(results), "an exit")
            }
            Stmt::Loop { params, inits, body, nexts, .. } => {
                self.read(inits)?;
                require(types(inits) == types(params) && types(nexts) == types(params), "a loop")?;
                self.scope(params, body, nexts)
            }
            Stmt::Call { callee, args, results } => {
                let callee = routine.subroutines[..self.callable].get(callee.index()).ok_or(Violation::CallOrder)?;
                require(types(args) == types(&callee.params) && types(results) == types(&callee.results), "a call")?;
                self.bind(results)
            }
            Stmt::Interleave { .. } if self.is_interleaved => Err(Violation::Interleaving),
            Stmt::Interleave { index, body, .. } => {
                let outer = std::mem::take(&mut self.blocks);
                self.is_interleaved = true;
                self.scope(&[*index], body, &[])?;
                self.is_interleaved = false;
                self.blocks = outer;
                Ok(())
            }
            Stmt::Barrier => self.is_interleaved.then_some(()).ok_or(Violation::Interleaving),
            Stmt::Fence(_) => Ok(()),
        }
    }

    fn definition(&mut self, value: Value) -> Result {
        let def = &self.routine[value];
        match def.op {
            Op::Part(_, load) => self.see(load)?,
            _ => self.read(&def.op.operands())?,
        }
        if self.result_type(&def.op) != Some(def.ty) {
            return Err(Violation::Types(format!("{value:?} = {:?}", def.op)));
        }
        self.define(value)
    }

    fn bind(&mut self, values: &[Value]) -> Result {
        values.iter().try_for_each(|&value| match self.routine[value].op {
            Op::Bound => self.define(value),
            _ => Err(Violation::Misdefined(value)),
        })
    }

    fn define(&mut self, value: Value) -> Result {
        let was = std::mem::replace(&mut self.states[value.index()], State::Visible);
        if was == State::Undefined { Ok(()) } else { Err(Violation::Misdefined(value)) }
    }

    fn see(&self, value: Value) -> Result {
        let is_visible = self.states[value.index()] == State::Visible || self.routine[value].op.is_fixed();
        if is_visible { Ok(()) } else { Err(Violation::NotVisible(value)) }
    }

    fn read(&self, values: &[Value]) -> Result {
        values.iter().try_for_each(|&value| match self.routine[value].op {
            Op::Load(Access { count: 2.., .. }) => Err(Violation::NotVisible(value)),
            _ => self.see(value),
        })
    }

    fn is_sound(&self, access: &Access) -> bool {
        let is = |value: Value, ty| self.routine[value].ty == ty;
        let most = if access.unit == Unit::Word { 4 } else { 1 };
        is(access.base, Type::I64)
            && is(access.offset, Type::I32)
            && access.limit.is_none_or(|limit| is(limit, Type::I32))
            && (1..=most).contains(&access.count)
    }

    /// Nothing if the operands do not fit, or if no statement of its own can define it.
    fn result_type(&self, op: &Op) -> Option<Type> {
        let ty = |value: Value| self.routine[value].ty;
        let lanes = self.routine.lanes;
        let (fits, result) = match *op {
            Op::Unary(op, a) => (takes_one(op, ty(a)), op.result(ty(a))),
            Op::Binary(op, a, b) => (ty(a) == ty(b) && takes_two(op, ty(a)), op.result(ty(a))),
            Op::Fma(a, b, c) => (ty(a).is_float() && [ty(b), ty(c)] == [ty(a); 2], ty(a)),
            Op::Select(condition, a, b) => (ty(condition) == Type::Bool && ty(a) == ty(b), ty(a)),
            Op::Quad(order, a) => (order.iter().all(|&lane| lane < 4), ty(a)),
            Op::Shuffle(size, a, source) => (matches!(size, 4 | 8) && size <= lanes && ty(source) == Type::I32, ty(a)),
            Op::Lane(lane, a) => (lane < lanes, ty(a)),
            Op::Any(a) => (ty(a) == Type::Bool, Type::Bool),
            Op::Active => (true, Type::Bool),
            Op::Load(ref access) => (self.is_sound(access), access.unit.ty()),
            Op::Part(part, load) => (
                matches!(self.routine[load].op, Op::Load(Access { count: count @ 2.., .. }) if part < count),
                Type::I32,
            ),
            Op::Atomic(_, ref access, a, b) => {
                (self.is_sound(access) && access.bytes() == ty(a).bits() / 8 && ty(a) == ty(b), ty(a).integer())
            }
            Op::Get(var) => (true, *self.routine.variables.types.get(var.0 as usize)?),
            Op::Const(_) | Op::Lanes(_) | Op::Table(_) | Op::Args | Op::Scratch | Op::Bound => return None,
        };
        fits.then_some(result)
    }
}

fn takes_one(op: Unary, ty: Type) -> bool {
    use Unary::*;
    match op {
        Not => !ty.is_float(),
        CountOnes | LeadingZeros | TrailingZeros | ReverseBits | BitsToFloat => ty.is_integer(),
        SignedToFloat | UnsignedToFloat | SignedToDouble | UnsignedToDouble => ty.is_integer(),
        FNeg | FAbs | Sqrt | Floor | Ceil | Trunc | RoundEven | Canonical | Computed => ty.is_float(),
        RoundToSigned => ty == Type::F32,
        FloatToSigned | FloatToLong | FloatToBits => ty.is_float(),
        RoundToHalf | FloatToDouble | FloatToHalf | FloatToHalfTowardZero | Origin => ty == Type::F32,
        DoubleToFloat => ty == Type::F64,
        HalfToFloat | SignExtend | ZeroExtend | OrLanes => ty == Type::I32,
        Narrow => ty == Type::I64,
        LaneBits | AnyLane | CountLanes => ty == Type::Bool,
    }
}

fn takes_two(op: Binary, ty: Type) -> bool {
    use Binary::*;
    match op {
        And | Or | Xor => !ty.is_float(),
        Add | Sub | Mul | SDiv | UDiv | SRem | URem | Shl | Shr | Sar | SMin | SMax | UMin | UMax => ty.is_integer(),
        Eq | Ne | SLt | SLe | ULt | ULe => ty.is_integer(),
        FAdd | FSub | FMul | FDiv | FMin | FMax | FEq | FNe | FLt | FLe => ty.is_float(),
        Dot16 | Sub16 | SaturatingSub16 | Min16 | MulHigh16 | Bytes(_) => ty == Type::I32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Sharing};

    /// What the verifier says of a block that holds a store, once `harm` has changed that block's body.
    fn verdict(harm: impl FnOnce(&mut Vec<Stmt>)) -> Result {
        let mut routine = Builder::build("test", 4, |f| {
            f.block(|_| f.args().pointer(0).memory(Sharing::Shared).store(0, f.lane() * f.args().load::<u32>(8)));
        });
        harm(routine.body[0].body_mut().unwrap());
        routine.verify()
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        assert_eq!(verdict(|_| ()), Ok(()));
        assert!(matches!(verdict(|body| drop(body.remove(0))), Err(Violation::NotVisible(_))));
        assert!(matches!(verdict(|body| body.insert(0, body[0].clone())), Err(Violation::Misdefined(_))));
        assert_eq!(verdict(|body| drop(body.pop())), Err(Violation::FallsThrough));
        assert_eq!(verdict(|body| body.insert(0, Stmt::Barrier)), Err(Violation::Interleaving));
        let stray = Stmt::Exit { label: Label(9), args: Vec::new() };
        assert_eq!(verdict(|body| body.push(stray)), Err(Violation::StrayExit(Label(9))));
        let on_address =
            |body: &mut Vec<Stmt>| body.insert(1, Stmt::If { condition: body[0].defined()[0], body: vec![] });
        assert!(matches!(verdict(on_address), Err(Violation::Types(_))));
    }
}
