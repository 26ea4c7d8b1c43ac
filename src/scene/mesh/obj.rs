//! Wavefront OBJ, with its MTL files.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use tobj::LoadError;
use wgpu::PrimitiveTopology;

use super::{Alpha, Contents, Map, Material, Primitive};
use crate::scene::files::decode;
use crate::scene::{Error, Files};

pub(super) fn read(files: &mut Files, path: &Path, bytes: &[u8]) -> Result<Contents, Error> {
    let libraries = RefCell::new(Libraries { files, owners: Vec::new(), warnings: Vec::new(), error: None });
    let options = tobj::LoadOptions { single_index: true, ..Default::default() };
    let load_library = |name: &Path| Ok(libraries.borrow_mut().load(path, &name.to_string_lossy()));
    let (models, materials) = parse(path, bytes, |reader| tobj::load_obj_buf(reader, &options, load_library))?;
    let Libraries { owners, warnings, error, .. } = libraries.into_inner();
    error.map_or(Ok(()), Err)?;
    let materials = materials.iter().flatten().zip(&owners).map(|(given, owner)| material(given, owner)).collect();
    let primitives = models.iter().flat_map(|model| primitives(&model.mesh)).collect();
    Ok(Contents { materials, warnings, ..Contents::new(primitives) })
}

/// Runs one of tobj's parsers on a tidied copy of the file, and finds the line where it stopped.
fn parse<T>(
    path: &Path,
    bytes: &[u8],
    parser: impl FnOnce(&mut Cursor<String>) -> Result<T, LoadError>,
) -> Result<T, Error> {
    let (text, line_ends) = tidy(&decode(bytes));
    let broken = |at: usize, cause: String| {
        let line = Some(1 + line_ends.partition_point(|&end| end < at));
        Error::File { path: path.into(), line, cause: format!("broken mesh: {cause}") }
    };
    // tobj would give no line, and overflows on some.
    bad_index(&text).map_or(Ok(()), |(end, cause)| Err(broken(end, cause)))?;
    let mut reader = Cursor::new(text);
    parser(&mut reader).map_err(|cause| broken(reader.position() as usize, cause.to_string()))
}

/// Where the first statement with an index out of range ends in tidied text, and what is wrong with it.
fn bad_index(text: &str) -> Option<(usize, String)> {
    const KINDS: [(&str, &str); 3] = [("v ", "vertex"), ("vt ", "texture coordinate"), ("vn ", "normal")];
    let totals = KINDS.map(|(key, _)| text.lines().filter(|line| line.starts_with(key)).count() as i64);
    let (mut end, mut so_far) = (0, [0; 3]);
    for line in text.split_inclusive('\n') {
        end += line.len();
        so_far.iter_mut().zip(KINDS).for_each(|(count, (key, _))| *count += i64::from(line.starts_with(key)));
        let corners = line.strip_prefix("f ").or(line.strip_prefix("l ")).unwrap_or_default().split_whitespace();
        for (kind, index) in corners.flat_map(|corner| (0..3).zip(corner.split('/'))) {
            let Ok(index) = index.parse::<i64>() else { continue };
            let count = if index < 0 { so_far[kind] } else { totals[kind] };
            // Exporters write 0, or any number, for an attribute that they leave out.
            let is_left_out = kind > 0 && (index == 0 || totals[kind] == 0);
            if !is_left_out && (index == 0 || !(-count..=count).contains(&index)) {
                return Some((
                    end,
                    format!("there is no {} {index}: there are {count}, counted from 1", KINDS[kind].1),
                ));
            }
        }
    }
    None
}

