//! Control flow, barriers and discards.
//!
//! Without derivatives, a discarded lane just stops. With them it goes on as a helper, from the end of the construct
//! that it was in, so that its neighbours' derivatives stay sensible.

use super::Lowering;
use super::value::{Value, data};
use crate::ir::{Bool, Bundle, Label, Var, Word};
use crate::shader::error::{Result, invalid};
use crate::shader::math::Unsigned;
use crate::shader::program::{Case, Effects, Function, Node};
use crate::shader::spirv::{Id, Instruction, Type};
use crate::shader::{Stage, limits};

/// More cases of a switch than this are found by halving.
const MOST_CASES_IN_TURN: usize = 4;

/// The state of one call.
#[derive(Default)]
pub struct Frame<'a, 'f> {
    /// The open blocks and loops, innermost last.
    labels: Vec<(Id, Label)>,
    /// Where a return goes, with the variable for its value, unless the function has one exit.
    end: Option<(Label, &'a Type, Var<'f, Vec<Word<'f>>>)>,
    result: Option<Value<'a, 'f>>,
    /// The end of the present case, and whether a lane enters the next.
    case: Option<(Label, Var<'f, Bool<'f>>)>,
}

impl<'a, 'f> Lowering<'a, 'f> {
    /// Records a function whose parameters have their values. Gives its result.
    pub fn inline(&mut self, function: &'a Function) -> Result<Value<'a, 'f>> {
        let (f, module) = (self.f, &self.program.module);
        let body = |this: &mut Self, frame| {
            for &(id, ty) in &function.phis {
                let zeros = this.zeros(module.ty(ty)?)?;
                this.spend(zeros.len())?;
                this.phis.insert(id, f.var(zeros));
            }
            let caller = std::mem::replace(&mut this.frame, frame);
            this.nodes(&function.body).map(|()| std::mem::replace(&mut this.frame, caller).result)
        };
        let ty = module.ty(function.result_type)?;
        if function.has_one_exit {
            let result = body(self, Frame::default())?;
            return result.map_or_else(|| Ok(Value::Data(data(ty, self.zeros(ty)?))), Ok);
        }
        let result = f.var(self.zeros(ty)?);
        f.block(|end| body(self, Frame { end: Some((end, ty, result.clone())), ..Frame::default() }))?;
        Ok(Value::Data(data(ty, result.get())))
    }

    fn nodes(&mut self, nodes: &'a [Node]) -> Result<()> {
        self.depth += 1;
        limits::NESTING.check(self.depth)?;
        nodes.iter().try_for_each(|node| self.node(node))?;
        self.depth -= 1;
        Ok(())
    }

    fn node(&mut self, node: &'a Node) -> Result<()> {
        let f = self.f;
        self.spend(1)?;
        match node {
            Node::Code(range) => {
                self.program.module.instructions[range.clone()].iter().try_for_each(|each| self.instruction(each))
            }
            Node::Block { label, body } => f.block(|end| self.labelled(*label, end, body)),
            Node::Loop { label, body } => f.repeat_watched(|end| {
                self.drop_lone_helpers(end);
                self.labelled(*label, end, body)
            }),
            Node::If { condition, when, body } => {
                let condition = self.scalar::<bool>(*condition)?;
                let condition = if *when { condition } else { !condition };
                match body[..] {
                    [Node::Exit(label)] => self.label(label).map(|label| f.exit_if(condition, label)),
                    _ => f.when(condition, || self.nodes(body)),
                }
            }
            Node::Switch { selector, cases } => self.switch(*selector, cases),
            Node::Assign(assignments) => assignments.iter().try_for_each(|&(phi, value)| self.assign(phi, value)),
            Node::Exit(label) => self.label(*label).map(|label| f.exit(label)),
            Node::FallThrough => {
                let (end, enters_next) = self.frame.case.ok_or_else(|| invalid("a branch enters a case sideways"))?;
                enters_next.set(f.constant(true));
                f.exit(end);
                Ok(())
            }
            Node::Return(value) => self.give(*value),
            Node::Discard => {
                self.terminated.set(f.constant(true));
                self.demote();
                let innermost = self.frame.labels.last().map(|&(_, label)| label);
                innermost.or(self.frame.end.as_ref().map(|end| end.0)).into_iter().for_each(|label| f.exit(label));
                Ok(())
            }
        }
    }

    fn labelled(&mut self, id: Id, label: Label, body: &'a [Node]) -> Result<()> {
        self.frame.labels.push((id, label));
        self.nodes(body)?;
        self.frame.labels.pop();
        Ok(())
    }

    fn label(&self, id: Id) -> Result<Label> {
        let found = self.frame.labels.iter().rfind(|&&(open, _)| open == id);
        found.map(|&(_, label)| label).ok_or_else(|| invalid(format!("the control flow at %{id} is not structured")))
    }

    fn switch(&mut self, selector: Id, cases: &'a [Case]) -> Result<()> {
        let kind = self.data(selector)?.ty.kind;
        let word = self.words(selector)?.first().and_then(|&word| Unsigned::new(word, kind.bits()));
        let selector = word.ok_or_else(|| invalid("a switch's selector is not an integer"))?;
        let outer = self.frame.case;
        let key = |case: &Case| case.literals.iter().map(|literal| literal & kind.ones()).max();
        // Every case that does not fall through leaves the switch, so the lanes that stay are those of later cases.
        let chains = cases.split_inclusive(|case| !case.falls_through);
        let (default, others): (Vec<_>, Vec<_>) = chains.partition(|chain| chain.iter().any(|case| case.is_default));
        let mut sorted =
            Vec::from_iter(others.into_iter().map(|chain| (chain.iter().filter_map(key).max().unwrap_or(0), chain)));
        sorted.sort_by_key(|&(greatest, _)| greatest);
        self.search_cases(selector, &sorted)?;
        default.into_iter().try_for_each(|chain| self.chain_of_cases(selector, chain))?;
        self.frame.case = outer;
        Ok(())
    }

