//! What `bench` reports, apart from how long anything takes.

use super::{Folder, GRADIENT, KERNEL, KERNEL_OPTIONS, assert_has};
use serde_json::json;

/// Every second pixel does nearly all of the work.
const STRIPES: &str = "void mainImage(out vec4 color, vec2 at) {
    color = at.xyxy;
    if (fract(at.x / 2.) < .5) for (float i = 0.; i < iResolution.x; i++) color = sin(color + iTime);
}";

#[test]
fn a_sweep_gives_an_object_for_each_combination() {
    let sweep = "--vector-widths 128,256 --register-counts 2 --thread-counts 1,3 --warmup 0 --runs 3";
    let json = Folder::with(&[("a.frag", STRIPES)]).run(&format!("bench a.frag --size 64x64 {sweep} --json"), 0).json();
    let rows = json.as_array().unwrap();
    let settings = rows.iter().map(|row| ["vector_width", "lanes", "threads"].map(|key| &row[key]));
    assert_eq!(json!(Vec::from_iter(settings)), json!([[128, 8, 1], [256, 16, 1], [128, 8, 3], [256, 16, 3]]));
    for row in rows {
        let number = |key: &str| row[key].as_f64().unwrap();
        let times = row["times_ms"].as_array().unwrap().iter().map(|time| time.as_f64().unwrap());
        assert_eq!(times.filter(|&time| time <= number("frame_ms")).count(), 2, "the median of three");
        assert_eq!(json!([row["scene"], row["identical"]]), json!(["a.frag", true]));
        assert!((0.5..0.52).contains(&number("active_share")), "{row}");
        assert!(
            number("compile_ms") > 0.0
                && number("code_bytes") > 0.0
                && row["cpu"].is_string()
                && row["llvm"].is_string()
        );
    }
    assert_eq!(rows[2]["speedup"], 1.0);
}

#[test]
fn the_table_and_the_plot_show_the_peer_and_narrower_registers() {
    let folder = Folder::with(&[("<a>.frag", GRADIENT)]);
    let narrow = if cfg!(target_arch = "x86_64") { "x86-64-v2" } else { "native" };
    let options = format!("--size 8x8 --runs 1 --vector-width 512 --cpu {narrow} --against vulkan --plot a.svg");
    let table = folder.run(&format!("bench <a>.frag {options}"), 0).out;
    ["512 bits ran on 128-bit registers", "auto (2)", "vulkan is ", "same"]
        .into_iter()
        .for_each(|part| assert_has(&table, part));
    let plot = std::fs::read_to_string(folder.path("a.svg")).unwrap();
    ["&lt;a&gt;.frag, 8x8", "512 bits on 128", "auto registers, ", "the time of nagapipe"]
        .into_iter()
        .for_each(|part| assert_has(&plot, part));
}

#[test]
fn senseless_options_are_refused_by_name() {
    let folder = Folder::with(&[("a.frag", GRADIENT)]);
    for (options, name) in [
        ("--runs 0", "--runs"),
        ("--vector-widths 128,64", "`64`"),
        ("--passes gvm", "`gvm`"),
        ("--plot a.png", ".svg"),
    ] {
        assert_has(&folder.run(&format!("bench a.frag {options}"), 2).err, name);
    }
}

#[test]
fn files_are_one_scene_if_they_can_be_and_several_if_not() {
    let vertex = "#version 330\nvoid main() { gl_Position = vec4(gl_VertexID & 1, gl_VertexID >> 1, 0, 1); }";
    let plain = "void main() { gl_FragColor = vec4(1); }";
    let folder =
        Folder::with(&[("a.vert", vertex), ("a.frag", plain), ("in/b.frag", GRADIENT), ("in/c.frag", GRADIENT)]);
    for (files, scenes) in [
        ("a.vert a.frag", json!(["a.frag"])),
        ("a.vert a.frag in/b.frag", json!(["a.frag", "in/b.frag"])),
        ("in", json!(["in/b.frag", "in/c.frag"])),
    ] {
        let rows = folder.run(&format!("bench {files} --size 8x8 --runs 1 --vector-width 256 --json"), 0).json();
        assert_eq!(json!(Vec::from_iter(rows.as_array().unwrap().iter().map(|row| &row["scene"]))), scenes);
    }
}

#[test]
fn a_plain_kernel_is_timed_and_has_no_pixels() {
    let folder = Folder::with(&[("a.comp", KERNEL)]);
    let rows = folder.run(&format!("bench a.comp {KERNEL_OPTIONS} --runs 2 --vector-widths 128,256 --json"), 0).json();
    let fields = ["baseline", "identical", "megapixels_per_second"].map(|key| &rows[1][key]);
    assert_eq!(json!(fields), json!(["128 bits", true, null]));
}
