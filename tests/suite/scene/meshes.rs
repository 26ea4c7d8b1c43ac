//! Meshes, with their own materials and with the user's shaders.

use image::RgbaImage;

use super::{BLUE, RED, SQUARE_OBJ, WHITE};
use crate::kit::command::{Folder, GREEN};

pub const FRONT: &str = "--camera 0,0 --size 64x64";

/// The strongest channel in the middle of each quarter of a square seen from the front, in reading order.
pub fn quarters(picture: &RgbaImage) -> String {
    let name = |[r, g, b, _]: [u8; 4]| match [r, g, b].map(|channel| channel > r.max(g).max(b) / 4 * 3 && channel > 80)
    {
        [true, false, false] => 'R',
        [false, true, false] => 'G',
        [false, false, true] => 'B',
        [true, true, true] => 'W',
        _ => '-',
    };
    [(22, 22), (42, 22), (22, 42), (42, 42)].iter().map(|&at| name(picture[at].0)).collect()
}

pub fn with_picture(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    folder.paint("paint job.png", &[[RED, GREEN], [BLUE, WHITE]]);
    folder
}

#[test]
fn an_objs_texture_stands_upright_under_every_kind_of_shader() {
    let wgsl = "@group(0) @binding(0) var map: texture_2d<f32>; @group(0) @binding(1) var filtering: sampler;
        @fragment fn shade(@location(2) at: vec2f) -> @location(0) vec4f { return textureSample(map, filtering, at); }";
    let viewer = "uniform sampler2D u_tex0; varying vec2 v_texcoord; varying vec3 v_normal;
        void main() {
        #if defined(MODEL_VERTEX_TEXCOORD) && !defined(MODEL_VERTEX_COLOR)
            gl_FragColor = texture2D(u_tex0, v_texcoord) * v_normal.z;
        #endif
        }";
    let vertex = "#version 330 core
        layout(location = 0) in vec2 aTexCoords; layout(location = 1) in vec3 aPos;
        uniform mat4 model, view, projection; out vec2 TexCoords;
        void main() { TexCoords = aTexCoords; gl_Position = projection * view * model * vec4(aPos, 1); }";
    let fragment = "#version 330 core
        in vec2 TexCoords; uniform sampler2D texture_diffuse1; uniform vec3 viewPos; out vec4 c;
        void main() { c = texture(texture_diffuse1, TexCoords) * float(viewPos.z > 1.0 && gl_FrontFacing); }";
    let folder = with_picture(&[
        ("a.obj", &format!("mtllib a.mtl\nusemtl paint\n{SQUARE_OBJ}")),
        ("a.mtl", "newmtl paint\nKd 0 0 0\nmap_Kd -s 1 1 1 C:\\Art\\Paint Job.PNG"),
        ("a.wgsl", wgsl),
        ("viewer.frag", viewer),
        ("tutorial.vs", vertex),
        ("tutorial.fs", fragment),
    ]);
    for shaders in ["", "a.wgsl", "viewer.frag", "tutorial.vs tutorial.fs"] {
        assert_eq!(quarters(&folder.render(&format!("a.obj {shaders} {FRONT}"))), "RGBW", "{shaders}");
    }
    assert_eq!(quarters(&folder.render("a.obj --spin 90 --time 2 --camera 0,0 --size 64x64")), "GRWB");
}