/// The text as tobj wants it, without comments or continued lines, and where in that each of the file's lines ends.
fn tidy(text: &str) -> (String, Vec<usize>) {
    let (mut tidied, mut line_ends) = (String::with_capacity(text.len()), Vec::new());
    let text = text.replace("\r\n", "\n");
    let mut words = Vec::new();
    for line in text.split(['\n', '\r']) {
        match line.trim().split_once(char::is_whitespace) {
            Some((key, rest)) if NAMING.contains(&key) => words.extend([key, name_in(rest.trim_start())]),
            _ => words.extend(line.split_whitespace().take_while(|word| !word.starts_with('#'))),
        }
        if let Some(last) = words.pop_if(|last| last.ends_with('\\')) {
            words.extend(last.strip_suffix('\\').filter(|word| !word.is_empty()));
        } else {
            restate(&words, |statement| tidied.extend([&statement.join(" "), "\n"]));
            words.clear();
        }
        line_ends.push(tidied.len());
    }
    (tidied, line_ends)
}

/// The statements that end in a name, which may hold spaces.
const NAMING: [&str; 7] = ["mtllib", "usemtl", "newmtl", "map_Kd", "map_Ke", "map_d", "norm"];
/// The other statements that are used. A mistake in one that is not used does no harm, so tobj never sees those.
const USED: [&str; 10] = ["v", "vt", "vn", "f", "o", "g", "d", "Ns", "Pm", "Pr"];

/// Cuts off a comment. 3ds Max's `Material #25` has none.
fn name_in(text: &str) -> &str {
    let opens_comment = |&at: &usize| {
        text[..at].ends_with(char::is_whitespace) && !text[at + 1..].starts_with(|next: char| next.is_ascii_digit())
    };
    text.match_indices('#').map(|(at, _)| at).find(opens_comment).map_or(text, |at| text[..at].trim_end())
}

/// Puts a statement into forms that tobj reads rightly. It would fill a polyline, and panic on a short colour.
fn restate(words: &[&str], mut emit: impl FnMut(&[&str])) {
    match *words {
        ["v", _, _, _, _, _, _, _alpha] => emit(&words[..7]),
        ["vt", u] => emit(&["vt", u, "0"]),
        ["l", ref points @ ..] => points.windows(2).for_each(|ends| emit(&["l", ends[0], ends[1]])),
        [key @ ("Kd" | "Ke"), red] => emit(&[key, red, red, red]),
        [key @ ("Kd" | "Ke"), red, green] => emit(&[key, red, green, red]),
        ["Kd" | "Ke", _, _, _, ..] => emit(words),
        [key @ ("usemtl" | "newmtl")] => emit(&[key, "(null)"]),
        [key, _, ..] if NAMING.contains(&key) => emit(words),
        [key, ..] if USED.contains(&key) => emit(words),
        _ => {}
    }
}

struct Libraries<'a> {
    files: &'a mut Files,
    /// The file that each material came from.
    owners: Vec<PathBuf>,
    warnings: Vec<String>,
    error: Option<Error>,
}

impl Libraries<'_> {
    fn load<Names: Default + FromIterator<(String, usize)>>(
        &mut self,
        owner: &Path,
        line: &str,
    ) -> (Vec<tobj::Material>, Names) {
        // The line is one name with spaces in it, or several names.
        let whole = self.files.find_beside(owner, line.trim_matches('"'));
        let several = || line.split(' ').filter_map(|name| self.files.find_beside(owner, name)).collect();
        let paths: Vec<PathBuf> = whole.map_or_else(several, |path| vec![path]);
        if paths.is_empty() {
            self.warnings.push(format!("{}: cannot find the materials in `{line}`, so they are grey", owner.display()));
        }
        let mut materials = Vec::new();
        for path in paths {
            match self.files.bytes(&path).and_then(|bytes| parse(&path, &bytes, tobj::load_mtl_buf)) {
                Ok((found, _)) => {
                    self.owners.extend(found.iter().map(|_| path.clone()));
                    materials.extend(found);
                }
                Err(error) => self.error = Some(error),
            }
        }
        let mut seen = HashSet::new();
        let garbled = materials.iter().filter(|material| material.name.contains(char::REPLACEMENT_CHARACTER));
        if !garbled.map(|material| &material.name).all(|name| seen.insert(name)) {
            let cause =
                format!("the names in `{line}` are not UTF-8 and cannot be told apart: save both files as UTF-8");
            self.error = Some(Error::file(owner, cause));
        }
        let names = materials.iter().enumerate().map(|(at, material)| (material.name.clone(), at)).collect();
        (materials, names)
    }
}

