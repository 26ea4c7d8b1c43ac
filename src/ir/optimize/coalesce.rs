//! Joins loads or stores of neighbouring words into one access.
//!
//! Zink and Taichi take every vector in a buffer or in workgroup memory apart. Where the offsets differ between lanes,
//! four words together cost no more than one.

use crate::ir::writer::Writer;
use crate::ir::{Access, Binary, Def, Locality, Op, Routine, Sharing, Stmt, Type, Unit, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many additions deep an offset is searched for constants.
const SUM_DEPTH: u32 = 3;

type TrailingZeros<'f> = &'f dyn Fn(Value) -> u32;

pub fn neighbouring_words(routine: &mut Routine, trailing_zeros: TrailingZeros) {
    let (defs, bodies) = routine.bodies_mut();
    let mut coalescer = Coalescer { defs, trailing_zeros, renamed: FxHashMap::default() };
    bodies.for_each(|body| coalescer.statements(body));
    let renamed = coalescer.renamed;
    if !renamed.is_empty() {
        routine.rename_everywhere(&renamed);
    }
}

/// Two or four words whose offset is a multiple of their size. So no offset wraps around within it, and two lanes have
/// either the same chunk or no word in common.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Chunk {
    base: Value,
    limit: Option<Value>,
    sharing: Sharing,
    /// The offset is the sum of these and of `start`.
    terms: SmallVec<[Value; 4]>,
    start: u32,
}

/// An access to `count` words, which starts so many `words` after another.
fn moved(w: &mut Writer, access: &Access, words: isize, count: usize) -> Access {
    let offset =
        if words == 0 { access.offset } else { w.with_constant(Binary::Add, access.offset, (4 * words) as u32) };
    Access { offset, count: count as u8, ..*access }
}

struct Coalescer<'r> {
    defs: &'r mut Vec<Def>,
    trailing_zeros: TrailingZeros<'r>,
    renamed: FxHashMap<Value, Value>,
}

