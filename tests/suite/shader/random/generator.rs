//! Writes random WGSL programs that have exactly one right answer.
//!
//! Loops are bounded and indices in range. Floats are small multiples of a quarter, so no rounding happens, fused or
//! not. Each program folds its path and its values into the hash `h`.

use crate::kit::Random;

pub const PRELUDE: &str = "
    alias In = u32;
    alias Out = u32;
    struct Record { n: i32, v: vec3f, items: array<u32, 3> }
    const TABLE = array(3u, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8);
    var<private> h: u32;
    var<private> id: u32;
    var<private> lane: u32;
    var<workgroup> tile: array<u32, 64>;
    fn note(x: u32) { h = (h ^ x) * 16777619 + 1; }
    fn scramble(x: u32) -> u32 {
        var y = x * 77 + input[5];
        if y % 3 == 0 { y = input[y % 128]; }
        return (y ^ (y >> 7)) * (y | 5) + (y >> 3);
    }
    fn tame(x: f32) -> f32 { return clamp(floor(x * 4) / 4, -256, 256); }
";

const LOCALS: &str = "var u0 = x; var u1 = input[0]; var u2 = 5u; var i0 = i32(id % 7) - 3; var f0 = y; var f1: f32;
    var b0 = x > 9; var record: Record; var small: array<u32, 4>; var large: array<u32, 30>;\n";

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: u32,
    can_break: bool,
    can_continue: bool,
    can_return: bool,
    /// The whole workgroup gets here together.
    can_wait: bool,
}

pub struct Generator {
    random: Random,
    name: String,
    /// The functions written so far, which later ones may call.
    functions: u32,
    /// The counters of the enclosing loops, and the constants in scope.
    names: Vec<String>,
    next_name: u32,
    statements_left: u32,
}

/// The functions of one program. The last is `name(x: u32, y: f32, p: ptr<function, u32>) -> u32`.
pub fn program(seed: u64, name: &str) -> String {
    let random = Random(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let mut generator =
        Generator { random, name: name.into(), functions: 0, names: Vec::new(), next_name: 0, statements_left: 0 };
    let mut text = String::new();
    for at in 0..generator.random.pick(&[0, 0, 1, 2]) {
        text += &generator.function(&format!("{name}_{at}"), 3, false);
    }
    let (statements, waits) = (generator.random.pick(&[4, 6, 8, 16]), generator.random.below(5) == 0);
    text + &generator.function(name, statements, waits)
}

impl Generator {
    fn function(&mut self, name: &str, statements: u32, can_wait: bool) -> String {
        self.statements_left = statements;
        let mut body = String::new();
        while self.statements_left > 0 {
            body += &self.block(Place { can_return: !can_wait, can_wait, ..Place::default() });
        }
        self.functions += 1;
        let sum = "u0 + u1 + u2 + u32(i0 + record.n + i32(4 * (f0 + f1 + record.v.y))) + u32(b0) + small[id % 4]";
        format!("fn {name}(x: u32, y: f32, p: ptr<function, u32>) -> u32 {{\n{LOCALS}{body}return {sum};\n}}\n")
    }

    fn block(&mut self, place: Place) -> String {
        let (names, place) = (self.names.len(), Place { depth: place.depth + 1, ..place });
        let statements: String = (0..1 + self.random.below(3)).map(|_| self.statement(place) + "\n").collect();
        self.names.truncate(names);
        format!("{{\n{statements}}}\n")
    }

    fn fresh_name(&mut self) -> String {
        self.next_name += 1;
        format!("k{}", self.next_name)
    }

    fn statement(&mut self, place: Place) -> String {
        self.statements_left = self.statements_left.saturating_sub(1);
        let branch = Place { can_wait: false, ..place };
        match self.random.below(if self.statements_left > 0 && place.depth < 6 { 20 } else { 12 }) {
            0 | 1 if place.can_break => self.fill("if $b { $s break; }"),
            2 if place.can_continue => self.fill("if $b { $s continue; }"),
            3 if place.can_return => self.fill("if $b { return $u; }"),
            4 if self.functions > 0 => {
                let callee = format!("{}_{}", self.name, self.random.below(self.functions));
                self.fill(&format!("{{ let result = {callee}($u, $f, &u2); note(result); }}"))
            }
            5 => {
                let (name, value) = (self.fresh_name(), self.fill("$u"));
                self.names.push(name.clone());
                format!("let {name} = {value};")
            }
            6..9 if place.can_wait => {
                self.fill("tile[lane] = $u; workgroupBarrier(); u0 += tile[$u % 64]; workgroupBarrier();")
            }
            ..12 => self.fill("$s"),
            12 | 13 => format!("if {} {}", self.fill("$b"), self.block(branch)),
            14 | 15 => format!("if {} {} else {}", self.fill("$b"), self.block(branch), self.block(branch)),
            16 => {
                let labels = self.random.pick(&[["case 0", "case 1, 3", "default"], ["case 2", "default", "case 4"]]);
                let cases = labels.map(|label| format!("{label} {}", self.block(Place { can_break: true, ..branch })));
                format!("switch {} {{\n{}}}", self.fill("$u % 5"), cases.concat())
            }
            _ => self.repetition(place),
        }
    }

    fn repetition(&mut self, place: Place) -> String {
        let (counter, together) = (self.fresh_name(), place.can_wait && self.random.below(2) == 0);
        let end = self.random.pick(&["3u", "input[1] % 4", "id % 5", "$u % 4"][..if together { 2 } else { 4 }]);
        let end = self.fill(end);
        self.names.push(counter.clone());
        let body = self.block(Place { can_break: !together, can_continue: !together, can_wait: together, ..place });
        let text = if together || self.random.below(3) > 0 {
            format!("for (var {counter} = 0u; {counter} < {end}; {counter}++) {body}")
        } else {
            let continuing = self.fill(&format!("continuing {{ $s {counter}++; break if {counter} > {end} || $b; }}"));
            format!("var {counter} = 0u; loop {{ {body} {continuing} }}")
        };
        self.names.pop();
        text
    }

    fn fill(&mut self, template: &str) -> String {
        self.expand(template, 0)
    }

    /// Replaces `$s` with a simple statement, and `$u`, `$i`, `$f` and `$b` with expressions of those types.
    fn expand(&mut self, template: &str, depth: u32) -> String {
        let mut pieces = template.split('$');
        let mut text = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (kind, rest) = piece.split_at(1);
            let (leaves, branches) = choices(kind);
            let is_leaf = !leaves.is_empty() && self.random.below(4) < depth + 1;
            let chosen = match is_leaf {
                true if kind == "u" && !self.names.is_empty() && self.random.below(3) == 0 => {
                    let name = self.random.pick(&self.names);
                    self.random.pick(&[format!("scramble({name})"), name])
                }
                true => self.random.pick(leaves).into(),
                false => {
                    let template = self.random.pick(branches);
                    self.expand(template, depth + 1)
                }
            };
            text += &(chosen + rest);
        }
        text
    }
}

