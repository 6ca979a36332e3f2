//! The two containers in which clang keeps device code: offloading binaries, and the older bundles.
//!
//! <https://clang.llvm.org/docs/ClangOffloadPackager.html>, <https://clang.llvm.org/docs/ClangOffloadBundler.html>

use super::is_bitcode;
use crate::diagnostic::text::list;
use crate::target::{Gpu, is_nvptx};

const BINARY: &[u8] = b"\x10\xff\x10\xad";
/// It starts a bundle. In an object file, it starts the name of each section that is an entry.
pub(super) const BUNDLE: &str = "__CLANG_OFFLOAD_BUNDLE__";

/// Code for an NVIDIA GPU.
pub(super) struct Image<'a> {
    /// None if it is for any.
    gpu: Option<Gpu>,
    bytes: &'a [u8],
}

impl<'a> Image<'a> {
    /// `target` is such as `openmp-nvptx64-nvidia-cuda--sm_80`.
    pub(super) fn of_bundle(target: &str, bytes: &'a [u8]) -> Option<Self> {
        let gpu = target.rsplit('-').next()?.parse().ok();
        is_nvptx(target.split_once('-')?.1).then_some(Self { gpu, bytes })
    }
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?).try_into().ok()
}

/// The bytes whose offset and size stand at `at`.
fn slice(bytes: &[u8], at: usize) -> Option<&[u8]> {
    bytes.get(number(bytes, at)?..)?.get(..number(bytes, at + 8)?)
}

/// There are none if the bytes are no container.
pub(super) fn images(bytes: &[u8]) -> Result<Vec<Image<'_>>, String> {
    let images = if bytes.starts_with(BUNDLE.as_bytes()) { of_bundle(bytes) } else { of_binaries(bytes) };
    images.ok_or_else(|| "its device code is damaged, or in a newer format".to_owned())
}

fn of_bundle(bytes: &[u8]) -> Option<Vec<Image<'_>>> {
    let mut at = BUNDLE.len() + 8;
    let mut images = Vec::new();
    for _ in 0..number(bytes, BUNDLE.len())? {
        let target = bytes.get(at + 24..)?.get(..number(bytes, at + 16)?)?;
        images.extend(Image::of_bundle(str::from_utf8(target).ok()?, slice(bytes, at)?));
        at += 24 + target.len();
    }
    Some(images)
}

fn of_binaries(mut rest: &[u8]) -> Option<Vec<Image<'_>>> {
    let mut images = Vec::new();
    while rest.starts_with(BINARY) {
        let (bytes, next) = rest.split_at_checked(number(rest, 8)?).filter(|_| rest[4..8] == 1_u32.to_le_bytes())?;
        let entry = number(bytes, 16).filter(|&entry| entry < bytes.len())?;
        let text = |at| std::ffi::CStr::from_bytes_until_nul(bytes.get(at..)?).ok()?.to_str().ok();
        let pairs = bytes.get(number(bytes, entry + 8)?..)?.chunks_exact(16).take(number(bytes, entry + 16)?.min(64));
        let value = |key| {
            pairs
                .clone()
                .find(|pair| number(pair, 0).and_then(text) == Some(key))
                .and_then(|pair| text(number(pair, 8)?))
        };
        if value("triple").is_some_and(is_nvptx) {
            images.push(Image {
                gpu: value("arch").and_then(|name| name.parse().ok()),
                bytes: slice(bytes, entry + 24)?,
            });
        }
        rest = &next[next.iter().take_while(|&&byte| byte == 0).count()..];
    }
    Some(images)
}

/// Those for the newest GPU whose code runs on `gpu`, and those for any.
pub(super) fn choose(images: Vec<Image<'_>>, gpu: Option<Gpu>) -> Result<Vec<&[u8]>, String> {
    let named: std::collections::BTreeSet<_> = images.iter().filter_map(|image| image.gpu).collect();
    let best = named.iter().copied().rfind(|own| gpu.is_none_or(|gpu| own.assembles_for(gpu)));
    let chosen: Vec<_> = images.iter().filter(|image| image.gpu.is_none() || image.gpu == best).collect();
    match gpu {
        Some(gpu) if chosen.is_empty() && !named.is_empty() => {
            Err(format!("its device code is for {}, and does not run on {gpu}", list(named, "and")))
        }
        _ if !chosen.iter().all(|image| is_bitcode(image.bytes)) => {
            Err("its device code is already PTX or machine code".to_owned())
        }
        _ => Ok(chosen.into_iter().map(|image| image.bytes).collect()),
    }
}
