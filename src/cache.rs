//! The disk cache of compiled code. It only ever saves time: whatever goes wrong with it is a miss.
//!
//! An entry is one file, named by the hash of all that shaped it and of this build. It starts with a checksum, appears
//! atomically, and is believed only if it belongs to this user and nobody else can write it.

use crate::settings;
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fmt, fs};

/// Past this many bytes, the oldest entries go until half is left.
const LIMIT: u64 = 256 << 20;
/// The folder is measured about once for this many bytes written.
const TRIM_EVERY: u64 = 2 << 20;
const EXTENSION: &str = "nagapipe";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key([u8; 16]);

impl Key {
    pub fn of(inputs: &impl Hash) -> Self {
        let mut bytes = Bytes(Vec::new());
        (env!("NAGAPIPE_BUILD"), inputs).hash(&mut bytes);
        Key(*blake3::hash(&bytes.0).as_bytes().first_chunk().expect("a hash has 32 bytes"))
    }
}

/// Gathers what is hashed, since BLAKE3 is quickest on long inputs.
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the bytes are used")
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", u128::from_le_bytes(self.0))
    }
}

pub struct Cache {
    folder: Option<PathBuf>,
    limit: u64,
    written: AtomicU64,
}

impl Cache {
    pub fn new(setting: &settings::Cache) -> Self {
        let folder = match setting {
            settings::Cache::Off => None,
            settings::Cache::Folder(folder) => Some(folder.clone()),
        };
        Cache { folder, limit: LIMIT, written: AtomicU64::new(0) }
    }

    /// The entry for `key`, which `make` gives if the cache cannot.
    pub fn get_or_make<E>(&self, key: Key, make: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Vec<u8>, E> {
        let Some(folder) = &self.folder else { return make() };
        let path = folder.join(format!("{key}.{EXTENSION}"));
        if let Some(entry) = read(&path, key) {
            return Ok(entry);
        }
        let entry = make()?;
        if let Err(error) =
            write(folder, &path, key, &entry).and_then(|()| self.trim_sometimes(folder, key, entry.len()))
        {
            log::debug!("cannot write to the cache in {}: {error}", folder.display());
        }
        Ok(entry)
    }

    /// Starts from a point that the key picks, so that short-lived processes share the work fairly.
    fn trim_sometimes(&self, folder: &Path, key: Key, bytes: usize) -> io::Result<()> {
        let every = TRIM_EVERY.min(self.limit / 8);
        let before =
            self.written.fetch_add(bytes as u64, Relaxed).wrapping_add(u128::from_le_bytes(key.0) as u64) % every;
        if before + (bytes as u64) < every {
            return Ok(());
        }
        let is_entry = |path: &PathBuf| path.extension().is_some_and(|extension| extension == EXTENSION);
        let describe =
            |path: PathBuf| fs::metadata(&path).and_then(|about| Ok((about.modified()?, about.len(), path))).ok();
        let paths = fs::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path()));
        let mut entries: Vec<_> = paths.filter(is_entry).filter_map(describe).collect();
        let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
        if total > self.limit {
            entries.sort();
            for (_, bytes, path) in entries {
                if total > self.limit / 2 && fs::remove_file(path).is_ok() {
                    total -= bytes;
                }
            }
        }
        Ok(())
    }
}

fn checksum(key: Key, entry: &[u8]) -> [u8; 32] {
    blake3::Hasher::new().update(&key.0).update(entry).finalize().into()
}

fn read(path: &Path, key: Key) -> Option<Vec<u8>> {
    let mut file = fs::File::open(path).ok()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        file.metadata()
            .ok()
            .filter(|about| about.uid() == rustix::process::geteuid().as_raw() && about.mode() & 0o022 == 0)?;
    }
    let (mut stored, mut entry) = ([0; 32], Vec::new());
    file.read_exact(&mut stored).and_then(|()| file.read_to_end(&mut entry)).ok()?;
    (stored == checksum(key, &entry)).then_some(entry)
}

fn write(folder: &Path, path: &Path, key: Key, entry: &[u8]) -> io::Result<()> {
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)?;
    // With the entries' extension, so that one left by a killed process is trimmed too.
    let mut file = tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(folder)?;
    file.write_all(&[&checksum(key, entry), entry].concat())?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    fn cache_in(folder: &Path) -> Cache {
        Cache::new(&settings::Cache::Folder(folder.into()))
    }

    /// What the cache gives for `key` when a miss would make `fresh`.
    fn get(cache: &Cache, key: u32, fresh: &[u8]) -> Vec<u8> {
        cache.get_or_make(Key::of(&key), || Ok::<_, ()>(fresh.to_vec())).unwrap()
    }

    fn files(folder: &Path) -> Vec<PathBuf> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    #[test]
    fn an_entry_is_served_for_its_own_key_alone() {
        let folder = tempfile::tempdir().unwrap();
        get(&cache_in(folder.path()), 1, b"first");
        assert_eq!(get(&cache_in(folder.path()), 1, b"again"), b"first");
        assert_eq!(get(&cache_in(folder.path()), 2, b"other"), b"other");
    }

    #[test]
    fn a_damaged_or_open_entry_is_made_again() {
        let harms: [fn(&Path); 3] = [
            |path| fs::write(path, b"").unwrap(),
            |path| fs::write(path, [fs::read(path).unwrap(), vec![0]].concat()).unwrap(),
            |path| fs::set_permissions(path, fs::Permissions::from_mode(0o666)).unwrap(),
        ];
        for harm in harms {
            let folder = tempfile::tempdir().unwrap();
            let cache = cache_in(folder.path());
            get(&cache, 1, b"first");
            harm(&files(folder.path())[0]);
            assert_eq!(get(&cache, 1, b"second"), b"second");
            assert_eq!(get(&cache, 1, b"third"), b"second");
        }
    }

    #[test]
    fn a_folder_that_cannot_be_written_only_costs_time() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert_eq!(get(&cache_in(&file.path().join("cache")), 1, b"fresh"), b"fresh");
    }

    #[test]
    fn the_cache_is_private() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("cache");
        get(&cache_in(&folder), 1, b"first");
        for path in [files(&folder)[0].clone(), folder] {
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
        }
    }

    #[test]
    fn trimming_keeps_to_the_limit_and_spares_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let notes = folder.path().join("notes.txt");
        fs::write(&notes, "mine").unwrap();
        let cache = Cache { limit: 8000, ..cache_in(folder.path()) };
        for key in 0..50 {
            get(&cache, key, &[0; 1000]);
            assert!(files(folder.path()).len() <= 9);
        }
        assert!(notes.exists());
    }

    #[test]
    fn writers_at_once_never_show_half_an_entry() {
        let folder = tempfile::tempdir().unwrap();
        let use_all = || {
            (0..100)
                .for_each(|key| assert_eq!(get(&cache_in(folder.path()), key, &[key as u8; 5000]), [key as u8; 5000]))
        };
        std::thread::scope(|threads| (0..8).for_each(|_| _ = threads.spawn(use_all)));
    }
}
