//! What cannot be run is refused with its cause, and nothing makes the compiler panic.

use super::execute::execute;
use super::spirv::{TANGLED, VARIED_FRAGMENT, compute_shader};
use super::{glslang, optimized, run};
use crate::kit::{NAGAPIPE, Random};
use nagapipe::internal::shader::{Shader, Stage};

const CLOCK: &str = "#extension GL_ARB_shader_clock : require\n";

fn refusal(words: &[u32]) -> String {
    Shader::new(words, "main", Stage::Compute, &[]).unwrap_err().to_string()
}

#[test]
fn a_refusal_names_its_cause() {
    let plain = compute_shader("", "");
    assert!(refusal(&[]).contains("header"));
    assert!(refusal(&plain[..plain.len() - 3]).contains("cut short"));
    assert!(refusal(&compute_shader(CLOCK, "result = clock2x32ARB().x;")).contains("OpReadClockKHR"));
    assert!(refusal(&compute_shader("", "uint huge[100000000]; result = huge[id];")).contains("limit of 65536"));
    assert!(Shader::new(&plain, "other", Stage::Compute, &[]).unwrap_err().to_string().contains("`other`"));
}

#[test]
fn calls_that_cannot_be_shared_are_refused_before_they_explode() {
    let mut functions = String::from("uint counter; void level0() { barrier(); counter++; }");
    (1..60).for_each(|level| functions += &format!("void level{level}() {{ level{0}(); level{0}(); }}", level - 1));
    let words = compute_shader(&functions, "level59();");
    assert!(refusal(&words).contains("operations after inlining"));
}

#[test]
fn nesting_runs_below_its_limit_and_is_refused_past_it() {
    let chain = |length: u32| {
        let link = |level| {
            format!(
                "fn level{level}(x: u32) -> u32 {{ if x > 0 {{ return level{}(x - 1); }} return {level}; }}",
                level - 1
            )
        };
        (1..=length).map(link).collect::<String>()
            + "fn level0(x: u32) -> u32 { return 0; } alias In = u32; alias Out = u32;"
    };
    let found: Vec<u32> = run(&NAGAPIPE, &chain(200), "output[id] = level200(input[id]);", &[0u32, 7, 149], 1);
    assert_eq!(found, [200, 193, 51]);
    let link = |level| format!("void level{level}() {{ if (counter > 0) level{}(); }}", level - 1);
    let functions = String::from("uint counter; void level0() {}") + &String::from_iter((1..=1100).map(link));
    assert!(refusal(&compute_shader(&functions, "level1100();")).contains("nested control flow"));
}

#[test]
fn damaged_modules_are_refused_or_run_within_their_buffers() {
    let tangled = compute_shader("", TANGLED);
    let modules = [
        (optimized(&tangled), Stage::Compute),
        (tangled, Stage::Compute),
        (glslang("comp", include_str!("../../../fuzz/seeds/spirv/sizes.comp")), Stage::Compute),
        (glslang("frag", VARIED_FRAGMENT), Stage::Fragment),
    ];
    let mut random = Random(4);
    let mut refused = 0;
    let mut executed = 0;
    const TRIES: usize = 1500;
    const EXECUTED: usize = 60;
    for (words, stage) in modules.iter().cycle().take(TRIES) {
        let mut words = words.clone();
        for _ in 0..1 + random.below(2) {
            let at = random.below(words.len() as u32) as usize;
            let changes =
                [random.below(words[3].min(999)), words[at].wrapping_add(1), words[at].wrapping_sub(1), u32::MAX];
            words[at] = random.pick(&changes);
        }
        match Shader::new(&words, "main", *stage, &[]) {
            Ok(shader) if *stage == Stage::Compute && executed < EXECUTED => executed += usize::from(execute(&shader)),
            shader => refused += usize::from(shader.is_err()),
        }
    }
    assert!((TRIES / 4..TRIES).contains(&refused), "{refused}");
    assert_eq!(executed, EXECUTED);
}