#[test]
fn a_ply_draws_the_same_as_text_and_in_either_byte_order() {
    let header = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\nproperty uchar red\nproperty uchar green\n\
        property uchar blue\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n";
    let vertices =
        [([-1f32, -1.0, 0.0], BLUE), ([1.0, -1.0, 0.0], BLUE), ([1.0, 1.0, 0.0], RED), ([-1.0, 1.0, 0.0], RED)];
    let rows = vertices.map(|([x, y, z], [r, g, b, _])| format!("{x} {y} {z} {r} {g} {b}\n")).concat();
    let folder = Folder::with(&[("text.ply", &format!("ply\nformat ascii 1.0\n{header}{rows}4 0 1 2 3"))]);
    let expected = folder.render(&format!("text.ply {FRONT}"));
    assert_eq!(quarters(&expected), "RRBB");
    for (order, bytes) in [("little", u32::to_le_bytes as fn(u32) -> [u8; 4]), ("big", u32::to_be_bytes)] {
        let mut file = format!("ply\nformat binary_{order}_endian 1.0\n{header}").into_bytes();
        for (position, color) in vertices {
            file.extend(position.map(f32::to_bits).map(bytes).as_flattened().iter().chain(&color[..3]));
        }
        file.extend([4].iter().chain([0, 1, 2, 3].map(bytes).as_flattened()));
        folder.write("binary.ply", file);
        assert_eq!(folder.render(&format!("binary.ply {FRONT}")), expected);
    }
}

#[test]
fn an_objs_short_and_long_forms_draw_as_its_plain_ones() {
    let corners = |color: &str| ["-1 -1", "1 -1", "1 1", "-1 1"].map(|at| format!("v {at} 0 {color}\n")).concat();
    let obj = |color: &str, rest: &str| format!("mtllib a.mtl\n{}{rest}", corners(color));
    let draw = |obj: String, mtl: &str| Folder::with(&[("a.obj", &obj), ("a.mtl", mtl)]).render("a.obj");
    let plain = obj("1 1 0", "vt 1 0\nusemtl a\nf 1/1 2/1 3/1\nusemtl b\nl 3 4\nl 4 1\nl 1 2");
    let plain = draw(plain, "newmtl a\nKd 0.5 0.5 0.5\nnewmtl b\nKd 1 0 0");
    let odd = obj("1 1 0 1", "vt 1\nusemtl Material #1 # grey\nf 1/1 2/1 3/1\nusemtl Material #2\nl 3 4 1 2");
    let materials = "newmtl\nnewmtl Material #1\nKd 0.5\nKa spectral a.rfl\nmap_Kd\nnewmtl Material #2\nKd 1 0 0\nKs 1";
    assert_eq!(draw(odd, materials), plain);

    let broken = Folder::with(&[("a.obj", "v 0 0 \\\n0\nl 1 1 1 1\n\nv 0 zero 0\nv 0 0 0")]);
    broken.assert_refused("a.obj", &["a.obj:5"]);
}

#[test]
fn materials_whose_names_cannot_be_told_apart_are_refused() {
    let folder = Folder::with(&[("a.obj", &format!("mtllib a.mtl\n{SQUARE_OBJ}"))]);
    folder.write("a.mtl", b"newmtl \xc4\xf3\xe1\nnewmtl \xcb\xe5\xe4");
    folder.assert_refused("a.obj", &["a.mtl", "UTF-8"]);
}

#[test]
fn a_ply_may_give_texture_coordinates_to_its_faces() {
    let ply = "ply\nformat ascii 1.0\ncomment TextureFile paint job.png\nelement vertex 4\nproperty float x\n\
        property float y\nproperty float z\nelement face 2\nproperty list uchar int vertex_indices\n\
        property list uchar float texcoord\nend_header\n-1 -1 0\n1 -1 0\n1 1 0\n-1 1 0\n\
        3 0 1 2 6 0 0 1 0 1 1\n3 0 2 3 6 2 0 3 1 2 1\n";
    assert_eq!(quarters(&with_picture(&[("a.ply", ply)]).render(&format!("a.ply {FRONT}"))), "RGBW");
}

