//! The source keeps to the table of modules in `docs/architecture.md`.

use std::path::Path;

use regex::Regex;

/// Each file of the library, with its module and its code without comments.
fn files() -> Vec<(String, String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = walkdir::WalkDir::new(&source).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&source).ok()?.to_str()?.strip_suffix(".rs")?.to_owned();
        let text = std::fs::read_to_string(path).ok()?;
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        Some((name.split('/').next()?.to_owned(), name, code))
    };
    paths.filter_map(read).filter(|(module, ..)| !["lib", "main", "startup"].contains(&module.as_str())).collect()
}

#[test]
fn a_module_imports_only_from_those_before_it_and_by_their_own_paths() {
    let table = include_str!("../docs/architecture.md").split("## Modules").nth(1).unwrap();
    let cells = table.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    let order: Vec<_> = cells.flat_map(|cell| cell.split(", ")).map(|name| name.trim_matches('`')).collect();
    let import = Regex::new(r"\bcrate::(\w*)").unwrap();
    for (module, file, code) in files() {
        let own = order.iter().position(|&each| each == module).unwrap_or_else(|| panic!("{module} is in no row"));
        for found in import.captures_iter(&code) {
            assert!(order[..=own].contains(&&found[1]), "{file} imports from `{}`", &found[0]);
        }
    }
}

#[test]
fn only_sys_names_the_operating_system() {
    let system = Regex::new(r#"rustix::|libc::|std::os::|"/proc/|"/dev/"#).unwrap();
    let files = files().into_iter().filter(|(.., code)| system.is_match(code));
    assert_eq!(files.map(|(module, ..)| module).collect::<std::collections::BTreeSet<_>>(), ["sys".to_owned()].into());
}
