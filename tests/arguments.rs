//! A number reaches a kernel as its value, or is refused. It never arrives as other bits or as an address.

mod support;

use ptxgen::{Argument, Error, Input, Launch, Options};
use support::{Ran, Scratch, ptxgen, run};

/// A kernel that stores its second parameter.
fn kernel(ty: &str) -> String {
    format!("define ptx_kernel void @k(ptr %out, {ty} %x) {{\n  store {ty} %x, ptr %out\n  ret void\n}}\n")
}

/// Runs it from its IR or from its PTX, and shows the result as `shown_as`.
fn launch(ty: &str, is_compiled: bool, shown_as: &str, argument: &str) -> Ran {
    let scratch = Scratch::new();
    let mut input = scratch.write("k.ll", kernel(ty));
    if is_compiled {
        input = scratch.write("k.ptx", run(ptxgen().arg(input)).succeeds());
    }
    run(ptxgen().arg("run").arg(input).args(["--arg", &format!("{shown_as}[]:1"), "--arg", argument]))
}

#[test]
fn a_number_arrives_as_its_value() {
    for (ty, shown_as, argument, wanted) in [
        ("double", "f64", "7", "7.0"),
        ("double", "f64", "-0.1", "-0.1"),
        ("float", "f32", "0.1", "0.1"),
        ("float", "f32", "16777217", "16777216.0"),
        ("float", "f32", "inf", "inf"),
        ("float", "f32", "f32:0x3fc00000", "1.5"),
        ("float", "f32", "u32:0x3fc00000", "1.5"),
        ("float", "f32", "bytes:0000c03f", "1.5"),
        ("half", "f16", "2.5", "2.5"),
        ("bfloat", "bf16", "3", "3.0"),
        ("i16", "f16", "f16:2.5", "2.5"),
        ("i8", "u8", "255", "255"),
        ("i8", "i8", "-128", "-128"),
        ("i64", "i64", "-3", "-3"),
        ("i128", "i128", "-170141183460469231731687303715884105728", "-170141183460469231731687303715884105728"),
        ("<2 x i16>", "u32", "u32:65537", "65537"),
    ] {
        let out = launch(ty, false, shown_as, argument).succeeds();
        assert_eq!(out.split_whitespace().last(), Some(wanted), "{argument} for {ty}");
    }
}

#[test]
fn one_of_another_kind_is_refused() {
    for (ty, argument, text) in [
        ("float", "i32:2", "is an integer, and `k` takes a float, `f32`, there"),
        ("double", "u64:7", "is an integer"),
        ("half", "i16:1", "is an integer"),
        ("half", "bf16:1", "is a float, `bf16`"),
        ("i32", "f32:2", "takes an `i32` there"),
        ("ptr", "f64:2", "takes a pointer there"),
        ("ptr", "2", "is a number"),
        ("double", "f64[1]", "is a pointer"),
        ("double", "null", "is a pointer"),
        ("i32", "2.0", "is a float"),
        ("i8", "256", "fits"),
        ("i8", "-129", "fits"),
        ("i1", "2", "fits"),
        ("half", "1e5", "fits"),
        ("<2 x i16>", "1", "without a type"),
    ] {
        launch(ty, false, "u128", argument).ends(2, text);
    }
}

#[test]
fn ptx_gives_the_types_that_it_has() {
    assert!(launch("float", true, "f32", "2").succeeds().ends_with("2.0\n"));
    assert!(launch("i32", true, "i32", "-2").succeeds().ends_with("-2\n"));
    launch("float", true, "f32", "i32:2").ends(2, "is an integer");
    launch("i64", true, "f64", "f64:2").ends(2, "is a float");
    launch("half", true, "f16", "2").ends(2, "without a type");
}

#[test]
fn verify_and_the_library_refuse_the_same() {
    let scratch = Scratch::new();
    let input = scratch.write("k.ll", kernel("half"));
    let verify = |argument| run(ptxgen().arg("verify").arg(&input).args(["--arg=f16[1]", "--arg", argument]));
    verify("2").succeeds();
    verify("i16:2").ends(2, "is an integer");

    let ptx = run(ptxgen().arg(scratch.write("k.ll", kernel("float")))).succeeds();
    let execute = |argument| {
        let input = Input::new("k.ptx", ptx.clone())?;
        let mut out = [0f32];
        ptxgen::run([input], &Launch::default(), &mut [Argument::buffer(&mut out), argument], &Options::default())?;
        Ok::<_, Error>(out[0])
    };
    assert_eq!(execute(Argument::value(2f32)).unwrap(), 2.0);
    assert_eq!(execute(Argument::Value(1.5f32.to_le_bytes().to_vec())).unwrap(), 1.5);
    assert!(matches!(execute(Argument::value(2i32)), Err(Error::Launch { .. })));
}

#[test]
fn the_command_that_shows_a_difference_again_is_accepted() {
    let scratch = Scratch::new();
    scratch.write("k.ll", kernel("float"));
    let wrong =
        run(ptxgen().arg(scratch.write("wrong.ll", kernel("float").replace("store float %x", "store float 9.0"))));
    scratch.write("k.ptx", wrong.succeeds());
    let command = |line: &str| run(ptxgen().current_dir(scratch.path()).args(shlex::split(line).unwrap()));
    let said = command("verify k.ll --against k.ptx").ends(1, "--arg f32:").err;
    command(said.split("again: ptxgen ").nth(1).unwrap().lines().next().unwrap()).succeeds();
}
