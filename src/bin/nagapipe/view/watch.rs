//! Notices when any of a scene's files is saved.
//!
//! Editors save by writing in place, by renaming another file over it, or by deleting it first. So the folders are
//! watched, not the files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use crate::report;

/// How far behind the clock a file's time may be.
const TIMESTAMP_LAG: Duration = Duration::from_millis(10);

pub struct Watch {
    watcher: notify::Result<RecommendedWatcher>,
    files: Arc<Mutex<BTreeSet<PathBuf>>>,
    changed: Arc<dyn Fn() + Send + Sync>,
}

impl Watch {
    pub fn new(changed: impl Fn() + Send + Sync + 'static) -> Watch {
        let files = Arc::<Mutex<BTreeSet<PathBuf>>>::default();
        let changed = Arc::new(changed);
        let (watched, tell) = (files.clone(), changed.clone());
        let handler = move |event: notify::Result<Event>| {
            // A folder on the way to a file counts too: it may just have been made, or replaced.
            let matters = |path: &PathBuf| watched.lock().iter().any(|file| file.starts_with(path));
            if event
                .is_ok_and(|event| event.need_rescan() || !event.kind.is_access() && event.paths.iter().any(matters))
            {
                tell();
            }
        };
        Watch { watcher: notify::recommended_watcher(handler), files, changed }
    }

    /// Watches these files, whether or not they exist, and for a link its target too. They were read after `read_at`.
    pub fn set<'a>(&mut self, files: impl Iterator<Item = &'a Path>, read_at: SystemTime) {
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
        // A file that is new here may have been saved before the watch began.
        let unwatched = read_at - TIMESTAMP_LAG..SystemTime::now();
        let is_newer = |path: &Path| {
            path.metadata().and_then(|facts| facts.modified()).is_ok_and(|time| unwatched.contains(&time))
        };
        if files.iter().any(|file| is_newer(file)) {
            (self.changed)();
        }
    }
}

/// The path with as much of its folder as exists made canonical, which is how events name it.
fn in_real_folder(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    file.ancestors().skip(1).find_map(|folder| Some(folder.canonicalize().ok()?.join(file.strip_prefix(folder).ok()?)))
}
