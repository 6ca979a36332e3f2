//! Gives the library the soname of CUDA's driver, which a program that is linked against it then asks for.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcuda.so.1");
}
