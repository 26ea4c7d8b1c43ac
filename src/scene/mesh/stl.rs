//! STL, as text or binary. Its normals are often wrong or zero, so those of the faces are used.

use std::path::Path;

use glam::DVec3;

use super::statements::statements;
use super::{Contents, Primitive, broken};
use crate::scene::Error;
use crate::scene::camera::Bounds;
use crate::scene::files::decode;

const HEADER: usize = 80;
/// A normal, three corners, and two spare bytes.
const FACET: usize = 50;

pub(super) fn read(path: &Path, bytes: &[u8]) -> Result<Contents, Error> {
    let counted = bytes.get(HEADER..).and_then(<[u8]>::split_first_chunk);
    let facets = counted.and_then(|(count, facets)| facets.get(..FACET * u32::from_le_bytes(*count) as usize));
    // A binary file may start with `solid` too, but four letters of text count more facets than a file can hold.
    let corners = match facets.filter(|facets| !facets.is_empty() && !bytes.starts_with(b"\xff\xfe")) {
        Some(facets) => {
            let corners = facets.chunks(FACET).flat_map(|facet| facet[12..48].as_chunks::<12>().0);
            corners
                .map(|corner| [0, 1, 2].map(|axis| f64::from(f32::from_le_bytes(corner.as_chunks().0[axis]))).into())
                .collect()
        }
        None => from_text(path, &decode(bytes))?,
    };
    let offset = Bounds::around(corners.iter().map(|corner: &DVec3| corner.as_vec3())).offset();
    let positions = Vec::from_iter(corners.iter().map(|corner| (corner - offset).as_vec3()));
    let indices = Vec::from_iter(0..positions.len() as u32);
    Ok(Contents::new(vec![Primitive { positions, indices, ..Primitive::default() }]))
}

fn from_text(path: &Path, text: &str) -> Result<Vec<DVec3>, Error> {
    if text.contains('\0') {
        return Err(broken(path, None, "it is cut short, or has no facets"));
    }
    let mut corners = Vec::new();
    for statement in statements(text) {
        let refuse = |cause| broken(path, Some(statement.line), cause);
        match &*statement.keyword().to_ascii_lowercase() {
            "vertex" => corners.push(DVec3::from_slice(&statement.numbers(3).map_err(refuse)?)),
            "endloop" if corners.len() % 3 != 0 => return Err(refuse("a facet needs three corners".into())),
            _ => {}
        }
    }
    if corners.len() % 3 == 0 { Ok(corners) } else { Err(broken(path, None, "it is cut short")) }
}