    /// A binary search among chains of cases, which are in the order of their greatest literals.
    fn search_cases(&mut self, selector: Unsigned<'f>, chains: &[(u64, &'a [Case])]) -> Result<()> {
        if chains.len() <= MOST_CASES_IN_TURN {
            return chains.iter().try_for_each(|(_, chain)| self.chain_of_cases(selector, chain));
        }
        let (low, high) = chains.split_at(chains.len() / 2);
        let (greatest, _) = low[low.len() - 1];
        self.f.when(selector.le(greatest as i64), || self.search_cases(selector, low))?;
        self.search_cases(selector, high)
    }

    /// Cases that fall through to each other. The default one takes all lanes that the others do not.
    fn chain_of_cases(&mut self, selector: Unsigned<'f>, cases: &'a [Case]) -> Result<()> {
        let f = self.f;
        let never = f.constant(false);
        let is_literal = |&literal: &u64| selector.eq(selector.constant(literal as i64).wrapped());
        let listed = |case: &Case| case.literals.iter().map(is_literal).fold(never, |any, matches| any | matches);
        let matches: Vec<_> = cases.iter().map(listed).collect();
        let unlisted = !matches.iter().fold(never, |any, &matches| any | matches);
        let mut fell = never;
        for (case, matches) in cases.iter().zip(matches) {
            let enters = if case.is_default { matches | unlisted } else { matches };
            let enters_next = f.var(never);
            f.block(|end| {
                f.exit_if(!(enters | fell), end);
                self.frame.case = Some((end, enters_next));
                self.nodes(&case.body)
            })?;
            fell = enters_next.get();
        }
        Ok(())
    }

    fn assign(&mut self, phi: Id, value: Id) -> Result<()> {
        let (words, var) = (self.words(value)?, self.phis.get(&phi).ok_or_else(|| invalid("an OpPhi is misplaced"))?);
        if !var.get().iter().map(|word| word.ty()).eq(words.iter().map(|word| word.ty())) {
            return Err(invalid(format!("the types of OpPhi %{phi} do not fit together")));
        }
        var.set(words);
        Ok(())
    }

    pub fn phi(&mut self, instruction: &Instruction) -> Result<()> {
        let words = self.phis.get(&instruction.id).ok_or_else(|| instruction.mismatch())?.get();
        self.define(instruction, words)
    }

    fn give(&mut self, value: Option<Id>) -> Result<()> {
        let value = value.map(|id| self.value(id)).transpose()?;
        let Some((end, ty, result)) = self.frame.end.clone() else {
            self.frame.result = value;
            return Ok(());
        };
        if let Some(value) = value {
            result.set(self.words_as(value, ty)?);
        }
        self.f.exit(end);
        Ok(())
    }

    pub fn barrier(&mut self, instruction: &Instruction) -> Result<()> {
        // The last vector's fence follows all that comes before the barrier, and precedes all that comes after.
        self.memory_barrier(instruction.arg(1)?, instruction.arg(2)?)?;
        if self.program.interface.barriers && Effects::of(&self.program.module, instruction)?.barriers {
            self.wait_for_workgroup();
        }
        Ok(())
    }

    pub fn wait_for_workgroup(&mut self) {
        self.pay_debts();
        self.f.barrier();
    }

    /// Runs the entry point or a subroutine.
    pub fn until_stopped<R>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        let (f, outer) = (self.f, self.stop);
        let result = f.block(|stop| {
            self.stop = Some(stop);
            body(self)
        });
        self.stop = outer;
        result
    }

    pub fn demote(&mut self) {
        self.discarded.set(self.f.constant(true));
        self.stop_discarded();
    }

    fn needs_helpers(&self) -> bool {
        self.program.compares_lanes || (self.program.interface.derivatives && self.environment.uses_levels_of_detail())
    }

    /// Stops the discarded lanes that no neighbour needs.
    pub fn stop_discarded(&mut self) {
        let (discarded, stop) = (self.discarded.get(), self.stop.expect("all code is inside `until_stopped`"));
        if self.needs_helpers() {
            // A lane that is not here may be waiting further on.
            let done = self.f.active() & (discarded | self.environment.helpers());
            self.f.exit_if(!(!done).any_in_quad(), stop);
        } else {
            self.f.exit_if(discarded, stop);
        }
    }

    /// A shader may count on `OpKill` to end a loop, so killed lanes leave it with their quad's last living one.
    fn drop_lone_helpers(&mut self, end: Label) {
        let kills = self.program.functions.get(self.program.entry).is_ok_and(|entry| entry.effects.kills);
        if kills && self.needs_helpers() {
            let discarded = self.discarded.get();
            self.f.exit_if(discarded & !(self.f.active() & !discarded).any_in_quad(), end);
        }
    }

    pub fn is_helper(&mut self) -> Result<Bool<'f>> {
        match self.program.stage {
            Stage::Fragment => Ok(self.environment.helpers() | self.discarded.get()),
            _ => Err(invalid("only a fragment shader has helpers")),
        }
    }

    /// Runs a side effect in the lanes that may have one. The others get `otherwise`.
    pub fn unless_helper<B: Bundle<'f>>(
        &mut self,
        otherwise: B,
        body: impl FnOnce(&mut Self) -> Result<B>,
    ) -> Result<B> {
        if self.program.stage != Stage::Fragment {
            return body(self);
        }
        let (f, result) = (self.f, self.f.var(otherwise));
        f.when(!self.is_helper()?, || body(self).map(|value| result.set(value)))?;
        Ok(result.get())
    }
}
