//! Stanford PLY, as text or in either byte order. A file without faces is a cloud of points.

use std::collections::HashMap;
use std::path::Path;

use glam::{Vec2, Vec3};
use wgpu::PrimitiveTopology;

use super::{Contents, Map, Primitive};
use crate::scene::Error;
use crate::scene::files::decode;

/// A type of number: its two names, its size, the value that stands for 1 in a colour, and how it is read.
struct Number([&'static str; 2], usize, f64, fn([u8; 8]) -> f64);

const NUMBERS: [Number; 8] = [
    Number(["char", "int8"], 1, 127.0, |bytes| f64::from(u64::from_le_bytes(bytes) as i8)),
    Number(["uchar", "uint8"], 1, 255.0, |bytes| f64::from(bytes[0])),
    Number(["short", "int16"], 2, 32767.0, |bytes| f64::from(u64::from_le_bytes(bytes) as i16)),
    Number(["ushort", "uint16"], 2, 65535.0, |bytes| f64::from(u64::from_le_bytes(bytes) as u16)),
    Number(["int", "int32"], 4, 255.0, |bytes| f64::from(u64::from_le_bytes(bytes) as i32)),
    Number(["uint", "uint32"], 4, 255.0, |bytes| f64::from(u64::from_le_bytes(bytes) as u32)),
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
            let number = str::from_utf8(&self.rest[..length]).ok()?.parse().ok()?;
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
    let broken = |line, cause: String| Error::File { path: path.into(), line, cause: format!("broken mesh: {cause}") };
    let ends_header = |at: &usize| bytes[*at..].starts_with(END) && matches!(bytes[at - 1], b'\n' | b'\r');
    let end = (1..bytes.len()).find(ends_header).ok_or_else(|| broken(None, "there is no `end_header` line".into()))?;
    let line_end = if bytes[..end].ends_with(b"\r\n") { 2 } else { 1 };
    let mut body = Body { encoding: Encoding::Text, rest: bytes.get(end + END.len() + line_end..).unwrap_or_default() };

    let header = decode(&bytes[..end]).replace("\r\n", "\n");
    let (mut elements, mut texture) = (Vec::new(), None);
    for (number, line) in header.split(['\n', '\r']).enumerate() {
        texture = line.strip_prefix("comment TextureFile ").map(|name| Map::named(path, name.trim())).or(texture);
        let understood = header_line(line, &mut elements, &mut body.encoding);
        understood.ok_or_else(|| broken(Some(number + 1), format!("cannot read `{}`", line.escape_debug())))?;
    }

    let mut primitive = Primitive::default();
    let mut faces = Faces::default();
    for element in elements.iter().filter(|element| !element.properties.is_empty()) {
        let outcome = match element.name {
            "vertex" => vertices(&mut body, element, &mut primitive),
            _ => polygons(&mut body, element, &mut faces),
        };
        outcome.ok_or_else(|| match body.rest.split(u8::is_ascii_whitespace).next() {
            Some(word @ [_, ..]) if body.encoding == Encoding::Text => {
                let before = decode(&bytes[..bytes.len() - body.rest.len()]).replace("\r\n", "\n");
                broken(Some(before.split(['\n', '\r']).count()), format!("`{:.40}` is not a number", decode(word)))
            }
            _ => broken(None, format!("the list of `{}` is cut short", element.name)),
        })?;
    }
    faces.move_uvs_to(&mut primitive);
    faces.corners.iter().for_each(|corners| primitive.add_polygon(corners));
    if faces.corners.is_empty() {
        (primitive.topology, primitive.indices) =
            (PrimitiveTopology::PointList, (0..primitive.positions.len() as u32).collect());
    }
    let mut contents = Contents::new(vec![primitive]);
    contents.fallback.maps[0] = texture;
    Ok(contents)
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

fn vertices(body: &mut Body, element: &Element, primitive: &mut Primitive) -> Option<()> {
    let slot = |property: &Property| VERTEX_PROPERTIES.iter().position(|names| names.contains(&property.name));
    let slots: Vec<Option<usize>> = element.properties.iter().map(slot).collect();
    let [has_normal, has_uv, has_color] = [3, 6, FIRST_COLOR].map(|first| slots.contains(&Some(first)));
    let mut values = Vec::new();
    for _ in 0..element.count {
        let mut row = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0];
        body.row(element, &mut values, |at, values| {
            if let (Some(slot), [value]) = (slots[at], values) {
                row[slot] = (value / if slot >= FIRST_COLOR { element.properties[at].number.2 } else { 1.0 }) as f32;
            }
        })?;
        let [x, y, z, nx, ny, nz, u, v, color @ ..] = row;
        primitive.positions.push(Vec3::new(x, y, z));
        primitive.normals.extend(has_normal.then_some(Vec3::new(nx, ny, nz)));
        primitive.uvs.extend(has_uv.then_some(Vec2::new(u, v)));
        primitive.colors.extend(has_color.then_some(color));
    }
    Some(())
}

/// Reads faces, and reads past any other element.
fn polygons(body: &mut Body, element: &Element, faces: &mut Faces) -> Option<()> {
    let mut values = Vec::new();
    for _ in 0..element.count {
        body.row(element, &mut values, |at, values| match (element.name, element.properties[at].name) {
            // A negative index must not become vertex 0.
            ("face", "vertex_indices" | "vertex_index") => {
                faces.corners.push(values.iter().map(|&index| index as i64 as u32).collect())
            }
            ("face", "texcoord") => {
                faces.uvs.push(values.as_chunks().0.iter().map(|&[u, v]| Vec2::new(u as f32, v as f32)).collect())
            }
            _ => {}
        })?;
    }
    Some(())
}

#[derive(Default)]
struct Faces {
    corners: Vec<Vec<u32>>,
    /// MeshLab gives texture coordinates to each corner of each face.
    uvs: Vec<Vec<Vec2>>,
}

impl Faces {
    /// Gives each vertex the coordinates of its first corner, and copies it for corners that have others.
    fn move_uvs_to(&mut self, primitive: &mut Primitive) {
        if self.uvs.is_empty() || self.corners.iter().flatten().any(|&at| at as usize >= primitive.positions.len()) {
            return;
        }
        let Primitive { positions, normals, uvs, colors, .. } = primitive;
        uvs.resize(positions.len(), Vec2::ZERO);
        let (mut taken, mut placed) = (vec![false; positions.len()], HashMap::new());
        for (corner, &uv) in
            self.corners.iter_mut().zip(&self.uvs).flat_map(|(corners, uvs)| corners.iter_mut().zip(uvs))
        {
            let at = *corner as usize;
            *corner = *placed.entry((at, uv.to_array().map(f32::to_bits))).or_insert_with(|| {
                if !std::mem::replace(&mut taken[at], true) {
                    uvs[at] = uv;
                    return at as u32;
                }
                positions.push(positions[at]);
                normals.extend(normals.get(at).copied());
                colors.extend(colors.get(at).copied());
                uvs.push(uv);
                uvs.len() as u32 - 1
            });
        }
    }
}
