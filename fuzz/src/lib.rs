//! What the targets share. A refusal is a right answer to any input; a panic, a hang or a crash is not.

use nagapipe::internal::cache::Cache;
use nagapipe::internal::scene::{Files, Request, Scene};
use nagapipe::settings;

/// Loads `bytes` as the only file of a scene.
pub fn load(name: &str, bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let request = Request { files: vec![path], ..Request::default() };
    // Errors quote the source, so printing them is tried too.
    _ = Scene::load(&request, &mut Files::default(), &Cache::new(&settings::Cache::Off))
        .map_err(|error| error.to_string());
}
