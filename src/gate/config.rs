//! `ptxgen.toml`. Paths and patterns in it are relative to its folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Deserialize;

use super::budget::Resource;
use super::excuse::Excuse;
use super::layer::{Layer, Level};
use super::paths::{Patterns, relative};
use crate::diagnostic::text::nearest;
use crate::error::Error;
use crate::settings::{DebugInfo, OptLevel};
use crate::toolchain::check_ptxas_arguments;

const VERSION: u32 = 1;

/// The file, or one of its `[[paths]]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    version: Option<u32>,
    exclude: Vec<String>,
    baseline: Option<PathBuf>,
    excuse: Vec<ExcuseTable>,
    paths: Vec<Table>,
    #[serde(rename = "match")]
    patterns: Option<Words>,
    arch: Option<Words>,
    cuda: Option<String>,
    ptx_version: Option<String>,
    opt_level: Option<usize>,
    relocatable: Option<bool>,
    strict: Option<bool>,
    fmad: Option<Switch>,
    relaxed_atomics: Option<bool>,
    debug_info: Option<DebugInfo>,
    kernels_only: Option<bool>,
    keep: Option<Words>,
    ptxas_arg: Option<Words>,
    verify: Option<bool>,
    seed: Option<u64>,
    launches: Option<std::num::NonZeroU32>,
    min_coverage: Option<u8>,
    externals: Vec<String>,
    host: Option<String>,
    rules: BTreeMap<String, Level>,
    budgets: BTreeMap<Resource, u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExcuseTable {
    rule: String,
    kernel: Option<String>,
    at: Option<Words>,
    /// It is for those who read the file.
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Words {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected \"on\" or \"off\"")]
enum Switch {
    Boolean(bool),
    Word(String),
}

impl Switch {
    fn is_on(&self) -> Result<bool, String> {
        match self {
            Self::Boolean(is_on) => Ok(*is_on),
            Self::Word(word) if word == "on" || word == "off" => Ok(word == "on"),
            Self::Word(word) => Err(format!("`{word}` is neither `on` nor `off`")),
        }
    }
}

#[derive(Default)]
pub(super) struct Config {
    folder: PathBuf,
    exclude: Patterns,
    baseline: Option<PathBuf>,
    excuses: Vec<Excuse>,
    top: Layer,
    /// By the numbers of their layers.
    paths: Patterns,
    layers: Vec<Layer>,
}

fn words(words: &Option<Words>) -> &[String] {
    match words {
        Some(Words::One(word)) => std::slice::from_ref(word),
        Some(Words::Several(words)) => words,
        None => &[],
    }
}

fn parse<T: FromStr<Err: ToString>>(word: &str) -> Result<T, String> {
    word.parse().map_err(|error: T::Err| error.to_string())
}

/// With its line, and the nearest key in place of the list of all.
fn explain(error: &toml::de::Error, text: &str) -> Error {
    let line = error
        .span()
        .map_or_else(String::new, |span| format!("line {}: ", 1 + text[..span.start].matches('\n').count()));
    let mut quoted = error.message().split('`').skip(1).step_by(2);
    let Some(word) = quoted.next().filter(|_| error.message().starts_with("unknown")) else {
        return Error::usage(line + error.message());
    };
    let known: Vec<_> = quoted.collect();
    let help = nearest(word, &known)
        .map_or_else(|| format!("it may be one of {}", known.join(", ")), |near| format!("did you mean `{near}`?"));
    Error::usage(format!("{line}`{word}` is unknown")).with_help(help)
}

impl Config {
    /// The file that is named, or else the nearest at or above the working folder, or else none.
    pub(super) fn find(named: Option<&Path>) -> Result<Self, Error> {
        let here = std::env::current_dir().unwrap_or_default();
        let nearest = || here.ancestors().map(|folder| folder.join("ptxgen.toml")).find(|path| path.exists());
        let Some(path) = named.map(Path::to_owned).or_else(|| Some(relative(&nearest()?, &here))) else {
            return Ok(Self::default());
        };
        let bytes = std::fs::read(&path).map_err(|source| Error::Read { path: path.clone(), source })?;
        Self::read(&encoding_rs::UTF_8.decode(&bytes).0, path.parent().unwrap_or(&here)).map_err(|why| Error::Usage {
            problem: format!("cannot use `{}`: {}", path.display(), why.problem()),
            help: why.help(),
        })
    }

