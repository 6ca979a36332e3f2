//! The offsets that `ptxgen abi` gives are those that ptxas records in the cubin.

mod support;

use std::process::Command;

use support::{Scratch, ptxgen, run};

const TYPES: [&str; 18] = [
    "i1",
    "i8",
    "i16",
    "i24",
    "i32",
    "i64",
    "i96",
    "i128",
    "half",
    "double",
    "ptr",
    "<3 x float>",
    "<3 x i8>",
    "<4 x i4>",
    "{}",
    "{ i8, double }",
    "<{ i8, i32 }>",
    "[3 x { i16, i128 }]",
];

/// Each stores its parameters, so that the real compilation has bodies where `abi` leaves them out.
fn kernels(random: &mut fastrand::Rng) -> String {
    let kernel = |number| {
        let mut parameters = vec!["ptr %out".to_owned()];
        let mut body = String::new();
        for index in 0..random.u8(..8) {
            let ty = TYPES[random.usize(..TYPES.len())];
            if random.u8(..3) == 0 {
                let ty = if random.u8(..12) == 0 { "[5000 x i8]" } else { ty };
                parameters.push(format!("ptr byval({ty}) align {} %p{index}", 1 << random.u8(..9)));
            } else {
                parameters.push(format!("{ty} %p{index}"));
                body += &format!("  store volatile {ty} %p{index}, ptr %out\n");
            }
        }
        format!("define ptx_kernel void @k.{number}({}) {{\n{body}  ret void\n}}\n", parameters.join(", "))
    };
    (0..25).map(kernel).collect()
}

/// The offset and size of each parameter of a kernel, from the listing of a cubin.
fn recorded(listing: &str, kernel: &str) -> Vec<(u64, u64)> {
    let section = listing
        .split(&format!("\n.nv.info.{kernel}\n"))
        .nth(1)
        .and_then(|rest| rest.split("\n.nv.").next())
        .expect("the cubin has the kernel");
    let pattern = regex::Regex::new(r"Ordinal : 0x(\w+)\s+Offset  : 0x(\w+)\s+Size    : 0x(\w+)").expect("it is valid");
    let numbers = pattern
        .captures_iter(section)
        .map(|found| found.extract().1.map(|hex| u64::from_str_radix(hex, 16).expect("it is a number")));
    let mut numbers: Vec<[u64; 3]> = numbers.collect();
    numbers.sort_unstable();
    numbers.into_iter().map(|[_, offset, size]| (offset, size)).collect()
}

#[test]
fn offsets_and_sizes_are_those_in_the_cubin() {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(7);
    for (gpu, release) in [
        ("sm_60", "11.8"),
        ("sm_70", "12.9"),
        ("sm_86", "13.5"),
        ("sm_90", "12.9"),
        ("sm_100", "12.9"),
        ("sm_120", "13.5"),
    ] {
        let text = kernels(&mut random);
        let input = scratch.write("k.ll", if gpu == "sm_60" { text.replace("5000", "50") } else { text });
        let cubin = scratch.path().join("k.cubin");
        run(ptxgen()
            .arg(&input)
            .args(["--arch", gpu, "--emit", "cubin", "--ptxas"])
            .arg(support::ptxas(release))
            .arg("-o")
            .arg(&cubin))
        .succeeds();
        let listing = run(Command::new(support::cuobjdump()).arg("-elf").arg(&cubin)).succeeds();
        let json = run(ptxgen().arg("abi").arg(&input).args(["--arch", gpu, "--format", "json"])).succeeds();
        let json = support::valid_json(&json, "abi-1");
        assert_eq!(json["kernels"].as_array().unwrap().len(), 25);
        for kernel in json["kernels"].as_array().unwrap() {
            let name = kernel["name"].as_str().unwrap();
            let parameters = kernel["parameters"].as_array().unwrap();
            let ours: Vec<_> = parameters
                .iter()
                .map(|each| (each["offset"].as_u64().unwrap(), each["size"].as_u64().unwrap()))
                .collect();
            assert_eq!(ours, recorded(&listing, name), "{gpu}: {kernel}");
        }
    }
}