/// The leaves of a kind of expression, and the templates that nest. No template is constant, so naga folds none.
#[rustfmt::skip]
fn choices(kind: &str) -> (&'static [&'static str], &'static [&'static str]) {
    match kind {
        "s" => (&[], &[
            "note($u);", "note($u);", "u0 = $u;", "u1 += $u;", "u2 = $u;", "u1 = 2;", "i0 = $i;", "f0 = $f;", "f1 = $f;",
            "b0 = $b;", "*p ^= $u;", "small[$u % 4] = $u;", "large[$u % 30] += $u;", "record.items[$u % 3] = $u;",
            "record.v[$u % 3] = $f;", "record = Record($i, vec3f($f), array(u0, u1, u2));", "output[id] += $u;",
        ]),
        "u" => (&["u0", "u1", "u2", "id", "lane", "h", "(*p)", "input[2]", "input[id]", "(id / 4)"], &[
            "($u + $u)", "($u - $u)", "($u * $u)", "($u ^ $u)", "($u & $u)", "($u | $u)", "($u + 3)", "($u * 12)",
            "($u & 7)", "($u >> 3)", "($u << ($u % 32))", "($u / $u)", "($u % $u)", "($u / 6)", "min($u, $u)",
            "max($u, 4)", "min($u, 9)", "select($u, $u, $b)", "u32($i)", "u32($b)", "u32(abs($f))", "countOneBits($u)",
            "scramble($u)",
            "small[$u % 4]", "large[$u % 30]", "TABLE[$u % 12]", "record.items[$u % 3]", "input[$u % 128]", "output[id]",
        ]),
        "i" => (&["i0", "record.n", "i32(u1)"], &[
            "($i + $i)", "($i - 5)", "($i * $i)", "($i / $i)", "($i % 5)", "($i >> 2)", "(-$i)", "abs($i)", "max($i, 0)",
            "min($i, $i)", "clamp($i, -3, 12)", "i32($u)", "i32($f)",
        ]),
        "f" => (&["f0", "f1", "y", "record.v.y"], &[
            "tame($f + $f)", "tame($f * $f - $f)", "tame($f - $f * 0.75)", "tame($f / 4)", "(-$f)", "abs($f)", "floor($f)",
            "fract($f)", "min($f, $f)", "max($f, 0)", "saturate($f)", "clamp($f, -300, 2)", "step($f, $f)", "sign($f)",
            "select($f, $f, $b)", "f32($i % 64)", "f32($u & 63)", "tame(dot(record.v, vec3f($f, 1, 0)))",
            "tame(mix($f, $f, fract($f)))",
        ]),
        _ => (&["b0", "(id % 3 == 1)", "(lane < 20)", "(input[3] % 2 == 0)", "(input[4] % 2 == 0)"], &[
            "(($u) < ($u))", "($u % 3 == 0)", "(($u & 4) != 0)", "(($i) <= ($i))", "(($i) > 0)", "(($f) < ($f))", "($f == $f)",
            "(($f) >= 1)", "(!$b)", "($b && $b)", "($b || $b)", "($b != $b)",
        ]),
    }
}
