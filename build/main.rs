//! The build script. Without the feature `llvm` it has nothing to build.

#![expect(clippy::print_stdout, reason = "that is how a build script speaks to Cargo")]

#[cfg(feature = "llvm")]
mod llvm;
#[cfg(feature = "llvm")]
#[path = "../src/target/llvm.rs"]
#[expect(unreachable_pub, reason = "the library exports it")]
mod release;

fn main() -> std::process::ExitCode {
    // The catalogue is built in.
    println!("cargo::rerun-if-changed=ll-samples");
    #[cfg(feature = "llvm")]
    return llvm::build_and_link();
    #[cfg(not(feature = "llvm"))]
    std::process::ExitCode::SUCCESS
}
