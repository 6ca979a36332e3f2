//! What the host sees of a module is compared without running it.

use crate::support::Scratch;
use crate::{FEW, against, assert_agrees, kernel, with_fault, with_fault_in_ptx};

const INTERFACE: &str = "has another interface than the IR";

#[test]
fn parameters_must_lie_where_the_ir_has_them() {
    let ir = "define ptx_kernel void @k(ptr %out, i8 %unused, ptr byval([4 x i32]) align 16 %last) {\n\
              store i32 1, ptr %out\nret void\n}";
    assert_agrees(ir, FEW);
    with_fault_in_ptx(ir, ".align 16", ".align 4", "")
        .ends(1, "parameter 2 starts at byte 16 in the IR, and at byte 12");
    with_fault(ir, "i8 %unused", "i16 %unused", "").ends(1, "parameter 1 has 1 byte in the IR, and 2 in the PTX");
    with_fault(ir, "i8 %unused,", "", "").ends(1, "the IR has 3 parameters, and the PTX 2");
}

#[test]
fn a_vector_of_odd_lanes_keeps_its_alignment_as_a_parameter() {
    let ir = "define ptx_kernel void @k(ptr %out, <4 x i48> %x) {\nstore <4 x i48> %x, ptr %out\nret void\n}";
    assert!(crate::compiled(ir).contains(".param .align 32 .b8 k_param_1[32]"), "{}", crate::compiled(ir));
    assert_agrees(ir, FEW);
}

#[test]
fn launch_bounds_must_be_the_same() {
    let ir = kernel("i32", "store i32 1, ptr %out").replace(") {", ") \"nvvm.maxntid\"=\"128\" {");
    assert_agrees(&ir, FEW);
    with_fault(&ir, "128", "256", "").ends(1, "for `.maxntid` the IR has 128, and the PTX 256");
    with_fault(&ir, "maxntid", "reqntid", "").ends(1, "for `.reqntid` the IR has none");
}

#[test]
fn a_kernel_that_the_ptx_lacks_is_wrong_code() {
    let one = kernel("i32", "store i32 1, ptr %out");
    let two = one.replace("@k", "@second") + &one;
    against(&Scratch::new(), &two, &one, FEW).ends(1, "the PTX has no such kernel");
}

#[test]
fn a_variable_is_compared_though_no_kernel_uses_it() {
    let table = "@table = addrspace(1) global [2 x i16] [i16 1, i16 2]\n";
    let ir = table.to_owned() + &kernel("i32", "store i32 1, ptr %out");
    assert_agrees(&ir, FEW);
    for (right, wrong, how) in [
        ("i16 2]", "i16 3]", "byte 2 starts as 0x02 in the IR, and as 0x03 in the PTX"),
        ("[2 x i16] [i16 1, i16 2]", "[1 x i16] [i16 1]", "it has 4 bytes in the IR, and 2 in the PTX"),
        ("addrspace(1)", "addrspace(4)", "it is in global memory in the IR"),
        (table, "", "the PTX does not define it"),
    ] {
        with_fault(&ir, right, wrong, FEW).ends(1, INTERFACE).ends(1, how);
    }
    // The host cannot see an internal one.
    with_fault(&ir.replace("= addrspace", "= internal addrspace"), "i16 2]", "i16 3]", FEW).succeeds();
}
