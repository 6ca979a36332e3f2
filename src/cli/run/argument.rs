//! `--arg` and `--save`: from their text to values and buffers.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::builder::{OsStringValueParser, TypedValueParser};
use ptxgen::os::path_of;
use ptxgen::{Argument, Element, Error, Image, Options, Scalar};

use super::buffer::{Buffer, bytes_of};
use super::image::ImageOptions;
use super::{npy, npz};

#[derive(Clone)]
pub(super) enum Spec {
    Value(Vec<u8>),
    Scalar(Scalar),
    Null,
    /// The number of another argument, and an offset into its buffer.
    Within(usize, u64),
    /// With its shape, and the elements that are given, by their indices.
    Buffer(Element, Vec<u64>, Vec<(u64, Vec<u8>)>),
    File(PathBuf),
    /// One of the last two.
    Unwritten(Box<Spec>),
    /// The same.
    Image(ImageOptions, Box<Spec>),
}

pub(in crate::cli) enum Given {
    Value(Vec<u8>),
    Scalar(Scalar),
    Null,
    Within(usize, u64),
    Buffer(Buffer),
    Unwritten(Buffer),
    Image(Image, Buffer),
}

impl Given {
    pub(super) fn as_buffer(&self) -> Option<&Buffer> {
        if let Self::Buffer(buffer) | Self::Unwritten(buffer) | Self::Image(_, buffer) = self {
            Some(buffer)
        } else {
            None
        }
    }

    pub(in crate::cli) fn as_argument(&mut self) -> Argument<'_> {
        match self {
            Self::Value(bytes) => Argument::Value(bytes.clone()),
            Self::Scalar(scalar) => Argument::Scalar(scalar.clone()),
            Self::Null => Argument::Null,
            &mut Self::Within(argument, offset) => Argument::Within { argument, offset },
            Self::Buffer(buffer) => Argument::Buffer(&mut buffer.bytes),
            Self::Unwritten(buffer) => Argument::Unwritten(&mut buffer.bytes),
            Self::Image(image, buffer) => Argument::Image(*image, &mut buffer.bytes),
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
        OsStringValueParser::new().try_map(|word: OsString| {
            let word = word.as_encoded_bytes();
            let mut halves = word.splitn(2, |&byte| byte == b':');
            let prefix = String::from_utf8_lossy(halves.next().unwrap_or_default());
            let mut buffer = |example: &str| match Self::parse_bytes(halves.next().unwrap_or_default()) {
                Ok(buffer @ (Self::Buffer(..) | Self::File(_))) => Ok(Box::new(buffer)),
                Ok(_) => Err(format!("only a buffer can be {example}")),
                Err(problem) => Err(problem),
            };
            match ImageOptions::parse(&prefix)? {
                Some(options) => Ok(Self::Image(options, buffer("an image, as in `texture:@x.npy`")?)),
                None if prefix == "unwritten" => Ok(Self::Unwritten(buffer("unwritten, as in `unwritten:f32[1024]`")?)),
                None => Self::parse_bytes(word),
            }
        })
    }

    /// The file that it is read from, perhaps with the name of an array.
    pub(super) fn file(&self) -> Option<&Path> {
        match self {
            Self::File(word) => Some(word),
            Self::Unwritten(buffer) | Self::Image(_, buffer) => buffer.file(),
            _ => None,
        }
    }

