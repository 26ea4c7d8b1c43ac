//! A file gives the same picture however an editor or another system has saved it.

use super::{SQUARE_OBJ, export, pass};
use crate::kit::command::Folder;

/// `text` has an `@` in a comment, where any bytes may be.
fn variants(text: &str) -> Vec<Vec<u8>> {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
    };
    let mut variants = vec![
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{text}").into(),
        format!("\n\n{}", text.trim_end()).into(),
        text.replace("  ", "\t").into(),
        text.replace('@', "全部 é ☃").into(),
        text.bytes().map(|byte| if byte == b'@' { 0xe9 } else { byte }).collect(),
    ];
    // Shift-JIS, in which the last byte is that of a backslash. Two bytes of the second also pass for UTF-8.
    let pieces = Vec::from_iter(text.split('@').map(str::as_bytes));
    variants.extend([&b"\x95\x5c"[..], b"\x89\xc2\x94\x5c"].map(|comment| pieces.join(comment)));
    variants.extend([u16::to_le_bytes, u16::to_be_bytes].map(utf16));
    variants
}

/// Saves each variant of `files`, the first with an upper-case extension, and renders that one.
fn assert_all_draw_the_same(files: &[(&str, &str)]) {
    assert_draw_the_same(files, |_| true);
}

fn assert_draw_the_same(files: &[(&str, &str)], applies: fn(&[u8]) -> bool) {
    let folder = Folder::with(files);
    let expected = folder.render(files[0].0);
    assert!(expected.pixels().any(|pixel| *pixel != expected[(0, 0)]));
    let name = files[0].0.to_uppercase();
    for (number, main) in variants(files[0].1).into_iter().enumerate().filter(|(_, main)| applies(main)) {
        folder.write(&name, main);
        files[1..].iter().for_each(|(name, text)| folder.write(name, &variants(text)[number]));
        assert_eq!(folder.render(&name), expected, "variant {number}");
    }
}

const TOY: &str =
    "// @\n#define HALF(x) \\\n  (0.5 * x)\nvoid mainImage(out vec4 c, vec2 p) { // @\n  c = HALF(p.xyxy) / 8.0;\n}\n";

#[test]
fn a_glsl_shader_and_its_include() {
    assert_all_draw_the_same(&[("a.frag", "#version 300 es\n#include \"b.glsl\" // @\n"), ("b.glsl", TOY)]);
}

#[test]
fn a_wgsl_shader() {
    let shader = "// @\n@fragment fn shade(@builtin(position) p: vec4f) -> @location(0) vec4f {\n  return p / 16;\n}\n";
    // Attributes start with the same sign.
    let folder = Folder::with(&[("a.wgsl", shader)]);
    let expected = folder.render("a.wgsl");
    for variant in [
        shader.replace('\n', "\r\n").into(),
        format!("\u{feff}{shader}").into(),
        [b"// \xe9\r", shader.as_bytes()].concat(),
    ] {
        folder.write("A.WGSL", variant);
        assert_eq!(folder.render("A.WGSL"), expected);
    }
}

#[test]
fn an_export() {
    let code = TOY.replace('\n', "\r\n").replace("  ", " ");
    // JSON is Unicode, so only the variants that keep its escapes apply.
    assert_draw_the_same(&[("a.json", &export(&[pass("image", "", &code, &[])]))], |bytes| {
        !bytes.contains(&0x95) && !bytes.contains(&0x94)
    });
}

#[test]
fn a_ply() {
    let header = "ply\nformat ascii 1.0\ncomment @\nelement vertex 3\nproperty float x\nproperty float y\n";
    let rest = "element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0\n1 0\n0  1\n3 0 1 2\n";
    assert_all_draw_the_same(&[("a.ply", &format!("{header}{rest}"))]);
}

#[test]
fn an_obj_and_its_materials() {
    let obj = format!(
        "v  0 0 1 # @\nmtllib  a.mtl\nusemtl  red\n{}",
        SQUARE_OBJ.replace("f 1/1 2/2 3/3 4/4", "f  -4/1 -3/2 \\\n  -2/3 -1/4")
    );
    assert_all_draw_the_same(&[("a.obj", &obj), ("a.mtl", "newmtl  red\n# @\nKd  1 0 0\n")]);
    let centre = Folder::with(&[("a.obj", &obj), ("a.mtl", "newmtl red\nKd 1 0 0")]).render("a.obj")[(8, 8)];
    assert!(centre[0] / 2 > centre[1]);
}
