//! Stanford PLY, as text or in either byte order.

use std::collections::BTreeMap;
use std::path::Path;

use glam::{DVec2, DVec3};
use rustc_hash::FxHashMap;

use super::soup::{Corner, Group, Soup};
use super::statements::number;
use super::{Contents, Map, Material, broken};
use crate::scene::Error;
use crate::scene::files::decode;

/// A type of number: its two names, its size, the value that stands for 1 in a colour, and how it is read.
struct Number([&'static str; 2], usize, f64, fn([u8; 8]) -> f64);

const NUMBERS: [Number; 10] = [
    Number(["char", "int8"], 1, 127.0, |bytes| f64::from(u64::from_le_bytes(bytes) as i8)),
    Number(["uchar", "uint8"], 1, 255.0, |bytes| f64::from(bytes[0])),
    Number(["short", "int16"], 2, 32767.0, |bytes| f64::from(u64::from_le_bytes(bytes) as i16)),
    Number(["ushort", "uint16"], 2, 65535.0, |bytes| f64::from(u64::from_le_bytes(bytes) as u16)),
    Number(["int", "int32"], 4, 255.0, |bytes| f64::from(u64::from_le_bytes(bytes) as i32)),
    Number(["uint", "uint32"], 4, 255.0, |bytes| f64::from(u64::from_le_bytes(bytes) as u32)),
    Number(["long", "int64"], 8, 255.0, |bytes| i64::from_le_bytes(bytes) as f64),
    Number(["ulong", "uint64"], 8, 255.0, |bytes| u64::from_le_bytes(bytes) as f64),
    Number(["float", "float32"], 4, 1.0, |bytes| f64::from(f32::from_bits(u64::from_le_bytes(bytes) as u32))),
    Number(["double", "float64"], 8, 1.0, f64::from_le_bytes),
];

/// The names of each number that a vertex may have: position, normal, uv, colour.
#[rustfmt::skip]
const VERTEX_PROPERTIES: [&[&str]; 12] = [
    &["x"], &["y"], &["z"], &["nx"], &["ny"], &["nz"], &["s", "u", "texture_u"], &["t", "v", "texture_v"],
    &["red", "r", "diffuse_red"], &["green", "g", "diffuse_green"], &["blue", "b", "diffuse_blue"], &["alpha", "a"],
];
const FIRST_COLOR: usize = 8;

struct Property<'a> {
    name: &'a str,
    /// The type of its length, if it is a list.
    length: Option<&'static Number>,
    number: &'static Number,
}

struct Element<'a> {
    name: &'a str,
    count: u64,
    properties: Vec<Property<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

struct Body<'a> {
    encoding: Encoding,
    rest: &'a [u8],
}

impl Body<'_> {
    fn read(&mut self, Number(_, size, _, convert): &Number) -> Option<f64> {
        if self.encoding == Encoding::Text {
            self.rest = self.rest.trim_ascii_start();
            let length = self.rest.iter().position(u8::is_ascii_whitespace).unwrap_or(self.rest.len());
            let number = number(str::from_utf8(&self.rest[..length]).ok()?)?;
            self.rest = &self.rest[length..];
            return Some(number);
        }
        let mut bytes = [0; 8];
        bytes[..*size].copy_from_slice(self.rest.split_off(..*size)?);
        if self.encoding == Encoding::BigEndian {
            bytes[..*size].reverse();
        }
        Some(convert(bytes))
    }

    /// Reads one row, giving each property's numbers to `take`.
    fn row(&mut self, element: &Element, values: &mut Vec<f64>, mut take: impl FnMut(usize, &[f64])) -> Option<()> {
        for (at, property) in element.properties.iter().enumerate() {
            values.clear();
            for _ in 0..property.length.map_or(Some(1.0), |length| self.read(length))? as u64 {
                values.push(self.read(property.number)?);
            }
            take(at, values);
        }
        Some(())
    }
}

