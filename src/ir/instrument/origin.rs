//! Answers [`Unary::Origin`]: beside each float runs a shadow, the line at which it stopped being finite, or zero.
//!
//! A NaN that is selected away takes its shadow with it, so the line is that of the one which reached the question.

use crate::ir::writer::Writer;
use crate::ir::{Binary, Def, Op, Routine, Stmt, Type, Unary, Value, evaluate};
use rustc_hash::FxHashMap;

impl Routine {
    pub fn trace_origins(&mut self) {
        let mut tracer = Tracer { defs: &mut self.defs, shadows: FxHashMap::default() };
        for subroutine in &mut self.subroutines {
            tracer.bind(&mut subroutine.params);
            tracer.statements(&mut subroutine.body);
            tracer.pass(&mut subroutine.results);
        }
        tracer.statements(&mut self.body);
    }
}

struct Tracer<'r> {
    defs: &'r mut Vec<Def>,
    shadows: FxHashMap<Value, Value>,
}

impl Tracer<'_> {
    fn statements(&mut self, stmts: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(stmts) {
            match &mut stmt {
                Stmt::Block { results, .. } => self.bind(results),
                Stmt::Exit { args, .. } => self.pass(args),
                Stmt::Loop { params: bound, inits: passed, .. } | Stmt::Call { args: passed, results: bound, .. } => {
                    self.pass(passed);
                    self.bind(bound);
                }
                _ => {}
            }
            stmt.body_mut().into_iter().for_each(|body| self.statements(body));
            if let Stmt::Loop { nexts, .. } = &mut stmt {
                self.pass(nexts);
            }
            let defined = if let Stmt::Def(value) = stmt { Some(value) } else { None };
            stmts.push(stmt);
            defined.into_iter().for_each(|value| self.follow(value, stmts));
        }
    }

    fn floats(&self, values: &[Value]) -> Vec<Value> {
        values.iter().copied().filter(|value| self.defs[value.index()].ty == Type::F32).collect()
    }

    /// Appends a new shadow for each float that a statement sets.
    fn bind(&mut self, values: &mut Vec<Value>) {
        for value in self.floats(values) {
            values.push(self.loose(Op::Bound));
            self.shadows.insert(value, values[values.len() - 1]);
        }
    }

    /// Appends the shadow of each float.
    fn pass(&mut self, values: &mut Vec<Value>) {
        for value in self.floats(values) {
            values.push(self.shadow(value));
        }
    }

    fn shadow(&mut self, value: Value) -> Value {
        let def = &self.defs[value.index()];
        let line = def.constant().filter(|&bits| !evaluate::float(bits).is_finite()).map_or(0, |_| def.line);
        self.shadows.get(&value).copied().unwrap_or_else(|| self.loose(Op::Const(line.into())))
    }

    /// A value that no statement of its own defines.
    fn loose(&mut self, op: Op) -> Value {
        Writer { defs: self.defs, stmts: &mut Vec::new() }.define(Type::I32, op)
    }

    /// Gives a value that has just been defined its shadow.
    fn follow(&mut self, value: Value, stmts: &mut Vec<Stmt>) {
        let Def { ty, op, line } = self.defs[value.index()].clone();
        if let Op::Unary(Unary::Origin, float) = op {
            let shadow = self.shadow(float);
            self.defs[value.index()].op = Op::Binary(Binary::Or, shadow, shadow);
            return;
        }
        // The maths library answers a NaN with a constant one, so that has the origin of what was tested.
        let is_nan =
            |value: Value| self.defs[value.index()].constant().is_some_and(|bits| evaluate::float(bits).is_nan());
        let op = match op {
            Op::Select(test, a, b) if ty == Type::F32 && is_nan(b) => Op::Select(test, a, test),
            op => op,
        };
        let (zero, shadows) = (self.loose(Op::Const(0)), &self.shadows);
        let (mut writer, of) = (Writer { defs: self.defs, stmts }, |value| shadows.get(&value).copied());
        let mut define = |op| writer.define(Type::I32, op);
        let inherited = match op {
            _ if ty.bits() == 64 => None,
            Op::Load(_) | Op::Part(..) | Op::Atomic(..) | Op::Unary(Unary::FloatToSigned | Unary::RoundToSigned, _) => {
                None
            }
            Op::Select(condition, a, b) => {
                of(a).or(of(b)).map(|_| define(Op::Select(condition, of(a).unwrap_or(zero), of(b).unwrap_or(zero))))
            }
            Op::Quad(order, a) => of(a).map(|a| define(Op::Quad(order, a))),
            // Integers too, since the maths library works on the bits of floats.
            _ => op.operands().into_iter().filter_map(of).reduce(|a, b| define(Op::Binary(Binary::UMax, a, b))),
        };
        let shadow = if ty == Type::F32 { Some(writer.unless_finite(value, inherited, line)) } else { inherited };
        self.shadows.extend(shadow.map(|shadow| (value, shadow)));
    }
}

impl Writer<'_> {
    /// Zero where `float` is finite. Elsewhere, what it has inherited or else its own line.
    fn unless_finite(&mut self, float: Value, inherited: Option<Value>, line: u32) -> Value {
        let (zero, own) = (self.constant(0), self.constant(line));
        let origin = inherited.map_or(own, |inherited| {
            let is_first = self.define(Type::Bool, Op::Binary(Binary::Eq, inherited, zero));
            self.define(Type::I32, Op::Select(is_first, own, inherited))
        });
        let size = self.define(Type::F32, Op::Unary(Unary::FAbs, float));
        let infinity = self.define(Type::F32, Op::Const(f32::INFINITY.to_bits().into()));
        let is_finite = self.define(Type::Bool, Op::Binary(Binary::FLt, size, infinity));
        self.define(Type::I32, Op::Select(is_finite, zero, origin))
    }
}