/// Each pair of files, as people have them and as plainly as can be, must draw the same.
#[test]
fn untidy_meshes_draw_as_tidy_ones() {
    let square =
        |extra: &str| ["-1 -1", "1 -1", "1 1", "-1 1"].map(|at| format!("v {at} 0 {extra}\n")).concat() + "f 1 2 3 4\n";
    let with = |library: &str| format!("mtllib {library}\nusemtl a\n{SQUARE_OBJ}");
    let ply = |vertex: &str, face: &str, rows: &str| {
        format!(
            "ply\nformat ascii 1.0\nelement vertex 4\nproperty double x\nproperty double y\nproperty double z\n{vertex}\
            {face}\nend_header\n{rows}"
        )
    };
    let faces = "element face 1\nproperty list uchar int vertex_indices";
    let corners = "-1 -1 0\n1 -1 0\n1 1 0\n-1 1 0\n";
    let colored = "property uchar red\nproperty uchar green\nproperty uchar blue\n";
    let facet = |corners: [&str; 3]| {
        format!(
            "facet normal 0 0 0\nouter loop\n{}endloop\nendfacet\n",
            corners.map(|at| format!("VERTEX {at} 0\n")).concat()
        )
    };
    let stl = format!("solid a\n{}{}endsolid", facet(["-1 -1", "1 -1", "1 1"]), facet(["-1 -1", "1 1", "-1 1"]));
    let folder = with_picture(&[
        ("d.mtl", "newmtl a\nKd 0 1 0\nd 0.25"),
        ("tr.mtl", "newmtl a\nKd 0 1 0\nTr 0.75"),
        ("green.mtl", "newmtl a\nKd 0 1 0"),
        ("gone.mtl", "newmtl a\nKd 0 1 0\nmap_Kd gone.png"),
    ]);
    for (name, untidy, tidy) in [
        ("a.obj", square("0 51 255"), square("0 0.2 1")),
        ("a.obj", square("0.25"), square("")),
        ("a.obj", with("tr.mtl"), with("d.mtl")),
        ("a.obj", with("gone.mtl"), with("green.mtl")),
        ("a.obj", format!("usemtl a\n{SQUARE_OBJ}mtllib green.mtl"), with("green.mtl")),
        (
            "a.obj",
            square("").replace("f 1 2 3 4", "vn -nan(ind) 0 1.#QNAN\nvn 0 0 1\nf 1//1 2//2 3//1\rf 1 3 4"),
            square(""),
        ),
        ("a.obj", square("").replace("f 1 2 3 4", ""), square("").replace("f 1", "p 1")),
        ("a.obj", square("").replace("v -1", "v 49999999").replace("v 1", "v 50000001"), square("")),
        ("a.stl", stl, square("")),
        (
            "a.ply",
            ply("", faces, &(corners.replace("-1 0", "99999999 0").replace(" 1 0", " 100000001 0") + "4 0 1 2 3")),
            square(""),
        ),
        ("a.ply", ply("property int64 label\n", faces, &(corners.replace('\n', " 7\n") + "4 0 1 2 3")), square("")),
        ("a.ply", ply("", &faces.replace("face", "tristrips"), &format!("{corners}5 1 2 0 3 -1")), square("")),
        ("a.ply", ply("", &format!("{faces}\n{colored}"), &format!("{corners}4 0 1 2 3 0 51 255")), square("0 0.2 1")),
        (
            "a.ply",
            ply(&colored.replace("uchar", "float"), faces, &(corners.replace('\n', " 0 51 255\n") + "4 0 1 2 3")),
            square("0 0.2 1"),
        ),
    ] {
        folder.write(name, &untidy);
        folder.write("tidy.obj", tidy);
        let picture = folder.render(&format!("{name} --size 48x48"));
        assert!(picture.pixels().any(|pixel| *pixel != picture[(0, 0)]), "{untidy}");
        assert!(picture == folder.render("tidy.obj --size 48x48"), "{untidy}");
    }
    folder.write("a.obj", with("gone.mtl"));
    assert!(
        folder
            .ends_with(0, "render a.obj --size 1x1")
            .contains("warning: gone.mtl: cannot find the texture `gone.png`")
    );
}

#[test]
fn a_binary_stl_may_start_as_text_does() {
    let facet = [[0f32; 3], [-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0]];
    let folder = Folder::with(&[("a.obj", &SQUARE_OBJ.replace(" 4/4", "").replace("v -1 1 0\n", ""))]);
    folder.write(
        "a.STL",
        [format!("{:80}", "solid part").as_bytes(), &[1, 0, 0, 0], bytemuck::cast_slice(&facet), &[0, 0]].concat(),
    );
    assert!(folder.render("a.STL") == folder.render("a.obj"));
    folder.write("cut.stl", &folder.read("a.STL")[..100]);
    folder.assert_refused("cut.stl", &["cut.stl", "cut short"]);
}

