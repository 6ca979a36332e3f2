//! The `.launch` file: a zip archive, whose `launch.json` names its other members. `docs/exec.md` describes it.
//!
//! Users keep these files, so a change of the format takes a new version, and the old ones must still be read.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::Path;
use std::sync::Arc;

use ptxgen_dropin::image::Unit;
use ptxgen_dropin::journal::Shape;
use ptxgen_dropin::service::IrModule;
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

use super::{Compilation, Recording};
use crate::files::is_bitcode;
use crate::launch::{Recorded, RecordedBuffer};

pub(super) const EXTENSION: &str = "launch";
const VERSION: u64 = 1;
const INDEX: &str = "launch.json";
/// What all members together may unpack to.
const MOST_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Index {
    version: u64,
    kernel: String,
    gpu: String,
    test: Option<String>,
    grid: [u32; 3],
    block: [u32; 3],
    cluster: Option<[u32; 3]>,
    shared: u32,
    /// The bytes of each, in hexadecimal.
    parameters: Vec<String>,
    buffers: Vec<Buffer>,
    variables: Vec<Variable>,
    ptx: Vec<String>,
    ir: Option<Ir>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Buffer {
    address: u64,
    contents: String,
    unwritten: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Variable {
    name: String,
    contents: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ir {
    /// Which text of PTX it has given.
    of: usize,
    modules: Vec<String>,
    options: Vec<String>,
}

pub(super) fn ptx_name(number: usize) -> String {
    format!("{number}.ptx")
}

pub(super) fn ir_name(number: usize, bytes: &[u8]) -> String {
    format!("{number}.{}", if is_bitcode(bytes) { "bc" } else { "ll" })
}

/// The same recording always gives the same bytes.
pub(super) fn to_bytes(recording: &Recording) -> io::Result<Vec<u8>> {
    let mut members = Vec::<(String, &[u8])>::new();
    let mut add = |name: String, bytes| {
        members.push((name.clone(), bytes));
        name
    };
    let Recording { recorded, shape, .. } = recording;
    let mut buffers = Vec::new();
    for (number, (buffer, contents)) in recorded.buffers.iter().zip(&recording.contents).enumerate() {
        buffers.push(Buffer {
            address: buffer.address,
            contents: add(format!("buffer-{number}.bin"), contents),
            unwritten: buffer.unwritten.as_ref().map(|bits| add(format!("unwritten-{number}.bin"), bits)),
        });
    }
    let mut variables = Vec::new();
    for (number, (name, contents)) in recorded.variables.iter().enumerate() {
        variables.push(Variable { name: name.clone(), contents: add(format!("variable-{number}.bin"), contents) });
    }
    let ptx =
        recording.units.iter().enumerate().map(|(number, unit)| add(ptx_name(number), unit.ptx.as_bytes())).collect();
    let ir = recording.compilation.as_ref().map(|(of, compilation)| {
        let modules = compilation.modules.iter().enumerate();
        let modules = modules.map(|(number, module)| add(ir_name(number, &module.bytes), &module.bytes)).collect();
        Ir { of: *of, modules, options: compilation.options.clone() }
    });
    let index = serde_json::to_vec_pretty(&Index {
        version: VERSION,
        kernel: recording.kernel.clone(),
        gpu: recording.gpu.to_string(),
        test: recording.test.clone(),
        grid: shape.grid,
        block: shape.block,
        cluster: shape.cluster,
        shared: shape.shared,
        parameters: recording.parameters.iter().map(hex::encode).collect(),
        buffers,
        variables,
        ptx,
        ir,
    })?;

    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(1))
        .last_modified_time(DateTime::default());
    for (name, bytes) in [(INDEX.to_owned(), &index[..])].into_iter().chain(members) {
        archive.start_file(name, options)?;
        archive.write_all(bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}

struct Members {
    archive: ZipArchive<BufReader<File>>,
    room: u64,
}

impl Members {
    fn get(&mut self, name: &str) -> io::Result<Vec<u8>> {
        let member = self.archive.by_name(name).map_err(|_| io::Error::other(format!("it has no `{name}`")))?;
        let too_large = || io::Error::other("it holds more than the limit of 1 GiB");
        let size = member.size();
        self.room = self.room.checked_sub(size).ok_or_else(too_large)?;
        let mut bytes = Vec::new();
        member.take(size + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn index(&mut self) -> io::Result<Index> {
        let value: serde_json::Value = serde_json::from_slice(&self.get(INDEX)?)?;
        if value["version"] != VERSION {
            let version = &value["version"];
            return Err(io::Error::other(format!("its version is {version}, and this ptxgen reads {VERSION}")));
        }
        Ok(serde_json::from_value(value)?)
    }
}

pub(super) fn read(path: &Path) -> io::Result<Recording> {
    let archive = ZipArchive::new(BufReader::new(File::open(path)?));
    let archive = archive.map_err(|error| io::Error::other(format!("it is no recorded launch: {error}")))?;
    let mut members = Members { archive, room: MOST_BYTES };
    let index = members.index()?;

    let mut recorded = Recorded { path: path.to_owned(), ..Recorded::default() };
    let mut contents = Vec::new();
    for buffer in &index.buffers {
        contents.push(members.get(&buffer.contents)?);
        let unwritten = buffer.unwritten.as_ref().map(|name| members.get(name)).transpose()?;
        recorded.buffers.push(RecordedBuffer { address: buffer.address, unwritten });
    }
    for Variable { name, contents } in index.variables {
        recorded.variables.push((name, members.get(&contents)?));
    }
    let units = index.ptx.iter().map(|name| Ok(Unit::new(name, &members.get(name)?))).collect::<io::Result<_>>()?;
    let mut compilation = None;
    if let Some(Ir { of, modules, options }) = index.ir {
        let module = |name: String| Ok(IrModule { bytes: members.get(&name)?.into(), name });
        compilation =
            Some((of, Compilation { modules: modules.into_iter().map(module).collect::<io::Result<_>>()?, options }));
    }
    Ok(Recording {
        kernel: index.kernel,
        gpu: index.gpu.parse().map_err(io::Error::other)?,
        test: index.test,
        shape: Shape { grid: index.grid, block: index.block, cluster: index.cluster, shared: index.shared },
        parameters: index.parameters.iter().map(hex::decode).collect::<Result<_, _>>().map_err(io::Error::other)?,
        contents,
        recorded: Arc::new(recorded),
        units,
        compilation,
    })
}
