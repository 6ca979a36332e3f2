//! `ptxgen abi --host` on what clang really writes for each kind of host, optimised and not.

mod support;

use std::path::{Path, PathBuf};

use support::{Ran, Scratch, ptxgen, run};

/// The hosts for which clang compiles CUDA.
const HOSTS: [&str; 5] =
    ["x86_64-linux-gnu", "x86_64-pc-windows-msvc", "aarch64-linux-gnu", "powerpc64le-linux-gnu", "i686-linux-gnu"];

fn clang(scratch: &Scratch, source: &str, output: &str, flags: &[&str]) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sources").join(source);
    let output = scratch.path().join(output);
    let kind = if output.extension().is_some_and(|extension| extension == "bc") { "-c" } else { "-S" };
    run(support::llvm_tool("clang")
        .current_dir(scratch.path())
        .arg(source)
        .args([kind, "-emit-llvm", "-w", "-o"])
        .arg(&output)
        .args(flags))
    .succeeds();
    output
}

/// `flags` go to both sides, and `own` to the host's alone.
fn cuda(host: &str, flags: &[&str], own: &[&str]) -> Ran {
    let scratch = Scratch::new();
    scratch.write("fatbin", "-");
    let both =
        [&["-nocudainc", "-nocudalib", "--cuda-gpu-arch=sm_70", "--cuda-feature=+ptx80", "-target", host], flags]
            .concat();
    let device = clang(&scratch, "launches.cu", "device.ll", &[&both[..], &["--cuda-device-only"]].concat());
    let host = clang(&scratch, "launches.cu", "host.bc", &[&both[..], &["--cuda-host-only"], own].concat());
    run(ptxgen().arg("abi").arg(device).arg("--host").arg(host))
}

const REGISTERED: [&str; 6] =
    ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", "fatbin", "-Xclang", "-target-sdk-version=12.0"];

#[test]
fn one_source_agrees_with_itself_on_every_host() {
    for host in HOSTS {
        // Without a toolkit clang registers nothing, and launches as CUDA 9 did.
        for (level, own) in [("-O0", &REGISTERED[..]), ("-O2", &REGISTERED), ("-O0", &[]), ("-O2", &[])] {
            let ran = cuda(host, &[level], own);
            if host.contains("windows") && own.is_empty() {
                ran.ends(1, "the module registers no kernel");
                continue;
            }
            assert_eq!(
                (ran.status, ran.out.matches("; the host agrees\n").count()),
                (Some(0), 5),
                "{host} {level} {own:?}\n{}{}",
                ran.out,
                ran.err
            );
        }
    }
}

#[test]
fn a_member_that_moves_is_caught_even_if_the_size_stays() {
    for host in HOSTS {
        for level in ["-O0", "-O2"] {
            let ran = cuda(host, &[level], &[&REGISTERED[..], &["-DSWAPPED"]].concat());
            ran.ends(1, "member `.0` is `i16` at offset 0 on the device, and `float` at offset 0 on the host");
        }
    }
}

#[test]
fn variables_and_written_out_launches_are_compared_too() {
    let with = |define| cuda(HOSTS[0], &["-O2"], &[&REGISTERED[..], &[define]].concat());
    with("-DLONGER_TABLE").ends(1, "the variable `table`: it has 16 bytes on the device, and 32 on the host");
    with("-DFORGETS_ONE").ends(1, "the device takes 2 arguments, and the host passes 1");
    with("-DEXTRA_KERNEL").ends(1, "error[missing-kernel]: the host launches kernel `extra`");
    let ran = with("-DANY_KERNEL").ends(1, "cannot check a launch against the host");
    assert!(!ran.err.contains("abi-mismatch"), "{}", ran.err);
}

/// Clang refuses to compile a host and a device of different widths together, so each side has its own host.
fn openmp(host: &str, devices_host: &str, device: &str, flags: &[&str], own: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let targets = |device| format!("--offload-targets={device}");
    let side = |output, triple, more: &[&str]| {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sources/regions.c");
        let common = ["-cc1", "-fopenmp", "-emit-llvm-bc", "-triple", triple, "-o", output];
        run(support::llvm_tool("clang").current_dir(scratch.path()).args(common).args(flags).args(more).arg(source))
            .succeeds();
    };
    let usual = if host.starts_with("i686") { "nvptx-nvidia-cuda" } else { "nvptx64-nvidia-cuda" };
    side("host.bc", host, &[&[&targets(usual)[..]], own].concat());
    side("other.bc", devices_host, &[&targets(device)]);
    side(
        "device.bc",
        device,
        &["-aux-triple", devices_host, "-fopenmp-is-target-device", "-fopenmp-host-ir-file-path", "other.bc"],
    );
    run(ptxgen().current_dir(scratch.path()).args(["abi", "device.bc", "--host", "host.bc"]))
}

#[test]
fn target_regions_agree_with_their_own_host() {
    let pairs = [(HOSTS[0], "nvptx64-nvidia-cuda"), (HOSTS[2], "nvptx64-nvidia-cuda"), (HOSTS[4], "nvptx-nvidia-cuda")];
    for (host, device) in pairs {
        for level in ["-O0", "-O2"] {
            let ran = openmp(host, host, device, &[level], &[]);
            assert_eq!(
                (ran.status, ran.out.matches("; the host agrees\n").count()),
                (Some(0), 5),
                "{host} {level}\n{}{}",
                ran.out,
                ran.err
            );
        }
    }
}

/// The report of August 2019 on openmp-dev.
#[test]
fn a_double_that_only_the_host_passes_by_value_is_named() {
    for level in ["-O0", "-O2"] {
        let flags = [level, "-debug-info-kind=limited", "-discard-value-names"];
        let ran =
            openmp(HOSTS[0], HOSTS[4], "nvptx-nvidia-cuda", &flags, &[]).ends(1, "pointers have 32 bits on the device");
        let pattern = "`factor`, of kernel .*: the host passes it by value, and the device expects its address";
        assert!(regex::Regex::new(pattern).unwrap().is_match(&ran.err), "{}", ran.err);
    }
}

#[test]
fn a_mapped_struct_of_another_size_is_caught() {
    openmp(HOSTS[0], HOSTS[0], "nvptx64-nvidia-cuda", &["-O2"], &["-DLONGER"])
        .ends(1, "it has 16 bytes on the device, and 24 on the host");
}
