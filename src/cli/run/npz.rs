//! NumPy's `.npz` files, which are zip archives of `.npy` files.

use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use ptxgen::os::path_of;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

pub(super) fn is_npz(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"))
}

/// Whether it is a zip archive of nothing but arrays.
pub(super) fn has_signature(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
        && ZipArchive::new(Cursor::new(bytes)).is_ok_and(|archive| array_names(&archive).len() == archive.len())
}

/// Takes `data.npz:weights` apart into the file and the name of one array.
pub(super) fn split(word: &Path) -> (&Path, Option<&str>) {
    let bytes = word.as_os_str().as_encoded_bytes();
    let colon = memchr::memchr_iter(b':', bytes).find(|&colon| is_npz(path_of(&bytes[..colon])) && !word.exists());
    colon.map_or((word, None), |colon| (path_of(&bytes[..colon]), str::from_utf8(&bytes[colon + 1..]).ok()))
}

fn array_names(archive: &ZipArchive<Cursor<&[u8]>>) -> Vec<String> {
    archive.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned())).collect()
}

/// At most `most` bytes of the `.npy` file of the array with this name, or of the only one.
pub(super) fn member(bytes: &[u8], name: Option<&str>, most: u64) -> io::Result<Vec<u8>> {
    /// How many arrays a message lists.
    const LISTED: usize = 12;
    let not_numpys = |error| io::Error::other(format!("it is not in NumPy's format: {error}"));
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(not_numpys)?;
    let names = array_names(&archive);
    let chosen = match (name, &names[..]) {
        (_, []) => return Err(io::Error::other("it holds no array")),
        (None, [only]) => only,
        (Some(name), _) if names.iter().any(|each| each == name) => name,
        _ => {
            let listed: Vec<_> = names.iter().take(LISTED).map(|name| format!("`:{name}`")).collect();
            let problem =
                name.map_or_else(|| "it holds several arrays".to_owned(), |name| format!("it has no array `{name}`"));
            return Err(io::Error::other(format!("{problem}; after its name, write one of {}", listed.join(", "))));
        }
    };
    let mut contents = Vec::new();
    archive.by_name(&format!("{chosen}.npy")).map_err(not_numpys)?.take(most).read_to_end(&mut contents)?;
    Ok(contents)
}

/// An archive of `.npy` files, each with the number that `numpy.savez` would name it by.
pub(super) fn write(arrays: impl Iterator<Item = (usize, Vec<u8>)>) -> io::Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for (number, bytes) in arrays {
        archive.start_file(format!("arr_{number}.npy"), options)?;
        archive.write_all(&bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}