pub(super) fn read(path: &Path, bytes: &[u8]) -> Result<Contents, Error> {
    const END: &[u8] = b"end_header";
    let from_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]).then(|| decode(bytes));
    let bytes = from_utf16.as_ref().map_or(bytes, String::as_bytes);
    let broken = |line, cause: String| broken(path, line, cause);
    let ends_header = |at: &usize| bytes[*at..].starts_with(END) && matches!(bytes[at - 1], b'\n' | b'\r');
    let end = (1..bytes.len()).find(ends_header).ok_or_else(|| broken(None, "there is no `end_header` line".into()))?;
    // Where lines end in a bare `\r`, a `\n` after the last is data.
    let after = &bytes[end + END.len()..];
    let blanks = after.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let line_end = if after[blanks..].starts_with(b"\r\n") && bytes[end - 1] == b'\n' { 2 } else { 1 };
    let mut body = Body { encoding: Encoding::Text, rest: after.get(blanks + line_end..).unwrap_or_default() };

    let header = decode(&bytes[..end]).replace("\r\n", "\n");
    let mut elements = Vec::new();
    let mut materials = Vec::new();
    for (number, line) in header.split(['\n', '\r']).enumerate() {
        if let Some(name) = line.strip_prefix("comment TextureFile ") {
            let mut material = Material::default();
            material.maps[0] = Some(Map::named(path, name.trim()));
            materials.push(material);
        }
        let understood = header_line(line, &mut elements, &mut body.encoding);
        understood.ok_or_else(|| broken(Some(number + 1), format!("cannot read `{}`", line.escape_debug())))?;
    }

    let mut soup = Soup::default();
    let mut faces = Faces::default();
    for element in elements.iter().filter(|element| !element.properties.is_empty()) {
        let outcome = match element.name {
            "vertex" => vertices(&mut body, element, &mut soup),
            _ => faces.read(&mut body, element),
        };
        outcome.ok_or_else(|| match body.rest.split(u8::is_ascii_whitespace).next() {
            Some(word @ [_, ..]) if body.encoding == Encoding::Text => {
                let before = decode(&bytes[..bytes.len() - body.rest.len()]).replace("\r\n", "\n");
                broken(Some(before.split(['\n', '\r']).count()), format!("`{:.40}` is not a number", decode(word)))
            }
            _ => broken(None, format!("the list of `{}` is cut short", element.name)),
        })?;
    }
    faces.move_to(&mut soup, materials.len()).map_err(|cause| broken(None, cause))?;
    Ok(Contents { materials, ..Contents::new(soup.into_primitives()) })
}

fn header_line<'a>(line: &'a str, elements: &mut Vec<Element<'a>>, encoding: &mut Encoding) -> Option<()> {
    let number = |name: &str| NUMBERS.iter().find(|Number(names, ..)| names.contains(&name));
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["format", "ascii", ..] => *encoding = Encoding::Text,
        ["format", "binary_little_endian", ..] => *encoding = Encoding::LittleEndian,
        ["format", "binary_big_endian", ..] => *encoding = Encoding::BigEndian,
        ["element", name, count] => elements.push(Element { name, count: count.parse().ok()?, properties: Vec::new() }),
        ["property", "list", length, item, name] => {
            elements.last_mut()?.properties.push(Property {
                name,
                length: Some(number(length)?),
                number: number(item)?,
            });
        }
        ["property", ty, name] => {
            elements.last_mut()?.properties.push(Property { name, length: None, number: number(ty)? })
        }
        ["format" | "element" | "property", ..] => return None,
        _ => {}
    }
    Some(())
}

/// Where an element's properties go in a row of [`VERTEX_PROPERTIES`].
struct Slots(Vec<Option<usize>>);

impl Slots {
    const EMPTY_ROW: [f64; 12] = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0];

    fn of(element: &Element) -> Slots {
        let slot = |property: &Property| VERTEX_PROPERTIES.iter().position(|names| names.contains(&property.name));
        Slots(element.properties.iter().map(slot).collect())
    }

    fn has(&self, slot: usize) -> bool {
        self.0.contains(&Some(slot))
    }

    fn fill(&self, row: &mut [f64; 12], element: &Element, property: usize, values: &[f64]) {
        if let (Some(slot), [value]) = (self.0[property], values) {
            row[slot] = value / if slot >= FIRST_COLOR { element.properties[property].number.2 } else { 1.0 };
        }
    }
}