    fn read(text: &str, folder: &Path) -> Result<Self, Error> {
        let version = text.parse::<toml::Table>().ok().and_then(|table| table.get("version")?.as_integer());
        if let Some(version) = version.filter(|&version| version != i64::from(VERSION)) {
            return Err(Error::usage(format!("it is of version {version}, and this ptxgen reads {VERSION}")));
        }
        let top: Table = toml::from_str(text).map_err(|error| explain(&error, text))?;
        let is_misplaced = |each: &Table| {
            let has_tables = !each.paths.is_empty() || !each.excuse.is_empty();
            each.version.is_some() || each.baseline.is_some() || !each.exclude.is_empty() || has_tables
        };
        if top.patterns.is_some() || top.paths.iter().any(|each| each.patterns.is_none() || is_misplaced(each)) {
            return Err(Error::usage("each `[[paths]]`, and nothing else, has `match`")
                .with_help("`version`, `exclude` and `baseline` go before the first table"));
        }
        let numbered = top
            .paths
            .iter()
            .enumerate()
            .flat_map(|(number, each)| words(&each.patterns).iter().map(move |word| (number, word)));
        Ok(Self {
            folder: folder.to_owned(),
            exclude: Patterns::new(top.exclude.iter().enumerate()).map_err(Error::usage)?,
            baseline: top.baseline.clone(),
            excuses: top.excuse.iter().map(ExcuseTable::excuse).collect::<Result<_, _>>().map_err(Error::usage)?,
            top: top.layer(folder).map_err(Error::usage)?,
            paths: Patterns::new(numbered).map_err(Error::usage)?,
            layers: top.paths.iter().map(|each| each.layer(folder).map_err(Error::usage)).collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn baseline(&self) -> Option<PathBuf> {
        self.baseline.as_ref().map(|path| self.folder.join(path))
    }

    pub(super) fn excuses(&self) -> &[Excuse] {
        &self.excuses
    }

    pub(super) fn excludes(&self, path: &Path) -> bool {
        !self.exclude.matching(path, &self.folder).is_empty()
    }

    /// The settings for one file, with the flags on top.
    pub(super) fn for_file(&self, path: &Path, flags: &Layer) -> Layer {
        let layers = self.paths.matching(path, &self.folder).into_iter().map(|number| &self.layers[number]);
        layers.chain([flags]).fold(self.top.clone(), Layer::overridden_by)
    }

    /// Every host that it names.
    pub(super) fn hosts(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers.iter().chain([&self.top]).filter_map(|each| each.host.as_ref())
    }
}

impl ExcuseTable {
    fn excuse(&self) -> Result<Excuse, String> {
        let places = words(&self.at).iter().map(|word| word.parse()).collect::<Result<_, _>>()?;
        Excuse::new(parse(&self.rule)?, self.kernel.clone(), places)
    }
}

impl Table {
    fn layer(&self, folder: &Path) -> Result<Layer, String> {
        let levels = [OptLevel::O0, OptLevel::O1, OptLevel::O2, OptLevel::O3];
        let rule = |name: &String| (name != "warnings").then(|| parse(name)).transpose();
        let is_file = |host: &String| host.contains('/') || host.ends_with(".ll") || host.ends_with(".bc");
        check_ptxas_arguments(words(&self.ptxas_arg)).map_err(|error| error.problem())?;
        if self.min_coverage.is_some_and(|percent| percent > 100) {
            return Err("`min-coverage` goes from 0 to 100".to_owned());
        }
        Ok(Layer {
            arch: words(&self.arch).iter().map(|word| parse(word)).collect::<Result<_, _>>()?,
            cuda: self.cuda.as_deref().map(parse).transpose()?,
            ptx_version: self.ptx_version.as_deref().map(parse).transpose()?,
            opt_level: self
                .opt_level
                .map(|level| levels.get(level).copied().ok_or("`opt-level` goes from 0 to 3"))
                .transpose()?,
            relocatable: self.relocatable,
            strict: self.strict,
            fmad: self.fmad.as_ref().map(Switch::is_on).transpose()?,
            relaxed_atomics: self.relaxed_atomics,
            debug_info: self.debug_info,
            kernels_only: self.kernels_only,
            keep: words(&self.keep).to_vec(),
            ptxas_arguments: words(&self.ptxas_arg).to_vec(),
            verify: self.verify,
            seed: self.seed,
            launches: self.launches,
            min_coverage: self.min_coverage,
            externals: self.externals.clone(),
            host: self.host.as_ref().map(|host| if is_file(host) { folder.join(host) } else { host.into() }),
            rules: self.rules.iter().map(|(name, &level)| Ok((rule(name)?, level))).collect::<Result<_, String>>()?,
            budgets: self.budgets.clone(),
        })
    }
}
