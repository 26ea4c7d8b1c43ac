use proptest::prelude::*;

use super::*;

const FILES: [(&str, &str); 4] = [
    ("guarded", "#ifndef G\n#define G\n#include \"guarded\"\ng\n#endif"),
    ("once", "#pragma once\no"),
    ("a", "#include \"b\""),
    ("b", "#include <a>"),
];

struct Table;

impl Includes for Table {
    fn find(&mut self, name: &str, _: &Path) -> Result<Source, String> {
        FILES.iter().find(|file| file.0 == name).map(|(name, text)| Source::new(name, text)).ok_or("absent".into())
    }
}

fn run(text: &str) -> Result<String, String> {
    let mut table = Table;
    let mut preprocessor = Preprocessor::new(Version::ES_100, &mut table);
    let unit = preprocessor.add(&Source::new("main", text)).and_then(|()| preprocessor.finish(""));
    let words = |unit: Unit| unit.tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ");
    unit.map(words).map_err(|error| error.message().into())
}

#[test]
fn macros_expand_as_in_c() {
    for (text, expected) in [
        ("#define A A + B\n#define B A\nA", "A + A"),
        ("#define F(x) (x * x)\nF(F(\n2)) F", "( ( 2 * 2 ) * ( 2 * 2 ) ) F"),
        ("#define F (x)\nF", "( x )"),
        ("#define G F\n#define F(x) x G\nG(1)(2)", "1 F ( 2 )"),
        ("#define J(a, b) x a ## b\n#define N 2\nJ(vec, 3) J(, y) J(v, N)", "x vec3 x y x vN"),
        ("#define E()\n#define I(x) [x]\nE() I()", "[ ]"),
        ("#define N 20\n__LINE__\n#line N 7\n__LINE__ __FILE__\n#include \"once\"\n__LINE__", "2 20 7 o 22"),
        ("#version 120\n#line 20\n__LINE__", "21"),
        ("A\n#define A 1\nA\n#undef A\nA __LINE__", "A 1 A 5"),
    ] {
        assert_eq!(run(text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn conditions_choose_one_branch() {
    for (text, expected) in [
        ("#if 1 + 2 * 3 == 7 && !defined X && defined(GL_ES)\na\n#else\nb\n#endif", "a"),
        ("#if 0\n#if 1\na\n#else\nb\n#endif\n#elif 0x10 == 020\nc\n#elif 1\nd\n#endif", "c"),
        ("#if 0\nit's $ ünused\n#nonsense\n#endif\n#if 1 || 1 / 0\na\n#endif", "a"),
        ("#define D defined GL_ES\n#define HAS(x) defined(x)\n#if D && HAS(GL_ES) && !HAS(X)\na\n#endif", "a"),
        ("#version 330\n#ifndef GL_ES\n__VERSION__\n#endif", "330"),
    ] {
        assert_eq!(run(text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn guarded_includes_may_repeat_and_unguarded_cycles_are_named() {
    assert_eq!(run("#include \"guarded\"\n#include \"once\"\n#include \"once\"").as_deref(), Ok("g o"));
    assert_eq!(run("#if 0\n#include \"absent\"\n#endif").as_deref(), Ok(""));
    assert_eq!(run("#include \"a\"").unwrap_err(), "include cycle: a -> b -> a");
}

#[test]
fn runaway_expansion_is_refused() {
    let doubling: String = (0..40).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    assert!(run(&format!("{doubling}M0")).unwrap_err().contains("limit"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_gives_tokens_or_a_message(
        text in r"(\n#(define|if|elif|else|endif|undef|include|version) ?|defined|##|[AB(),1/ é\n]|\\\n|/\*){0,30}"
    ) {
        prop_assert!(run(&text).err().is_none_or(|message| !message.is_empty()));
    }
}
