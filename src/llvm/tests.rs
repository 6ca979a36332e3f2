//! Misuse of the handles panics, where LLVM would follow a null or dangling pointer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Editor, Function, Global, Instruction, Llvm, Module, Session};

const TEXT: &str = "
    @old = global i32 1
    @new = global i32 2
    @pointer = global ptr getelementptr (i8, ptr @old, i64 1)
    @unused = global i32 3
    define i32 @f(ptr %p) {
      %at = getelementptr i8, ptr %p, i64 4
      %x = load i32, ptr %at
      %y = add i32 %x, 1
      ret i32 %y
    }";

fn parse(session: &Session) -> Module<'_> {
    session.parse_text("test", TEXT.as_bytes(), &mut |_, _| String::new()).expect("the text is valid").0
}

fn symbol<'m>(module: &'m Module<'m>, name: &str) -> Global<'m> {
    module.symbols().find(|each| each.name() == name).expect("the text has it")
}

fn function<'m>(module: &'m Module<'m>) -> Function<'m> {
    module.functions().next().expect("the text has one")
}

fn instruction<'m>(module: &'m Module<'m>, name: &str) -> Instruction<'m> {
    function(module).instructions().find(|each| each.name() == name).expect("the text has it")
}

#[track_caller]
fn assert_panics<T>(wanted: &str, misuse: impl FnOnce() -> T) {
    let payload = catch_unwind(AssertUnwindSafe(misuse)).err().expect("it panics");
    assert_eq!(payload.downcast_ref::<&str>(), Some(&wanted));
}

const REMOVED: &str = "a removed value is not used";

#[test]
fn a_removed_instruction_has_neither_operands_nor_a_parent() {
    let session = Llvm::start().session();
    let module = parse(&session);
    let address = instruction(&module, "at");
    let load = instruction(&module, "x");
    assert!(!address.is_removed() && address.next() == Some(load) && address.operand(0).name() == "p");
    address.remove();
    assert!(address.is_removed() && address.name() == "at" && load.operand(0).is_poison());
    assert_panics(REMOVED, || address.operand(0));
    assert_panics(REMOVED, || address.function());
    assert_panics(REMOVED, || address.next());
    assert_panics(REMOVED, || address.previous());
    assert_panics(REMOVED, || address.underlying_objects());
    assert_panics(REMOVED, || address.to_string());
    assert_panics(REMOVED, || address.remove());
    assert_panics(REMOVED, || load.set_operand(0, *address));
    assert_panics(REMOVED, || Editor::new(&module).freeze(address, *load));
}

#[test]
fn a_dropped_body_is_removed_too() {
    let session = Llvm::start().session();
    let module = parse(&session);
    let sum = instruction(&module, "y");
    function(&module).drop_body();
    assert!(sum.is_removed() && !function(&module).is_removed());
    assert_panics(REMOVED, || sum.operand(0));
    assert_panics(REMOVED, || module.significant_bits(*sum));
}

#[test]
fn a_walk_may_remove_what_it_has_reached_and_not_what_comes_next() {
    let session = Llvm::start().session();
    let module = parse(&session);
    let mut instructions = function(&module).instructions();
    instructions.next().expect("there are four").remove();
    assert_eq!(instructions.next().map(|each| each.name()).as_deref(), Some("x"));
    instruction(&module, "y").remove();
    assert_panics(REMOVED, || instructions.next());

    let mut variables = module.variables();
    variables.nth(2);
    symbol(&module, "unused").remove();
    assert_panics(REMOVED, || variables.next());
}

#[test]
fn a_module_replaces_only_its_own_symbols_and_each_once() {
    let session = Llvm::start().session();
    let mut module = parse(&session);
    let other = parse(&session);
    let old = symbol(&module, "old");
    let new = symbol(&module, "new");
    assert_panics("the symbols are this module's", || other.replace_symbol(old, *symbol(&other, "new")));
    assert_panics("the symbols are this module's", || module.replace_symbol(old, *symbol(&other, "new")));
    module.replace_symbol(old, *new);
    assert_panics("a symbol is replaced once", || module.replace_symbol(old, *new));
    assert_panics("replacements are finished before values are freed", || module.delete_symbols(|_| true));
    module.finish_replacements();
    assert_eq!(module.variables().count(), 3);
    assert!(symbol(&module, "pointer").initialiser().map(|value| value.operand(0)) == Some(*symbol(&module, "new")));
}

#[test]
fn modules_of_two_sessions_are_not_linked() {
    let llvm = Llvm::start();
    let sessions = [llvm.session(), llvm.session()];
    let [mut one, other] = sessions.each_ref().map(parse);
    assert_panics("linked modules are of one session", || one.link_library(other));
}