impl Coalescer<'_> {
    fn statements(&mut self, stmts: &mut Vec<Stmt>) {
        stmts.iter_mut().filter_map(Stmt::body_mut).for_each(|body| self.statements(body));
        self.loads(stmts);
        self.stores(stmts);
    }

    /// The chunk of an access to one word, and which of its words that is.
    fn place(&self, access: &Access) -> Option<(Chunk, usize)> {
        let Access { base, offset, limit, unit: Unit::Word, count: 1, sharing, locality: Locality::Usual } = *access
        else {
            return None;
        };
        let mut terms = SmallVec::new();
        let constant = self.take_apart(offset, SUM_DEPTH, &mut terms);
        terms.sort();
        let bytes = 1 << terms.iter().map(|&term| (self.trailing_zeros)(term)).min()?.min(4);
        let chunk = Chunk { base, limit, sharing, terms, start: constant - constant % bytes };
        let word = (constant % bytes / 4) as usize;
        (bytes > 4 && constant.is_multiple_of(4) && sharing != Sharing::Volatile).then_some((chunk, word))
    }

    /// Lists the terms of a sum, and gives its constant part.
    fn take_apart(&self, sum: Value, depth: u32, terms: &mut SmallVec<[Value; 4]>) -> u32 {
        match self.defs[sum.index()].op {
            Op::Const(constant) => constant as u32,
            Op::Binary(Binary::Add, a, b) if depth > 0 => {
                self.take_apart(a, depth - 1, terms).wrapping_add(self.take_apart(b, depth - 1, terms))
            }
            _ => {
                terms.push(sum);
                0
            }
        }
    }

    fn load_of(&self, stmt: &Stmt) -> Option<(Value, Chunk, usize)> {
        let Stmt::Def(load) = *stmt else { return None };
        let Op::Load(access) = &self.defs[load.index()].op else { return None };
        self.place(access).map(|(chunk, word)| (load, chunk, word))
    }

    /// Whether a load may move past the statement.
    fn only_reads(&self, stmt: &Stmt) -> bool {
        let Stmt::Def(value) = stmt else { return false };
        !matches!(self.defs[value.index()].op, Op::Atomic(..) | Op::Load(Access { sharing: Sharing::Volatile, .. }))
    }

    /// The first load from a chunk takes the words of the later ones.
    fn loads(&mut self, stmts: &mut Vec<Stmt>) {
        let mut open = FxHashMap::default();
        let mut groups = FxHashMap::<Value, Vec<(Value, usize)>>::default();
        for stmt in &*stmts {
            if let Some((load, chunk, word)) = self.load_of(stmt) {
                groups.entry(*open.entry(chunk).or_insert(load)).or_default().push((load, word));
            } else if !self.only_reads(stmt) && !open.is_empty() {
                open = FxHashMap::default();
            }
        }
        groups.retain(|_, group| group.iter().any(|&(_, word)| word != group[0].1));
        if groups.is_empty() {
            return;
        }
        for stmt in std::mem::take(stmts) {
            match self.load_of(&stmt) {
                Some((load, ..)) if let Some(group) = groups.get(&load) => {
                    self.renamed.extend(load_together(&mut Writer { defs: self.defs, stmts }, group));
                }
                Some((load, ..)) if self.renamed.contains_key(&load) => {}
                _ => stmts.push(stmt),
            }
        }
    }

    /// A store waits for the next if that has the following word. With a limit, some of the words might not fit.
    fn stores(&mut self, stmts: &mut Vec<Stmt>) {
        // The last store's place in the list, its chunk, and its first word.
        let mut last: Option<(usize, Chunk, usize)> = None;
        for mut stmt in std::mem::take(stmts) {
            match &mut stmt {
                Stmt::Def(value) if self.defs[value.index()].op.is_pure() => {}
                Stmt::Store { access, values }
                    if let Some((chunk @ Chunk { limit: None, .. }, word)) = self.place(access) =>
                {
                    let mut first_word = word;
                    if let Some((at, _, start)) = last.filter(|(_, open, _)| *open == chunk)
                        && let Stmt::Store { values: earlier, .. } = &stmts[at]
                        && start + earlier.len() == word
                    {
                        values.insert_from_slice(0, earlier);
                        stmts.remove(at);
                        first_word = start;
                        let w = &mut Writer { defs: self.defs, stmts };
                        *access = moved(w, access, start as isize - word as isize, values.len());
                    }
                    last = Some((stmts.len(), chunk, first_word));
                }
                _ => last = None,
            }
            stmts.push(stmt);
        }
    }
}

/// Gives what replaces each load of the group, in which each has its word.
fn load_together(w: &mut Writer, group: &[(Value, usize)]) -> Vec<(Value, Value)> {
    let words = || group.iter().map(|&(_, word)| word);
    let [first, last] = [words().min(), words().max()].map(|word| word.expect("a group has loads"));
    let (earliest, its_word) = group[0];
    let Def { op: Op::Load(access), line, .. } = w.defs[earliest.index()].clone() else { unreachable!("it is a load") };
    let access = moved(w, &access, first as isize - its_word as isize, last - first + 1);
    let Access { offset, limit, .. } = access;
    // The access fits if its first word does. The others are excess, which any load may read, until they are tested.
    let load = w.define(Type::I32, Op::Load(access));
    w.defs[load.index()].line = line;
    let parts = Vec::from_iter(words().map(|word| w.define(Type::I32, Op::Part((word - first) as u8, load))));
    let replace = |(&(old, word), part): (&(Value, usize), Value)| {
        let Some(limit) = limit.filter(|_| word > first) else { return (old, part) };
        let own_offset = w.with_constant(Binary::Add, offset, 4 * (word - first) as u32);
        let fits = w.define(Type::Bool, Op::Binary(Binary::ULt, own_offset, limit));
        let zero = w.constant(0);
        (old, w.define(Type::I32, Op::Select(fits, part, zero)))
    };
    group.iter().zip(parts).map(replace).collect()
}
