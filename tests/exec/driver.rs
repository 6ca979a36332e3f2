//! The driver's own interface, from C. Each part of `programs/driver.c` checks the answers that it gets.

use std::collections::BTreeSet;
use std::path::Path;

use object::{Object, ObjectSymbol};
use regex::Regex;

use crate::support::{self, run};
use crate::{c_program, exec, exec_command, rules, toolkit};

fn passes(part: &str) {
    exec(&[], c_program("driver"), &[part]).ends(0, "; 0 errors, 0 warnings");
}

#[test]
fn three_ways_to_pass_parameters() {
    passes("parameters");
}

#[test]
fn a_bad_handle_pointer_or_image_is_an_error_code() {
    let ran = exec(&[], c_program("driver"), &["refusals"]).ends(0, "; 0 errors, 1 warning");
    assert_eq!(rules(&ran), ["refused-module"]);
    assert!(ran.err.contains("nonsense.u32"), "{}", ran.err);
}

#[test]
fn a_context_frees_what_it_owns() {
    passes("contexts");
}

#[test]
fn texts_are_linked() {
    passes("link");
}

#[test]
fn a_declaration_that_differs_from_its_definition_is_found_and_still_runs() {
    assert_eq!(rules(&exec(&[], c_program("driver"), &["mismatch"]).ends(1, "1 launch")), ["declaration-mismatch"]);
}

#[test]
fn a_callback_that_blocks_holds_its_stream_and_not_the_host() {
    passes("callback");
}

#[test]
fn registered_and_virtual_memory() {
    passes("memory");
}

#[test]
fn a_name_and_a_release_give_the_right_function() {
    passes("lookup");
}

#[test]
fn threads_and_child_processes() {
    exec(&[], c_program("driver"), &["threads"]).ends(0, "401 launches of 1 kernel in 2 processes");
}

#[test]
fn kernels_keep_subnormals_when_the_host_flushes_them() {
    passes("floats");
}

#[test]
fn registers_are_those_of_ptxas() {
    let ptxas = support::ptxas("12.9");
    let ran = run(&mut exec_command(&["--ptxas", ptxas.to_str().unwrap()], c_program("driver"), &["attributes"]));
    let (ptx, registers) = ran.out.rsplit_once("registers ").unwrap_or_else(|| panic!("{}", ran.err));
    let scratch = support::Scratch::new();
    let mut command = std::process::Command::new(ptxas);
    command.current_dir(scratch.path()).args(["-v", "-arch=sm_80", "-e", "scale"]).arg(scratch.write("in.ptx", ptx));
    run(&mut command).ends(0, &format!("Used {} registers", registers.trim()));
}

#[test]
fn clusters_follow_the_gpu() {
    exec(&["--arch=sm_90"], c_program("driver"), &["clusters"]).ends(0, "1 launch of 1 kernel");
}

#[test]
fn a_trap_fails_the_context_until_it_is_reset() {
    assert_eq!(rules(&exec(&[], c_program("driver"), &["trap"]).ends(1, "2 launches")), ["trap"]);
}

#[test]
fn a_limit_of_ptxgen_fails_only_its_launch() {
    let ran = exec(&["--time-limit=0.2"], c_program("driver"), &["endless"]).ends(1, "2 launches");
    assert_eq!(rules(&ran), ["endless-kernel"]);
}

#[test]
fn a_function_that_is_not_implemented_fails_with_its_name() {
    let ran = exec(&[], c_program("driver"), &["unimplemented"]).ends(1, "`cuIpcGetMemHandle` is not implemented");
    assert_eq!(rules(&ran), ["unsupported-cuda"]);
    exec(&["--allow=unsupported-cuda"], c_program("driver"), &["unimplemented"]).ends(0, "; 0 errors, 0 warnings");
}

#[test]
fn every_function_of_the_headers_is_exported() {
    let libraries =
        [("cuda.h", r"CUDAAPI\s+(cu\w+)\(", "cuda"), ("cuda_runtime_api.h", r"CUDARTAPI\s+(cuda\w+)\(", "cudart")];
    for (header, pattern, library) in libraries {
        let path = Path::new(env!("CARGO_BIN_EXE_ptxgen")).with_file_name(format!("libptxgen_{library}.so"));
        let bytes = std::fs::read(path).unwrap();
        let file = object::File::parse(&bytes[..]).unwrap();
        let names = file.dynamic_symbols().filter(|symbol| symbol.is_definition()).flat_map(|symbol| symbol.name());
        let exported = BTreeSet::from_iter(names);
        let text = std::fs::read_to_string(toolkit().join("include").join(header)).unwrap();
        let pattern = Regex::new(pattern).unwrap();
        let declared: Vec<_> = pattern.captures_iter(&text).map(|found| found[1].to_owned()).collect();
        let is_missing =
            |name: &&String| !exported.contains(&name[..]) && !exported.contains(&format!("{name}_v2")[..]);
        assert!(declared.len() > 250);
        assert_eq!(Vec::from_iter(declared.iter().filter(is_missing)), Vec::<&String>::new());
    }
}
