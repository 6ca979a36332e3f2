//! The catalogue of historical bugs. Each folder of `ll-samples` is an entry; `docs/history.md` gives its format.

use std::collections::BTreeMap;
use std::path::Path;

use include_dir::{Dir, include_dir};
use serde::Deserialize;

use crate::error::Error;
use crate::files::write_atomically;
use crate::settings::{Options, Settings};
use crate::sys::process::End;
use crate::toolchain::Llc;

static SAMPLES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/ll-samples");

/// One bug.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Entry {
    /// That of its folder.
    #[serde(skip)]
    pub name: String,
    /// The bug in a line.
    pub title: String,
    /// The bug in a paragraph.
    pub story: String,
    /// Its report.
    pub link: String,
    /// Where the faulty output comes from: the compiler that wrote it, or why none did.
    pub source: String,
    /// The llc flags and input that make each recorded file. One that ends in `.txt` records a crash.
    #[serde(default)]
    recordings: BTreeMap<String, String>,
    /// What shows the fault.
    pub then: Vec<Step>,
    /// What shows that it is gone.
    pub now: Vec<Step>,
    #[serde(skip)]
    files: BTreeMap<String, Vec<u8>>,
}

/// A command of ptxgen's, or a look at a file, and what must come of it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The arguments, or `cat FILE`.
    pub run: String,
    /// The exit status.
    #[serde(default)]
    pub status: i32,
    /// What the output must contain, with any run of white space as one space. The matching lines are shown.
    pub shows: Vec<String>,
}

impl Entry {
    /// In the order of their names.
    pub fn all() -> Vec<Self> {
        let entry = |folder: &Dir<'_>| {
            let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let mut files: BTreeMap<_, _> =
                folder.files().map(|file| (name(file.path()), file.contents().to_vec())).collect();
            let entry = toml::from_slice(&files.remove("entry.toml")?).expect("a test reads every entry");
            Some(Self { name: name(folder.path()), files, ..entry })
        };
        let mut all: Vec<_> = SAMPLES.dirs().filter_map(entry).collect();
        all.sort_by(|one, other| one.name.cmp(&other.name));
        all
    }

    /// The entry of this name.
    pub fn named(name: &str) -> Result<Self, Error> {
        Self::all().into_iter().find(|entry| entry.name == name).ok_or_else(|| {
            let near = crate::diagnostic::text::nearest(name, Self::all().into_iter().map(|entry| entry.name));
            let help =
                near.map_or_else(|| "`ptxgen repro` lists them".to_owned(), |near| format!("did you mean `{near}`?"));
            Error::usage(format!("the catalogue has no entry `{name}`")).with_help(help)
        })
    }

    /// Whether an llc can be run on it.
    pub fn is_live(&self) -> bool {
        !self.recordings.is_empty()
    }

    /// Puts what `llc` gives in place of the recordings. Returns, unless that is what was recorded in kind, what
    /// happened instead.
    pub fn record(&mut self, llc: &Path) -> Result<Option<String>, Error> {
        let llc = Llc::named(llc)?;
        self.source = llc.name();
        for (output, command) in &self.recordings {
            let (flags, input) = command.rsplit_once(' ').expect("a recording has flags and an input");
            let flags = flags.split(' ').map(str::to_owned).collect::<Vec<_>>();
            let text = &self.files[input];
            let compiled = llc.run(&flags, text, Settings::new(&Options::default()).limits.allowance(text.len()))?;
            let is_crash = matches!(compiled.end, End::Crash(_)) || compiled.printed.contains("LLVM ERROR");
            let file = match (output.ends_with(".txt"), compiled.end) {
                (false, End::Status(0)) => compiled.output,
                (true, End::Status(0)) => return Ok(Some("it compiles the module".to_owned())),
                (true, _) if is_crash => {
                    // The rest has paths and addresses of the machine that it ran on.
                    let telling = compiled
                        .printed
                        .lines()
                        .filter(|line| line.starts_with("LLVM ERROR") || line.contains("on function"));
                    telling
                        .chain([&*format!("llc {}", compiled.end.describe())])
                        .flat_map(|line| [line, "\n"])
                        .collect::<String>()
                        .into_bytes()
                }
                _ if is_crash => return Ok(Some("it crashes before it writes any PTX".to_owned())),
                _ => {
                    return Ok(Some(format!(
                        "it refuses the module: {}",
                        compiled.printed.lines().next().unwrap_or("")
                    )));
                }
            };
            self.files.insert(output.clone(), file);
        }
        Ok(None)
    }

    /// Writes its files into a folder. One that is there with other contents is an error, unless it is a recording.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let is_users = |(name, bytes): &(&String, &Vec<u8>)| {
            !self.recordings.contains_key(*name) && std::fs::read(folder.join(name)).is_ok_and(|old| old != **bytes)
        };
        if let Some((name, _)) = self.files.iter().find(is_users) {
            return Err(Error::Write { path: folder.join(name), source: std::io::ErrorKind::AlreadyExists.into() });
        }
        std::fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
        self.files.iter().try_for_each(|(name, bytes)| write_atomically(folder.join(name), bytes))
    }
}
