//! Wavefront OBJ.

use std::path::Path;

use glam::{DVec2, DVec3};
use rustc_hash::FxHashMap;

use super::soup::{Corner, Group, Soup};
use super::statements::{Statement, statements};
use super::{Contents, Material, broken, mtl};
use crate::scene::files::decode;
use crate::scene::{Error, Files};

/// What each index of a corner counts: its keyword, and its name in messages.
const LISTS: [(&str, &str); 3] = [("v", "vertex"), ("vt", "texture coordinate"), ("vn", "normal")];

pub(super) fn read(files: &mut Files, path: &Path, bytes: &[u8]) -> Result<Contents, Error> {
    let text = decode(bytes);
    let mut contents = Contents::new(Vec::new());
    // A face may come before its vertices, and a material before its library.
    let mut reader = Reader::default();
    for statement in statements(&text) {
        match statement.keyword() {
            "mtllib" => {
                for (name, material) in library(files, path, statement.name(), &mut contents.warnings)? {
                    reader.materials.insert(name, contents.materials.len());
                    contents.materials.push(material);
                }
            }
            "curv" | "surf" => contents.warnings.push(format!("{}: its curves are not drawn", path.display())),
            keyword => {
                reader.totals.iter_mut().zip(LISTS).for_each(|(total, list)| *total += i64::from(keyword == list.0))
            }
        }
    }
    reader.start_group(None);
    for statement in statements(&text) {
        reader.take(&statement).map_err(|cause| broken(path, Some(statement.line), cause))?;
    }
    Ok(Contents { primitives: reader.soup.into_primitives(), ..contents })
}

fn library(
    files: &mut Files,
    owner: &Path,
    line: &str,
    warnings: &mut Vec<String>,
) -> Result<Vec<(String, Material)>, Error> {
    // The line is one name with spaces in it, or several names.
    let whole = files.find_beside(owner, line.trim_matches('"'));
    let several = || line.split(' ').filter_map(|name| files.find_beside(owner, name)).collect();
    let paths: Vec<_> = whole.map_or_else(several, |path| vec![path]);
    if paths.is_empty() {
        warnings.push(format!("{}: cannot find the materials in `{line}`, so they are grey", owner.display()));
    }
    let libraries = paths.iter().map(|path| mtl::read(path, &files.bytes(path)?));
    Ok(libraries.collect::<Result<Vec<_>, _>>()?.concat())
}

#[derive(Default)]
struct Reader {
    soup: Soup,
    materials: FxHashMap<String, usize>,
    /// How long each of [`LISTS`] is in the whole file.
    totals: [i64; 3],
}

impl Reader {
    fn start_group(&mut self, material: Option<usize>) {
        self.soup.groups.push(Group { material, ..Group::default() });
    }

    fn group(&mut self) -> &mut Group {
        self.soup.groups.last_mut().expect("reading starts with a group")
    }

    fn take(&mut self, statement: &Statement) -> Result<(), String> {
        let soup = &mut self.soup;
        match statement.keyword() {
            "v" => {
                let numbers = statement.numbers(3)?;
                // A fourth number alone is a weight, which only curves have a use for.
                if let [_, _, _, red, green, blue, ..] = numbers[..] {
                    soup.colors.resize(soup.positions.len(), [1.0; 4]);
                    soup.colors.push([red as f32, green as f32, blue as f32, 1.0]);
                }
                soup.positions.push(DVec3::from_slice(&numbers));
            }
            "vt" => {
                let numbers = statement.numbers(1)?;
                soup.uvs.push(DVec2::new(numbers[0], numbers.get(1).copied().unwrap_or(0.0)).as_vec2());
            }
            "vn" => soup.normals.push(DVec3::from_slice(&statement.numbers(3)?).as_vec3()),
            "usemtl" => self.start_group(self.materials.get(statement.name()).copied()),
            "o" | "g" => {
                let material = self.group().material;
                self.start_group(material);
            }
            keyword @ ("f" | "l" | "p") => {
                let corners = statement.words().map(|word| self.corner(word)).collect::<Result<Vec<_>, _>>()?;
                let sides = if keyword == "f" { corners.len().max(1) } else { 1 + usize::from(keyword == "l") };
                corners.windows(sides).for_each(|face| self.group().add(face.iter().copied()));
            }
            _ => {}
        }
        Ok(())
    }

    fn corner(&self, word: &str) -> Result<Corner, String> {
        let so_far = [self.soup.positions.len(), self.soup.uvs.len(), self.soup.normals.len()];
        let mut indices = [Corner::ABSENT; 3];
        for (list, text) in (0..3).zip(word.split('/')) {
            // Exporters write 0, or any number, for an attribute that they leave out.
            if list > 0 && (matches!(text, "" | "0") || self.totals[list] == 0) {
                continue;
            }
            let index: i64 = text.parse().map_err(|_| format!("`{word:.40}` is not a corner"))?;
            let count = if index < 0 { so_far[list] as i64 } else { self.totals[list] };
            if index == 0 || !(-count..=count).contains(&index) {
                return Err(format!("there is no {} {index}: there are {count}, counted from 1", LISTS[list].1));
            }
            indices[list] = if index < 0 { count + index } else { index - 1 } as u32;
        }
        let [position, uv, normal] = indices;
        Ok(Corner { position, uv, normal, color: position })
    }
}