    fn parse_bytes(word: &[u8]) -> Result<Self, String> {
        match word.strip_prefix(b"@") {
            Some(path) => Ok(Self::File(path_of(path).into())),
            None => Self::parse(&String::from_utf8_lossy(word)),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (head, values) = text.split_once(':').map_or((text, None), |(head, values)| (head, Some(values)));
        match (head.strip_suffix(']').and_then(|head| head.split_once('[')), head, values) {
            (None, "null", None) => Ok(Self::Null),
            (None, "arg", Some(place)) => {
                let (number, offset) = place.split_once('+').unwrap_or((place, "0"));
                let within = number.parse().ok().zip(offset.parse().ok());
                let (number, offset) =
                    within.ok_or("expected the number of an argument and an offset, such as `arg:0+16`")?;
                Ok(Self::Within(number, offset))
            }
            (None, "bytes", Some(digits)) => hex::decode(digits)
                .map(Self::Value)
                .map_err(|_| "expected two hexadecimal digits for each byte".to_owned()),
            (None, ty, Some(value)) => {
                let element: Element = ty.parse()?;
                let bytes = element.parse(value)?;
                Ok(match element.float_type() {
                    Some(format) => Self::Scalar(Scalar::Float(format, bytes)),
                    // These are bits, which may be those of a float.
                    None if value.trim().starts_with("0x") => Self::Value(bytes),
                    None => Self::Scalar(Scalar::Integer(bytes)),
                })
            }
            (None, number, None) => plain_number(number).map(Self::Scalar).ok_or_else(|| {
                "expected a form such as `7`, `i32:7`, `f32[1024]`, `i32[]:1,2,3`, `@x.npy` or `null`".to_owned()
            }),
            (Some((ty, sizes)), ..) => {
                let element: Element = ty.parse()?;
                let has_indices = values.is_some_and(|values| values.contains('='));
                let mut next = 0u64;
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

fn plain_number(text: &str) -> Option<Scalar> {
    let float = || Element::F64.parse(text).ok().and(text.parse().ok()).map(Scalar::PlainFloat);
    text.parse().ok().map(Scalar::PlainInteger).or_else(float)
}

/// Reads the files and makes the buffers, unless they are too large to be worth trying.
pub(super) fn load(specs: Vec<Spec>, options: &Options) -> Result<Vec<Given>, Error> {
    let mut room = ptxgen::room_for_buffers(options);
    let each = specs.into_iter().enumerate().map(|(number, spec)| {
        let most = room;
        let mut take = |bytes: u64| {
            let problem = format!(
                "argument {number} takes the buffers past {} MiB, which is half of the memory limit",
                ptxgen::room_for_buffers(options) >> 20
            );
            let help = "try the kernel on a smaller problem, or raise `--memory-limit`".to_owned();
            room = most.checked_sub(bytes).ok_or(Error::Launch { problem, help })?;
            Ok::<_, Error>(bytes as usize)
        };
        let (spec, is_unwritten, image) = match spec {
            Spec::Unwritten(buffer) => (*buffer, true, None),
            Spec::Image(options, buffer) => (*buffer, false, Some(options)),
            other => (other, false, None),
        };
        let as_given = |buffer: Buffer| match image.map(|options| options.image_of(&buffer)) {
            Some(Ok(image)) => Ok(Given::Image(image, buffer)),
            Some(Err(reason)) => Err(Error::Launch {
                problem: format!("argument {number} cannot be such an image: {reason}"),
                help: "its axes are the depth or the layers, the height, the width, and with `channels=N` the channels"
                    .to_owned(),
            }),
            None if is_unwritten => Ok(Given::Unwritten(buffer)),
            None => Ok(Given::Buffer(buffer)),
        };
        Ok(match spec {
            Spec::Unwritten(_) | Spec::Image(..) => unreachable!("a prefix is taken only once"),
            Spec::Value(bytes) => Given::Value(bytes),
            Spec::Scalar(scalar) => Given::Scalar(scalar),
            Spec::Null => Given::Null,
            Spec::Within(argument, offset) => Given::Within(argument, offset),
            Spec::Buffer(element, shape, values) => {
                let mut bytes = vec![0; take(bytes_of(&shape, element.bytes()))?];
                for (index, value) in values {
                    bytes[index as usize * value.len()..][..value.len()].copy_from_slice(&value);
                }
                as_given(Buffer { bytes, element, shape, header: None })?
            }
            Spec::File(word) => {
                let (path, array) = npz::split(&word);
                let unreadable = |source| Error::Read { path: path.to_owned(), source };
                let file = File::open(path).map_err(unreadable)?;
                let mut bytes = Vec::with_capacity(take(file.metadata().map_err(unreadable)?.len())?);
                // A pipe or a device has no size.
                file.take(most + 1).read_to_end(&mut bytes).map_err(unreadable)?;
                take(bytes.len() as u64)?;
                let may_be_numpys = !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"));
                let is_archive = npz::is_npz(path) || (may_be_numpys && npz::has_signature(&bytes));
                if is_archive {
                    bytes = npz::member(&bytes, array, most + 1).map_err(unreadable)?;
                    take(bytes.len() as u64)?;
                }
                as_given(match is_archive || npy::is_npy(path) || (may_be_numpys && npy::has_signature(&bytes)) {
                    true => npy::read(bytes).map_err(unreadable)?,
                    false => Buffer::of_bytes(bytes),
                })?
            }
        })
    });
    each.collect()
}