#[test]
fn faces_pick_among_a_plys_textures_and_may_lack_an_objs_coordinates() {
    let ply = "ply\nformat ascii 1.0\ncomment TextureFile blue.png\ncomment TextureFile red.png\nelement vertex 4\n\
        property float x\nproperty float y\nproperty float z\nelement face 2\nproperty list uchar int vertex_indices\n\
        property int texnumber\nend_header\r\n-1 -1 0\n1 -1 0\n1 1 0\n-1 1 0\n3 0 1 2 1\n3 0 2 3 0\n";
    let obj = format!("mtllib a.mtl\nusemtl a\n{SQUARE_OBJ}v 0 0 0\nf 1 2 5");
    let folder = with_picture(&[("a.ply", ply), ("a.obj", &obj), ("a.mtl", "newmtl a\nmap_Kd -o 0.5 0 paint job.png")]);
    folder.write("b.ply", ply.replace("vertex_indices", "corners"));
    folder.assert_refused("b.ply", &["b.ply", "vertex_indices"]);
    folder.paint("blue.png", &[[BLUE]]);
    folder.paint("red.png", &[[RED]]);
    let faces = quarters(&folder.render(&format!("a.ply {FRONT}")));
    assert!(faces.starts_with('B') && faces.ends_with('R'), "{faces}");
    assert!(quarters(&folder.render(&format!("a.obj {FRONT}"))).starts_with("GR"));
}

#[test]
fn a_wireframe_lies_over_every_kind_of_shader() {
    let wgsl = "@fragment fn shade() -> @location(0) vec4f { return vec4f(0, 0, 1, 1); }";
    let folder =
        Folder::with(&[("a.obj", SQUARE_OBJ), ("a.wgsl", wgsl), ("a.frag", "void main() { gl_FragColor = vec4(1); }")]);
    for shader in ["", "a.wgsl", "a.frag"] {
        let scene = format!("a.obj {shader} --camera 50,30 --size 64x64");
        let plain = folder.render(&scene);
        let wired = folder.render(&format!("{scene} --wireframe"));
        let changed = Vec::from_iter(wired.pixels().zip(plain.pixels()).filter(|(a, b)| a != b).map(|(a, _)| a.0));
        assert!((130..220).contains(&changed.len()), "{shader}: {}", changed.len());
        assert!(changed.iter().all(|pixel| *pixel == [255, 128, 0, 255]));
    }
}

#[test]
fn a_panorama_lights_a_mesh_from_its_own_side_and_shows_behind_it() {
    let folder =
        Folder::with(&[("a.obj", &format!("mtllib a.mtl\nusemtl a\n{SQUARE_OBJ}")), ("a.mtl", "newmtl a\nKd 1 1 1")]);
    // The left half is towards -z.
    let halves = image::RgbaImage::from_fn(64, 32, |x, _| if x < 32 { RED.into() } else { BLUE.into() });
    halves.save(folder.path("sky.png")).unwrap();
    for (camera, face, behind) in [("0,0", "BBBB", 0), ("180,0", "RRRR", 2)] {
        let picture = folder.render(&format!("a.obj --environment sky.png --camera {camera} --size 64x64"));
        assert_eq!(quarters(&picture), face);
        assert!(picture[(0, 0)][behind] > 200 && picture[(0, 0)][2 - behind] < 80);
    }
}

#[test]
fn normals_that_lack_a_component_are_computed() {
    let ply = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n\
        property float nx\nproperty float ny\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n\
        -1 -1 0 1 0\n1 -1 0 1 0\n0 1 0 1 0\n3 0 1 2\n";
    let shader = "varying vec3 v_normal; void main() { gl_FragColor = vec4(v_normal.xzy, 1); }";
    Folder::with(&[("a.ply", ply), ("a.frag", shader)]).assert_green("a.ply a.frag --camera 0,0,8");
}
