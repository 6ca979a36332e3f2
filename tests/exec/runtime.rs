//! Programs that clang has built against NVIDIA's shared runtime. Each checks its own results.

use crate::{cuda_program, exec, rules};

fn passes(name: &str, flags: &[&str]) {
    exec(&[], cuda_program(name, flags), &[]).ends(0, "; 0 errors, 0 warnings");
}

#[test]
fn devices_errors_and_launches() {
    passes("runtime_device", &[]);
}

#[test]
fn all_kinds_of_memory() {
    passes("runtime_memory", &[]);
}

#[test]
fn streams_events_and_callbacks() {
    passes("runtime_streams", &[]);
}

#[test]
fn a_default_stream_for_each_thread() {
    passes("runtime_streams", &["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]);
}

#[test]
fn graphs_and_capture() {
    passes("runtime_graphs", &[]);
}

#[test]
fn arrays_textures_and_surfaces() {
    passes("runtime_textures", &[]);
}

#[test]
fn a_texture_does_not_keep_its_array() {
    let ran = exec(&[], cuda_program("runtime_textures", &[]), &["freed"]);
    assert_eq!(rules(&ran), ["use-after-free"], "{}", ran.err);
}

#[test]
fn a_static_runtime_gets_one_message_with_the_way_out() {
    let ran = exec(&[], cuda_program("faults", &["-lcudart_static"]), &["freed"]);
    assert_eq!(rules(&ran), ["unsupported-cuda"], "{}", ran.err);
    assert!(ran.err.contains("holds a static CUDA runtime") && ran.err.contains("-cudart shared"), "{}", ran.err);
}

#[test]
fn so_does_machine_code_without_ptx() {
    let ran = exec(&[], cuda_program("faults", &["--no-cuda-include-ptx=all"]), &["freed"]);
    assert_eq!(rules(&ran), ["unsupported-cuda"], "{}", ran.err);
    assert!(ran.err.contains("machine code with no PTX") && ran.err.contains("--cuda-include-ptx"), "{}", ran.err);
}

#[test]
fn and_ptx_for_a_later_gpu() {
    let ran = exec(&["--arch=sm_75"], cuda_program("faults", &[]), &["freed"]);
    assert!(ran.err.contains("PTX does not run on sm_75") && ran.err.contains("`--arch`"), "{}", ran.err);
}
