//! Sorts the files that `bench` is given into scenes.

use std::path::PathBuf;

use nagapipe::internal::scene::gallery::DEMOS;
use nagapipe::internal::scene::{Request, Role};

use crate::compare::scenes::{Kind, find, kind};
use crate::options::SceneFiles;

/// Files that can be one scene are one, as for `render`. Otherwise each shader is a scene, with the partners that
/// `test` would give it, and with every picture.
pub fn requests(named: &SceneFiles) -> anyhow::Result<Vec<Request>> {
    let Some(request) = named.request() else { return Ok(DEMOS.iter().map(|demo| demo.request()).collect()) };
    if request.bundled || !are_several(&request.files) {
        return Ok(vec![request]);
    }
    let is_picture = |path: &PathBuf| matches!(Role::of(path), Ok(Role::Picture | Role::Video | Role::Sound));
    let (pictures, others): (Vec<_>, Vec<_>) = request.files.into_iter().partition(is_picture);
    let (partners, shaders): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|path| matches!(kind(path), Kind::Vertex | Kind::Mesh));
    let mut scenes = find(&shaders)?;
    let unpaired =
        Vec::from_iter(partners.into_iter().filter(|partner| !scenes.iter().flatten().any(|it| it == partner)));
    scenes.extend(unpaired.into_iter().map(|path| vec![path]));
    Ok(scenes
        .into_iter()
        .map(|files| Request { files: [files, pictures.clone()].concat(), ..Request::default() })
        .collect())
}

fn are_several(paths: &[PathBuf]) -> bool {
    let with_role =
        |wanted: &[Role]| paths.iter().filter(|path| Role::of(path).is_ok_and(|role| wanted.contains(&role))).count();
    let whole_scenes = with_role(&[Role::Wgsl, Role::Export]);
    let stages = with_role(&[Role::Fragment, Role::Compute, Role::SpirV]);
    let fragment_shaders = paths.iter().filter(|path| matches!(kind(path), Kind::Fragment | Kind::Shadertoy)).count();
    paths.iter().any(|path| path.is_dir())
        || fragment_shaders > 1
        || whole_scenes > 0 && whole_scenes + stages > 1
        || with_role(&[Role::Mesh]) > 1
}
