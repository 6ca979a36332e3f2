//! Earlier results in a folder, each in a file that is named by the hash of all that it depends on.
//!
//! An entry is written whole or not at all, and starts with a hash of its key and its contents. So any number of
//! processes can share the folder without a lock, and an entry that is damaged is a miss.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::{Hash, Hasher};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::files::write_atomically;
use crate::sys::{file, process};

/// What the folder may hold once a run has ended. Those entries go that were used longest ago.
const MOST_BYTES: u64 = 1 << 30;
const MOST_ENTRIES: usize = 20_000;

#[derive(Clone)]
pub(crate) struct Cache {
    folder: PathBuf,
    /// It has been given all that the entries have in common.
    common: Hasher,
}

pub(crate) struct Key(Hash);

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
    /// For this very program, and for `common`. `None` if the program cannot read itself.
    pub(crate) fn open(folder: &Path, common: &impl Serialize) -> Option<Self> {
        let mut hasher = Hasher::new();
        hasher.update(&postcard::to_stdvec(&(identity(folder, &process::own_program())?, common)).ok()?);
        Some(Self { folder: folder.to_owned(), common: hasher })
    }

    pub(crate) fn key(&self, parts: &[&[u8]]) -> Key {
        let mut hasher = self.common.clone();
        parts.iter().for_each(|part| _ = hasher.update(&part.len().to_le_bytes()).update(part));
        Key(hasher.finalize())
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(key.0.to_hex().as_str())
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let path = self.path(key);
        path.symlink_metadata().ok().filter(|entry| entry.is_file() && entry.len() <= MOST_BYTES)?;
        let bytes = fs::read(&path).ok()?;
        let (_, contents) = bytes.split_first_chunk().filter(|(sum, contents)| seal(key, contents) == **sum)?;
        // A folder that is only readable still serves.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        postcard::from_bytes(contents).ok()
    }

    /// A result that cannot be kept is no worse for it.
    pub(crate) fn put(&self, key: &Key, value: &impl Serialize) {
        if let Ok(contents) = postcard::to_stdvec(value) {
            // Writing would follow a link.
            let _ = fs::remove_file(self.path(key));
            let _ = write_atomically(self.path(key), &[&seal(key, &contents).as_bytes()[..], &contents].concat());
        }
    }

    pub(crate) fn trim(&self) {
        trim(&self.folder, MOST_BYTES, MOST_ENTRIES);
    }
}

fn seal(key: &Key, contents: &[u8]) -> Hash {
    blake3::keyed_hash(key.0.as_bytes(), contents)
}

/// Only entries are ever deleted, and the temporary files that a run which was killed has left.
fn trim(folder: &Path, most_bytes: u64, most_entries: usize) {
    let is_ours = |name: &[u8]| Hash::from_hex(name).is_ok() || name.starts_with(b".ptxgen-");
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let entries = entries.filter(|entry| is_ours(entry.file_name().as_encoded_bytes())).filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some((std::cmp::Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    });
    let (mut entries, mut bytes) = (entries.collect::<Vec<_>>(), 0);
    entries.sort_unstable();
    for (number, (_, size, path)) in entries.into_iter().enumerate() {
        bytes += size;
        if bytes > most_bytes || number >= most_entries {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().to_owned(), common: Hasher::new() };
        fs::write(folder.path().join("notes.txt"), [0; 1000]).unwrap();
        let keys = [0, 1, 2, 3].map(|number| cache.key(&[&[number]]));
        for (key, age) in keys.iter().zip([40, 30, 20, 10]) {
            cache.put(key, &vec![7_u8; 67]);
            let file = File::open(cache.path(key)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        assert_eq!(cache.get(&keys[0]), Some(vec![7_u8; 67]));
        let left = || keys.each_ref().map(|key| cache.path(key).exists());
        trim(folder.path(), 300, 9);
        assert_eq!(left(), [true, false, true, true]);
        trim(folder.path(), 300, 1);
        assert_eq!(left(), [true, false, false, false]);
        assert!(folder.path().join("notes.txt").exists());
    }
}
