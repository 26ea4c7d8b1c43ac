//! Tells a scene's own shaders from those that the player adds.

use nagapipe::internal::observer::Record;
use nagapipe::internal::scene::{BLIT_LABEL, BUILT_IN};

/// Keeps what belongs to the user's shaders. A mesh alone has none, so there it keeps those that draw the mesh.
pub fn own<T>(mut items: Vec<T>, shader: impl Fn(&T) -> Option<&str>) -> Vec<T> {
    items.retain(|item| shader(item).is_some_and(|name| name != BLIT_LABEL));
    let is_users = |item: &T| shader(item).is_some_and(|name| !name.starts_with(BUILT_IN));
    if items.iter().any(is_users) {
        items.retain(is_users);
    }
    items
}

pub fn own_records(records: Vec<Record>) -> Vec<Record> {
    own(records, |record| record.shader.as_deref())
}

/// The lanes of the largest of some shaders.
pub fn lanes(records: &[Record]) -> Option<u32> {
    records.iter().max_by_key(|record| record.code_bytes).map(|record| record.routine.lanes)
}

/// Whether it is the tab of a Shadertoy that draws a cube, whose pixels are not the picture's.
pub fn draws_cube(shader: &str) -> bool {
    shader.ends_with("(Cube A)")
}