fn vertices(body: &mut Body, element: &Element, soup: &mut Soup) -> Option<()> {
    let slots = Slots::of(element);
    // A normal that lacks a component is of no use, and is computed.
    let has_normal = (3..6).all(|component| slots.has(component));
    let [has_uv, has_color] = [6, FIRST_COLOR].map(|first| slots.has(first));
    let mut values = Vec::new();
    for _ in 0..element.count {
        let mut row = Slots::EMPTY_ROW;
        body.row(element, &mut values, |at, values| slots.fill(&mut row, element, at, values))?;
        let [x, y, z, nx, ny, nz, u, v, color @ ..] = row;
        soup.positions.push(DVec3::new(x, y, z));
        soup.normals.extend(has_normal.then_some(DVec3::new(nx, ny, nz).as_vec3()));
        soup.uvs.extend(has_uv.then_some(DVec2::new(u, v).as_vec2()));
        soup.colors.extend(has_color.then_some(color.map(|level| level as f32)));
    }
    // Converted laser scans keep colours of 8 bits in numbers of 16.
    let red = slots.0.iter().position(|slot| *slot == Some(FIRST_COLOR));
    let widening = red.map_or(1.0, |red| (element.properties[red].number.2 / 255.0) as f32);
    if widening > 1.0 && soup.colors.iter().flat_map(|color| &color[..3]).all(|level| level * widening < 1.001) {
        soup.colors.iter_mut().flatten().for_each(|level| *level = (*level * widening).min(1.0));
    }
    Some(())
}

#[derive(Default)]
struct Face {
    corners: Vec<u32>,
    /// MeshLab gives texture coordinates to each corner, and picks one of the textures.
    uvs: Vec<glam::Vec2>,
    texture: usize,
    color: Option<[f32; 4]>,
}

#[derive(Default)]
struct Faces(Vec<Face>);

impl Faces {
    /// Reads faces and strips, and reads past any other element.
    fn read(&mut self, body: &mut Body, element: &Element) -> Option<()> {
        let slots = Slots::of(element);
        let mut values = Vec::new();
        for _ in 0..element.count {
            let mut face = Face::default();
            let mut row = Slots::EMPTY_ROW;
            body.row(element, &mut values, |at, values| match (element.properties[at].name, values) {
                // A negative index must not become vertex 0.
                ("vertex_indices" | "vertex_index", _) => {
                    face.corners.extend(values.iter().map(|&at| at as i64 as u32))
                }
                ("texcoord", _) => face.uvs.extend(values.as_chunks().0.iter().map(|&uv| DVec2::from(uv).as_vec2())),
                ("texnumber", &[number]) => face.texture = number as i64 as usize,
                _ => slots.fill(&mut row, element, at, values),
            })?;
            face.color = slots.has(FIRST_COLOR).then(|| [0, 1, 2, 3].map(|channel| row[FIRST_COLOR + channel] as f32));
            match element.name {
                "face" => self.0.push(face),
                "tristrips" => {
                    let triangles = face.corners.split(|&at| at == u32::MAX).flat_map(super::primitive::strip);
                    self.0.extend(triangles.map(|corners| Face { corners: corners.into(), ..Face::default() }));
                }
                _ => {}
            }
        }
        Some(())
    }

    fn move_to(self, soup: &mut Soup, textures: usize) -> Result<(), String> {
        let count = soup.positions.len();
        if let Some(index) = self.0.iter().flat_map(|face| &face.corners).find(|&&index| index as usize >= count) {
            return Err(format!("a face uses vertex {index}, and there are only {count}"));
        }
        if !self.0.is_empty() && self.0.iter().all(|face| face.corners.is_empty()) {
            return Err("its faces have no `vertex_indices`".into());
        }
        let has_vertex_colors = !soup.colors.is_empty();
        let mut groups: BTreeMap<Option<usize>, Group> = BTreeMap::new();
        // Corners that agree share a vertex, and so are smoothed together.
        let mut uv_numbers = FxHashMap::default();
        let mut color_numbers = FxHashMap::default();
        for face in self.0 {
            let color = face.color.filter(|_| !has_vertex_colors);
            let color = color.map(|color| intern(&mut soup.colors, &mut color_numbers, color));
            let corners = face.corners.iter().enumerate().map(|(corner, &at)| Corner {
                uv: face.uvs.get(corner).map_or(at, |&uv| intern(&mut soup.uvs, &mut uv_numbers, uv)),
                color: color.unwrap_or(at),
                ..Corner::whole(at)
            });
            let material = (face.texture < textures).then_some(face.texture);
            groups.entry(material).or_insert_with(|| Group { material, ..Group::default() }).add(corners);
        }
        soup.groups = groups.into_values().collect();
        Ok(())
    }
}

/// The index of `value` in `list`, which gains it if `numbers` has not seen it.
fn intern<T: bytemuck::Pod>(list: &mut Vec<T>, numbers: &mut FxHashMap<[u8; 16], u32>, value: T) -> u32 {
    let mut key = [0; 16];
    key[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    *numbers.entry(key).or_insert_with(|| {
        list.push(value);
        list.len() as u32 - 1
    })
}
