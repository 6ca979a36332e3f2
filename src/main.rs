//! The `ptxgen` program. It parses arguments and prints; the library decides.

mod cli;
mod startup;

fn main() -> std::process::ExitCode {
    ptxgen::serve_if_worker();
    cli::run().into()
}
