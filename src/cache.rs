//! Earlier results in a folder, each in a file that is named by the hash of all that it depends on.
//!
//! An entry is written whole or not at all: a signature, a hash of its key and its contents, and those contents. So any
//! number of processes can share the folder without a lock, and an entry that is damaged is a miss. The folder may hold
//! the user's files too, so only a file with both the name and the signature of an entry is ever deleted.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::{Hash, Hasher};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::sys::{file, signal};

/// Identifies this build of ptxgen: a hash of its sources, its features and its LLVM, which `build.rs` makes.
pub(crate) const BUILD_ID: &str = env!("PTXGEN_BUILD_ID");

/// What the folder may hold once a run has ended. Those entries go that were used longest ago.
const MOST_BYTES: u64 = 1 << 30;
const MOST_ENTRIES: usize = 20_000;

/// An entry is named `KEY.ptxgen-cache`, and `KEY.ptxgen-cache-RANDOM` while it is being written.
const EXTENSION: &str = "ptxgen-cache";
const SIGNATURE: &[u8] = b"ptxgen cache entry\0";

#[derive(Clone)]
pub(crate) struct Cache {
    folder: PathBuf,
    /// It has been given all that the entries have in common.
    common: Hasher,
}

pub(crate) struct Key(Hash);

impl Key {
    fn file_name(&self) -> String {
        format!("{}.{EXTENSION}", self.0.to_hex())
    }
}

/// The hash of a tool's contents. Working it out takes longer than all the rest of a run that only hits, so the folder
/// keeps that too, for as long as the file stays untouched.
pub(crate) fn identity(folder: &Path, path: &Path) -> Option<[u8; 32]> {
    let cache = Cache { folder: folder.to_owned(), common: Hasher::new() };
    let key = file::stamp(path).map(|stamp| cache.key(&[b"identity", bytemuck::bytes_of(&stamp)]));
    key.as_ref().and_then(|key| cache.get(key)).or_else(|| {
        let hash = Hasher::new().update_mmap(path).ok()?.finalize().into();
        key.inspect(|key| cache.put(key, &hash));
        Some(hash)
    })
}

/// Makes the folder, so that a wrong name is an error and not a cache that never hits.
pub(crate) fn prepare(folder: &Path) -> Result<(), Error> {
    fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })
}

impl Cache {
    /// For this build of ptxgen, and for `common`. `None` if that cannot be serialised.
    pub(crate) fn open(folder: &Path, common: &impl Serialize) -> Option<Self> {
        let mut hasher = Hasher::new();
        hasher.update(&postcard::to_stdvec(&(BUILD_ID, common)).ok()?);
        Some(Self { folder: folder.to_owned(), common: hasher })
    }

    pub(crate) fn key(&self, parts: &[&[u8]]) -> Key {
        let mut hasher = self.common.clone();
        parts.iter().for_each(|part| _ = hasher.update(&part.len().to_le_bytes()).update(part));
        Key(hasher.finalize())
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(key.file_name())
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let path = self.path(key);
        path.symlink_metadata().ok().filter(|entry| entry.is_file() && entry.len() <= MOST_BYTES)?;
        let bytes = fs::read(&path).ok()?;
        let sealed = bytes.strip_prefix(SIGNATURE)?;
        let (_, contents) = sealed.split_first_chunk().filter(|(sum, contents)| seal(key, contents) == **sum)?;
        // A folder that is only readable still serves.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        postcard::from_bytes(contents).ok()
    }

    /// A result that cannot be kept is no worse for it.
    pub(crate) fn put(&self, key: &Key, value: &impl Serialize) {
        let Ok(contents) = postcard::to_stdvec(value) else { return };
        let bytes = [SIGNATURE, seal(key, &contents).as_bytes(), &contents].concat();
        let _guard = signal::hold_interrupts();
        if let Ok(file) = file::temporary(&self.folder, &format!("{}-", key.file_name()), &bytes) {
            // Renaming replaces a link, and does not follow it.
            let _ = file.persist(self.path(key));
        }
    }

    pub(crate) fn trim(&self) {
        trim(&self.folder, MOST_BYTES, MOST_ENTRIES);
    }
}

fn seal(key: &Key, contents: &[u8]) -> Hash {
    blake3::keyed_hash(key.0.as_bytes(), contents)
}

fn is_named_as_entry(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()?.split_once('.'));
    name.is_some_and(|(key, extension)| {
        Hash::from_hex(key).is_ok() && extension.starts_with(EXTENSION) && !extension.contains('.')
    })
}

fn has_signature(path: &Path) -> bool {
    let mut start = [0; SIGNATURE.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == SIGNATURE
}

/// Deletes the entries that were used longest ago, and with them those that a killed run has left unfinished.
fn trim(folder: &Path, most_bytes: u64, most_entries: usize) {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let entries = files.filter(|entry| is_named_as_entry(&entry.path())).filter_map(|entry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((std::cmp::Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable();
    let mut bytes = 0;
    for (number, (_, size, path)) in entries.into_iter().enumerate() {
        bytes += size;
        if (bytes > most_bytes || number >= most_entries) && has_signature(&path) {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().to_owned(), common: Hasher::new() };
        let keys = [0, 1, 2, 3].map(|number| cache.key(&[&[number]]));
        for (key, age) in keys.iter().zip([40, 30, 20, 10]) {
            cache.put(key, &vec![7_u8; 48]);
            let file = File::open(cache.path(key)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        assert_eq!(cache.get(&keys[0]), Some(vec![7_u8; 48]));
        let left = || keys.each_ref().map(|key| cache.path(key).exists());
        trim(folder.path(), 300, 9);
        assert_eq!(left(), [true, false, true, true]);
        trim(folder.path(), 300, 1);
        assert_eq!(left(), [true, false, false, false]);
    }

    #[test]
    fn only_what_has_the_name_and_the_signature_of_an_entry_is_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().to_owned(), common: Hasher::new() };
        let [own, other, empty] = [0, 1, 2].map(|number| cache.key(&[&[number]]));
        cache.put(&own, &7_u8);
        let entry = fs::read(cache.path(&own)).unwrap();
        let unfinished = folder.path().join(own.file_name() + "-Ab12Cd");
        fs::write(&unfinished, &entry).unwrap();
        let users_files = [
            (own.0.to_hex().to_string(), &entry[..]),
            (own.file_name() + ".bak", &entry),
            (".ptxgen-baseline.json".to_owned(), b"{}"),
            (other.file_name(), &[0; 100]),
            (empty.file_name(), b""),
        ];
        users_files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        trim(folder.path(), 0, 0);
        assert!(!cache.path(&own).exists() && !unfinished.exists());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), users_files.len());
    }
}
