//! Notices when any of a scene's files is saved.
//!
//! Editors save by writing in place, by renaming another file over it, or by deleting it first. So the folders are
//! watched, not the files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use crate::report;

pub struct Watch {
    watcher: notify::Result<RecommendedWatcher>,
    files: Arc<Mutex<BTreeSet<PathBuf>>>,
}

impl Watch {
    pub fn new(changed: impl Fn() + Send + 'static) -> Watch {
        let files = Arc::<Mutex<BTreeSet<PathBuf>>>::default();
        let watched = files.clone();
        let handler = move |event: notify::Result<Event>| {
            // A folder on the way to a file counts too: it may just have been made, or replaced.
            let matters = |path: &PathBuf| watched.lock().iter().any(|file| file.starts_with(path));
            if event
                .is_ok_and(|event| event.need_rescan() || !event.kind.is_access() && event.paths.iter().any(matters))
            {
                changed();
            }
        };
        Watch { watcher: notify::recommended_watcher(handler), files }
    }

    /// Watches these files from now on, whether or not they exist. For a link, that is both it and its target.
    pub fn set<'a>(&mut self, files: impl Iterator<Item = &'a Path>) {
        let files: BTreeSet<PathBuf> =
            files.flat_map(|file| [in_real_folder(file), file.canonicalize().ok()]).flatten().collect();
        let folders: BTreeSet<&Path> =
            files.iter().filter_map(|file| file.ancestors().skip(1).find(|folder| folder.is_dir())).collect();
        self.files.lock().clone_from(&files);
        for folder in folders {
            let outcome = match &mut self.watcher {
                Ok(watcher) => watcher.watch(folder, RecursiveMode::NonRecursive).map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            };
            if let Err(cause) = outcome {
                report::warnings(&[format!("changes in {} will not be noticed: {cause}", folder.display())]);
            }
        }
    }
}

/// The path with as much of its folder as exists made canonical, which is how events name it.
fn in_real_folder(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    file.ancestors().skip(1).find_map(|folder| Some(folder.canonicalize().ok()?.join(file.strip_prefix(folder).ok()?)))
}
