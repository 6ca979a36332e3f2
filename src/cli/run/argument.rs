//! `--arg` and `--save`: from their text to values and buffers.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::builder::{OsStringValueParser, TypedValueParser};
use ptxgen::program::{Failure, path_of};
use ptxgen::{Argument, Error, Options};

use super::buffer::{Buffer, bytes_of};
use super::element::Element;
use super::npy;

#[derive(Clone)]
pub(super) enum Spec {
    Value(Vec<u8>),
    Null,
    /// The number of another argument, and an offset into its buffer.
    Within(usize, u64),
    /// With its shape, and the elements that are given, by their indices.
    Buffer(Element, Vec<u64>, Vec<(u64, Vec<u8>)>),
    File(PathBuf),
}

pub(in crate::cli) enum Given {
    Value(Vec<u8>),
    Null,
    Within(usize, u64),
    Buffer(Buffer),
}

impl Given {
    pub(in crate::cli) fn as_argument(&mut self) -> Argument<'_> {
        match self {
            Self::Value(bytes) => Argument::Value(bytes.clone()),
            Self::Null => Argument::Null,
            &mut Self::Within(argument, offset) => Argument::Within { argument, offset },
            Self::Buffer(buffer) => Argument::Buffer(&mut buffer.bytes),
        }
    }
}

pub(super) fn save_parser() -> impl TypedValueParser<Value = (usize, PathBuf)> {
    OsStringValueParser::new().try_map(|word| {
        let mut halves = word.as_encoded_bytes().splitn(2, |&byte| byte == b'=');
        let number = halves.next().and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        let path = halves.next().filter(|path| !path.is_empty()).map(|path| path_of(path).to_owned());
        number.zip(path).ok_or("expected the number of an argument and a file, such as `2=out.npy`")
    })
}

impl Spec {
    pub(super) fn parser() -> impl TypedValueParser<Value = Self> {
        OsStringValueParser::new().try_map(|word: OsString| match word.as_encoded_bytes().strip_prefix(b"@") {
            Some(path) => Ok(Self::File(path_of(path).into())),
            None => Self::parse(&word.to_string_lossy()),
        })
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (head, values) = text.split_once(':').map_or((text, None), |(head, values)| (head, Some(values)));
        match (head.strip_suffix(']').and_then(|head| head.split_once('[')), head, values) {
            (None, "null", None) => Ok(Self::Null),
            (None, "arg", Some(place)) => {
                let (number, offset) = place.split_once('+').unwrap_or((place, "0"));
                let within = number.parse().ok().zip(offset.parse().ok());
                let within = within.ok_or("expected the number of an argument and an offset, such as `arg:0+16`")?;
                Ok(Self::Within(within.0, within.1))
            }
            (None, "bytes", Some(digits)) => hex::decode(digits)
                .map(Self::Value)
                .map_err(|_| "expected two hexadecimal digits for each byte".to_owned()),
            (None, ty, Some(value)) => ty.parse::<Element>()?.parse(value).map(Self::Value),
            (None, ..) => {
                Err("expected a form such as `i32:7`, `f32[1024]`, `i32[]:1,2,3`, `@x.npy` or `null`".to_owned())
            }
            (Some((ty, sizes)), ..) => {
                let element: Element = ty.parse()?;
                let (has_indices, mut next) = (values.is_some_and(|values| values.contains('=')), 0u64);
                let parse = |text: &str| {
                    let (index, value) =
                        text.split_once('=').map_or((Ok(next), text), |(index, value)| (index.trim().parse(), value));
                    let index = index.map_err(|_| format!("`{text}` has no index before `=`"))?;
                    next = index.saturating_add(1);
                    Ok::<_, String>((index, element.parse(value)?))
                };
                let values = values
                    .into_iter()
                    .flat_map(|values| values.split(','))
                    .map(parse)
                    .collect::<Result<Vec<_>, _>>()?;
                let shape = match sizes {
                    "" if !values.is_empty() && !has_indices => Ok(vec![values.len() as u64]),
                    _ => sizes.split(',').map(|size| size.trim().parse::<u64>()).collect(),
                };
                let shape: Vec<u64> =
                    shape.map_err(|_| format!("expected a size, as in `{ty}[64]`, or values, as in `{ty}[]:1,2`"))?;
                if let Some((index, _)) = values.iter().find(|(index, _)| has_indices && *index >= bytes_of(&shape, 1))
                {
                    return Err(format!("the size is {sizes}, and there is a value for index {index}"));
                } else if !values.is_empty() && !has_indices && bytes_of(&shape, 1) != values.len() as u64 {
                    return Err(format!("the size is {sizes}, and the number of values is {}", values.len()));
                }
                Ok(Self::Buffer(element, shape, values))
            }
        }
    }
}

/// Reads the files and makes the buffers, unless they are too large to be worth trying.
pub(super) fn load(specs: Vec<Spec>, options: &Options) -> Result<Vec<Given>, Failure> {
    let mut room = ptxgen::program::room_for_buffers(options);
    let each = specs.into_iter().enumerate().map(|(number, spec)| {
        let most = room;
        let mut take = |bytes: u64| {
            let problem = format!(
                "argument {number} takes the buffers past {} MiB, which is half of the memory limit",
                ptxgen::program::room_for_buffers(options) >> 20
            );
            let help = "try the kernel on a smaller problem, or raise `--memory-limit`".to_owned();
            room = most.checked_sub(bytes).ok_or(Error::Launch { problem, help })?;
            Ok::<_, Error>(bytes as usize)
        };
        Ok(match spec {
            Spec::Value(bytes) => Given::Value(bytes),
            Spec::Null => Given::Null,
            Spec::Within(argument, offset) => Given::Within(argument, offset),
            Spec::Buffer(element, shape, values) => {
                let mut bytes = vec![0; take(bytes_of(&shape, element.bytes()))?];
                for (index, value) in values {
                    bytes[index as usize * value.len()..][..value.len()].copy_from_slice(&value);
                }
                Given::Buffer(Buffer { bytes, element, shape, header: None })
            }
            Spec::File(path) => {
                let unreadable = |source| Error::Read { path: path.clone(), source };
                let file = File::open(&path).map_err(unreadable)?;
                let mut bytes = Vec::with_capacity(take(file.metadata().map_err(unreadable)?.len())?);
                // A pipe or a device has no size.
                file.take(most + 1).read_to_end(&mut bytes).map_err(unreadable)?;
                take(bytes.len() as u64)?;
                Given::Buffer(of_file(&path, bytes).map_err(unreadable)?)
            }
        })
    });
    each.collect()
}

fn of_file(path: &Path, bytes: Vec<u8>) -> io::Result<Buffer> {
    if npy::is_npy(path) {
        return npy::read(bytes);
    }
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz")) {
        return Err(io::Error::other("it is an archive of arrays; write one with `numpy.save`"));
    }
    Ok(Buffer { element: Element::Unsigned(1), shape: vec![bytes.len() as u64], bytes, header: None })
}
