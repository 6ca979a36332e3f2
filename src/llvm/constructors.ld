/* Keeps the loader from running LLVM's constructors. A worker runs them, with `ptxgen_construct` of `shim.cpp`. */
SECTIONS {
  .llvm_init : {
    ptxgen_first_constructor = .;
    KEEP(*libLLVM*.a:*(.init_array))
    KEEP(*linker_probe*.o(.init_array)) /* The program with which `build.rs` tries this script. */
    ptxgen_end_of_constructors = .;
  }
} INSERT AFTER .init_array;
