use super::{Folder, GRADIENT, KERNEL, KERNEL_OPTIONS, assert_has};

#[test]
fn each_form_is_printed_without_running_the_shader() {
    let folder = Folder::with(&[("a.frag", "void mainImage(out vec4 c, vec2 p) { while (p.x > 0.) c += p.xyxy; }")]);
    let cases = [
        ("--emit ir", "varying f32"),
        ("--emit llvm --cpu x86-64-v3", "fadd <8 x float>"),
        ("--emit asm --cpu x86-64-v4 --vector-width 512", "%zmm"),
        ("--emit asm --target aarch64", ".4s"),
        ("--only cover,vertex", "routine cover"),
    ];
    for (options, part) in cases {
        assert_has(&folder.run(&format!("compile a.frag --timeout 0 {options}"), 0).out, part);
    }
}

#[test]
fn lanes_follow_the_cpu_that_is_named() {
    let folder = Folder::with(&[("a.frag", GRADIENT)]);
    let cases = [
        ("--cpu x86-64-v3", 16),
        ("--cpu x86-64-v4", 32),
        ("--cpu x86-64-v4 --vector-width 512", 32),
        ("--target aarch64", 16),
    ];
    for (options, lanes) in cases {
        assert_has(
            &folder.run(&format!("compile a.frag --only fragment {options}"), 0).out,
            &format!(": {lanes} lanes"),
        );
    }
}

#[test]
fn passes_can_be_replaced_and_watched() {
    let folder = Folder::with(&[("a.frag", GRADIENT)]);
    let said = folder.run("compile a.frag --emit llvm --only fragment --passes sroa,gvn --print-after-all", 0);
    let dumps = said.out.lines().filter_map(|line| line.split_once("IR Dump After ")?.1.split(' ').next());
    assert_eq!(Vec::from_iter(dumps), ["SROAPass", "GVNPass"]);
}

#[test]
fn a_bad_pipeline_cpu_or_routine_is_named() {
    let folder = Folder::with(&[("a.frag", GRADIENT)]);
    for options in ["--passes function(sroa", "--cpu pentium", "--target aarch64 --cpu x86-64-v3", "--only pixel"] {
        assert_has(&folder.run(&format!("compile a.frag {options}"), 2).err, options.rsplit(' ').next().unwrap());
    }
}

#[test]
fn the_perf_map_names_generated_functions() {
    let folder = Folder::with(&[("a.frag", GRADIENT)]);
    let mut command = folder.command("render a.frag --size 8x8");
    let child = command.env("NAGAPIPE_PERF_MAP", "1").stdout(std::process::Stdio::null()).spawn().unwrap();
    let path = format!("/tmp/perf-{}.map", child.id());
    assert!(child.wait_with_output().unwrap().status.success());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();

    assert_has(&map, " nagapipe::fragment_");
    let range = |line: &str| [0, 1].map(|at| u64::from_str_radix(line.split(' ').nth(at).unwrap(), 16).unwrap());
    let mut ranges: Vec<_> = map.lines().map(range).collect();
    ranges.sort_unstable();
    assert!(ranges.windows(2).all(|pair| pair[0][1] > 0 && pair[0][0] + pair[0][1] <= pair[1][0]), "{map}");
}

#[test]
fn a_pipeline_that_fails_only_on_real_code_is_named() {
    let folder = Folder::with(&[("a.frag", "void mainImage(out vec4 c, vec2 p) { while (c.x < p.x) c += p.xyxy; }")]);
    for command in ["compile --emit llvm", "compile --print-after-all", "bench --size 8x8 --runs 1"] {
        assert_has(&folder.run(&format!("{command} a.frag --passes loop(licm)"), 2).err, "`loop(licm)`");
    }
}

#[test]
fn every_form_marks_its_code_with_the_users_file_and_line() {
    let toy = "#include \"root.glsl\"\nvoid mainImage(out vec4 c, vec2 p) { c = vec4(root(p.x)); }";
    let root = "float root(float x) {\n\n    return sqrt(x);\n}";
    let wgsl =
        "@fragment fn main(@builtin(position) p: vec4f) -> @location(0) vec4f {\n    return vec4f(sqrt(p.x));\n}";
    let export = serde_json::json!({"renderpass": [{"type": "image", "code": toy}]}).to_string();
    let export = export.replace("root(p.x)", "sqrt(p.x)");
    let folder = Folder::with(&[("a.frag", toy), ("root.glsl", root), ("a.wgsl", wgsl), ("a.json", &export)]);
    for (file, mark) in [("a.frag", " root.glsl:3"), ("a.wgsl", " a.wgsl:2"), ("a.json", " a.json (Image):2")] {
        for form in ["ir", "llvm", "asm", "asm --target aarch64"] {
            let code = folder.run(&format!("compile {file} --emit {form}"), 0).out;
            let root = code.lines().find(|line| line.contains("sqrt")).expect(&code);
            assert!(root.ends_with(mark) && !code.contains("dbg") && !code.contains(".loc"), "{file} {form}:\n{code}");
        }
    }
}

#[test]
fn spills_are_marked_and_counted() {
    let crowded = "void mainImage(out vec4 c, vec2 p) {
        mat4 m = mat4(p.x);
        for (float i = 0.; i < p.y; i++) m = m * m + p.x;
        c = m[0] + m[1] + m[2] + m[3];
    }";
    let folder = Folder::with(&[("a.frag", crowded)]);
    let code = folder.run("compile a.frag --emit asm --cpu x86-64-v3 --registers 4", 0).out;
    let instructions = code.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t.")).count();
    let [spills, reloads] = [" spill", " reload"].map(|mark| code.lines().filter(|line| line.ends_with(mark)).count());
    assert!(spills > 0 && reloads > 0);
    assert_has(&code, &format!("# {instructions} instructions, {spills} spills, {reloads} reloads"));
}

#[test]
fn only_the_users_shaders_are_printed_unless_others_are_named() {
    let folder = Folder::with(&[("a.frag", GRADIENT), ("a.comp", KERNEL)]);
    let routines = |options: &str| {
        let code = folder.run(&format!("compile {options}"), 0).out;
        Vec::from_iter(
            code.lines().filter_map(|line| Some(line.strip_prefix("routine ")?.split_once(',')?.0.to_owned())),
        )
    };
    assert_eq!(routines("a.frag"), ["fragment"]);
    assert_eq!(routines("a.frag --only vertex")[0], "vertex");
    assert_eq!(routines(&format!("a.comp {KERNEL_OPTIONS}")), ["compute"]);
}
