//! Prints a routine as text, with each value's variation.

use super::{Access, Analysis, Op, Routine, Shape, SourceLine, Stmt, Type, Value, evaluate};
use std::fmt::{self, Display, Formatter};

impl Display for Routine {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let printer = Printer { routine: self, analysis: Analysis::new(self) };
        for (at, subroutine) in self.subroutines.iter().enumerate() {
            writeln!(out, "subroutine s{at}({}) {{", printer.declared(&subroutine.params))?;
            printer.statements(out, &subroutine.body, 1)?;
            writeln!(out, "    return {}\n}}", printer.list(&subroutine.results))?;
        }
        writeln!(out, "routine {}, {} lanes {{", self.name, self.lanes)?;
        printer.statements(out, &self.body, 1)?;
        writeln!(out, "}}")
    }
}

struct Printer<'r> {
    routine: &'r Routine,
    analysis: Analysis,
}

impl Printer<'_> {
    fn statements(&self, out: &mut Formatter, stmts: &[Stmt], depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth);
        for stmt in stmts {
            if stmt.body().is_empty() {
                writeln!(out, "{indent}{}", self.heading(stmt))?;
                continue;
            }
            writeln!(out, "{indent}{} {{", self.heading(stmt))?;
            self.statements(out, stmt.body(), depth + 1)?;
            if let Stmt::Loop { nexts, .. } = stmt {
                writeln!(out, "{indent}    again({})", self.list(nexts))?;
            }
            writeln!(out, "{indent}}}")?;
        }
        Ok(())
    }

    fn heading(&self, stmt: &Stmt) -> String {
        match stmt {
            Stmt::Def(value) => {
                let def = &self.routine[*value];
                let line = SourceLine::numbered(&self.routine.lines, def.line);
                let line = line.map_or(String::new(), |line| format!("  ; {line}"));
                format!("{} = {}{line}", self.declared(&[*value]), self.op(&def.op))
            }
            Stmt::Set(var, value) => format!("var{} = {}", var.0, self.name(*value)),
            Stmt::Store { access, values } => format!("store {}, {}", self.access(access), self.list(values)),
            Stmt::If { condition, .. } => format!("if {} {}", self.variation(*condition), self.name(*condition)),
            Stmt::Block { label, results, .. } => {
                let divergent = if self.analysis.is_divergent(*label) { "divergent " } else { "" };
                format!("{divergent}block b{}({})", label.0, self.declared(results))
            }
            Stmt::Exit { label, args } => format!("exit b{}({})", label.0, self.list(args)),
            Stmt::Loop { params, inits, .. } => format!("loop({}) from({})", self.declared(params), self.list(inits)),
            Stmt::Call { callee, args, results } => {
                format!("({}) = call s{}({})", self.declared(results), callee.0, self.list(args))
            }
            Stmt::Interleave { count, index, .. } => format!("interleave {} below {count}", self.name(*index)),
            Stmt::Prefetch { address, .. } => format!("prefetch {}", self.name(*address)),
            Stmt::Run { routine, args } => format!("run {}({})", routine.name, self.name(*args)),
            Stmt::Barrier => "barrier".into(),
            Stmt::Fence(ordering) => format!("fence {ordering:?}").to_lowercase(),
        }
    }

    fn op(&self, op: &Op) -> String {
        let name = match op {
            Op::Load(access) => return format!("load {}", self.access(access)),
            Op::Get(var) => return format!("var{}", var.0),
            Op::Unary(op, _) => format!("{op:?}"),
            Op::Binary(op, ..) => format!("{op:?}"),
            Op::Atomic(op, ..) => format!("Atomic{op:?}"),
            Op::Quad(order, _) => format!("Quad{order:?}"),
            Op::Shuffle(size, ..) => format!("Shuffle[{size}]"),
            Op::Lane(lane, _) => format!("Lane[{lane}]"),
            Op::Part(part, _) => format!("Part[{part}]"),
            _ => format!("{op:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
        };
        format!("{} {}", name.to_lowercase(), self.list(&op.operands()))
    }

    fn access(&self, access: &Access) -> String {
        let limit = access.limit.map_or(String::new(), |limit| format!(" below {}", self.name(limit)));
        let kind = format!("{:?} {} x {:?}", access.sharing, access.count, access.unit).to_lowercase();
        format!("{kind} [{} + {}{limit}]", self.name(access.base), self.name(access.offset))
    }

    fn name(&self, value: Value) -> String {
        match (&self.routine[value].op, self.routine[value].ty) {
            (Op::Const(bits), Type::F32) => format!("{:?}", evaluate::float(*bits)),
            (Op::Const(bits), Type::F64) => format!("{:?}", f64::from_bits(*bits)),
            (Op::Const(bits), Type::Bool) => (*bits != 0).to_string(),
            (Op::Const(bits), _) if *bits > 0xFFFF => format!("{bits:#x}"),
            (Op::Const(bits), _) => bits.to_string(),
            (Op::Lanes(lanes), _) => format!("{lanes:?}"),
            (Op::Table(words), _) => format!("table of {} words", words.len()),
            (Op::Args, _) => "args".into(),
            (Op::Scratch, _) => "scratch".into(),
            _ => format!("%{}", value.0),
        }
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(", ")
    }

    fn declared(&self, values: &[Value]) -> String {
        let declare = |&value: &Value| {
            format!("%{}: {} {:?}", value.0, self.variation(value), self.routine[value].ty).to_lowercase()
        };
        values.iter().map(declare).collect::<Vec<_>>().join(", ")
    }

    fn variation(&self, value: Value) -> String {
        match self.analysis.shape(value) {
            Shape::UNIFORM => "uniform".into(),
            Shape::VARYING => "varying".into(),
            Shape { group, stride: 0 } => format!("per{group}"),
            Shape { group, stride } => format!("affine({} per{group})", stride as i32),
        }
    }
}