fn primitives(mesh: &tobj::Mesh) -> Vec<Primitive> {
    let count = mesh.positions.len() / 3;
    // Where only some faces have an attribute, nothing tells which.
    let whole = |values: &[f32], each: usize| if values.len() == each * count { values.to_vec() } else { Vec::new() };
    let empty = |topology| Primitive {
        positions: bytemuck::cast_slice(&mesh.positions).to_vec(),
        normals: bytemuck::cast_slice(&whole(&mesh.normals, 3)).to_vec(),
        uvs: bytemuck::cast_slice(&whole(&mesh.texcoords, 2)).to_vec(),
        colors: whole(&mesh.vertex_color, 3).as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 1.0]).collect(),
        indices: Vec::new(),
        topology,
        material: mesh.material_id,
    };
    let mut faces = empty(PrimitiveTopology::TriangleList);
    if mesh.face_arities.is_empty() {
        return vec![Primitive { indices: mesh.indices.clone(), ..faces }];
    }
    let (mut lines, mut rest) = (Vec::new(), &mesh.indices[..]);
    for corners in mesh.face_arities.iter().map_while(|&arity| rest.split_off(..arity as usize)) {
        if corners.len() == 2 { lines.extend(corners) } else { faces.add_polygon(corners) }
    }
    let lines = (!lines.is_empty()).then(|| Primitive { indices: lines, ..empty(PrimitiveTopology::LineList) });
    [faces].into_iter().chain(lines).collect()
}

fn material(given: &tobj::Material, owner: &Path) -> Material {
    let default = Material::default();
    let linear = |color: [f32; 3]| color.map(|channel| libm::powf(channel.max(0.0), Material::SRGB_GAMMA));
    let extra = |key: &str| given.unknown_param.get(key);
    let number = |key: &str| extra(key)?.parse::<f32>().ok();
    let map = |line: Option<&String>| line.map(|line| Map::named(owner, file_name(line)));
    let (base_map, emissive_map) = (map(given.diffuse_texture.as_ref()), map(extra("map_Ke")));
    // Exporters write any `Kd` beside a texture, black included.
    let color = if base_map.is_some() { Some([1.0; 3]) } else { given.diffuse.map(linear) };
    let opacity = given.dissolve.unwrap_or(1.0).clamp(0.0, 1.0);
    // The usual match of a Phong exponent to a microfacet roughness.
    let glossy = given.shininess.map(|exponent| (2.0 / (exponent.max(0.0) + 2.0)).sqrt().sqrt());
    Material {
        base_color: color.map_or(default.base_color, |[r, g, b]| [r, g, b, opacity]),
        emissive: if emissive_map.is_some() { [1.0; 3] } else { given.emissive.map_or([0.0; 3], linear) },
        metallic: number("Pm").unwrap_or(0.0),
        roughness: number("Pr").or(glossy).unwrap_or(default.roughness),
        alpha: match given.dissolve_texture {
            _ if opacity < 1.0 => Alpha::Blend,
            Some(_) => Alpha::Cutoff(0.5),
            None => Alpha::Opaque,
        },
        maps: [base_map, None, map(extra("norm")), emissive_map, None],
        ..default
    }
}

/// The file in a line such as `-s 2 2 1 -clamp on old wood.png`.
fn file_name(mut line: &str) -> &str {
    let mut in_option = false;
    while let Some((word, rest)) = line.split_once(char::is_whitespace) {
        let is_value = word.parse::<f32>().is_ok() || ["on", "off", "r", "g", "b", "m", "l", "z"].contains(&word);
        in_option = word.starts_with('-') || in_option && is_value;
        if !in_option {
            break;
        }
        line = rest.trim_start();
    }
    line.trim_matches('"')
}
