// What ptxgen needs of LLVM and the C API lacks. `ffi.rs` declares these functions, and the two
// files change together.

#include "shim.h"

#include "llvm-c/ExecutionEngine.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/Timer.h"
#include "llvm/Transforms/IPO/Internalize.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace {

// Given a module's triple and data layout, answers with the layout to read it under.
struct LayoutChooser {
  void *state;
  Text (*choose)(void *, Text, Text);
  std::optional<std::string> operator()(StringRef triple, StringRef layout) const {
    return choose(state, {triple.data(), triple.size()}, {layout.data(), layout.size()}).ref().str();
  }
};

Module *take(Expected<std::unique_ptr<Module>> module, Sink error) {
  if (module)
    return module->release();
  SinkStream(error) << toString(module.takeError());
  return nullptr;
}

// Only inkwell calls these. GNU ld reads each archive once, and comes to inkwell after LLVM's.
__attribute__((used)) const void *const FOR_INKWELL[] = {
    (void *)LLVMCreateTargetMachine,       (void *)LLVMDisposeExecutionEngine,  (void *)LLVMInitializeNVPTXTarget,
    (void *)LLVMInitializeNVPTXTargetInfo, (void *)LLVMInitializeNVPTXTargetMC, (void *)LLVMInitializeNVPTXAsmPrinter};

cl::Option *find_option(StringRef name) { return cl::getRegisteredOptions().lookup(name); }

} // namespace

extern "C" {

// `constructors.ld` defines these, where the program was linked with it.
using Constructor = void (*)();
__attribute__((weak)) extern const Constructor ptxgen_first_constructor[], ptxgen_end_of_constructors[];

void ptxgen_construct() {
  for (const Constructor *each = ptxgen_first_constructor; each < ptxgen_end_of_constructors; ++each)
    (*each)();
}

bool ptxgen_set_option(Text name, Text value) {
  cl::Option *option = find_option(name.ref());
  return option && !option->addOccurrence(0, name.ref(), value.ref());
}

void ptxgen_reset_option(Text name) { find_option(name.ref())->reset(); }

Module *ptxgen_parse_text(LLVMContext *context, Text text, Text name, LayoutChooser chooser,
                          AsmParserContext *positions, size_t *error_offset, Sink error) {
  // The lexer needs a final NUL, which the copy adds.
  auto buffer = MemoryBuffer::getMemBufferCopy(text.ref(), name.ref());
  SMDiagnostic diagnostic;
  auto module = parseAssembly(*buffer, diagnostic, *context, nullptr, chooser, positions);
  if (!module) {
    SinkStream(error) << diagnostic.getMessage();
    const char *at = diagnostic.getLoc().getPointer();
    bool inside = at >= buffer->getBufferStart() && at <= buffer->getBufferEnd();
    *error_offset = inside ? at - buffer->getBufferStart() : 0;
  }
  return module.release();
}

// The reader would make `seq_cst` instructions of NVVM's atomic intrinsics, which could not be told from the module's
// own. So their calls go to a function of the same name after `prefix`.
Module *ptxgen_parse_bitcode(LLVMContext *context, Text bytes, Text name, Text prefix, LayoutChooser chooser,
                             Sink error) {
  auto module = getLazyBitcodeModule({bytes.ref(), name.ref()}, *context, false, false, ParserCallbacks(chooser));
  if (!module)
    return take(std::move(module), error);
  for (Function &old : **module)
    if (old.getName().starts_with("llvm.nvvm.atomic.load."))
      old.replaceAllUsesWith(Function::Create(old.getFunctionType(), GlobalValue::ExternalLinkage,
                                              prefix.ref() + old.getName(), **module));
  if (Error failure = (*module)->materializeAll())
    return take(std::move(failure), error);
  return module->release();
}

void ptxgen_bitcode_producer(Text bytes, Sink out) {
  if (auto producer = expectedToOptional(getBitcodeProducerString({bytes.ref(), ""})))
    SinkStream(out) << *producer;
}

// A parse that fails leaves its structs in the context, and the next would have to rename its own.
void ptxgen_free_type_name(LLVMContext *context, Text name) {
  if (StructType *type = StructType::getTypeByName(*context, name.ref()))
    type->setName("");
}

// Maps the file, and reads a function only when linking asks for it.
Module *ptxgen_open_library(LLVMContext *context, Text path, LayoutChooser chooser, Sink error) {
  auto buffer = MemoryBuffer::getFile(path.ref(), /*text=*/false, /*final NUL=*/false);
  if (!buffer)
    return take(errorCodeToError(buffer.getError()), error);
  return take(getOwningLazyBitcodeModule(std::move(*buffer), *context, true, false, ParserCallbacks(chooser)), error);
}

// The backend's data layout. A target machine knows it too, and takes far longer to make.
void ptxgen_backend_layout(Text triple, bool short_pointers, Sink out) {
  short_pointers |= *static_cast<cl::opt<bool> *>(find_option("nvptx-short-ptr"));
  SinkStream(out) << Triple(triple.ref()).computeDataLayout(short_pointers ? "shortptr" : "");
}

// The data layout of any machine, or nothing for a triple that names none.
void ptxgen_default_layout(Text text, Sink out) {
  Triple triple(Triple::normalize(text.ref()));
  if (triple.getArch() != Triple::UnknownArch)
    SinkStream(out) << triple.computeDataLayout();
}

void ptxgen_print_reports() { TimerGroup::printAll(errs()); }

// Frees symbols. What still refers to one must be dead code.
void ptxgen_delete_symbols(Module *module, GlobalValue *const *symbols, size_t count) {
  SmallPtrSet<Constant *, 16> doomed(symbols, symbols + count);
  if (count != 0)
    removeFromUsedLists(*module, [&](Constant *each) { return doomed.contains(each); });
  for (GlobalValue *symbol : ArrayRef(symbols, count)) {
    if (auto *function = dyn_cast<Function>(symbol))
      function->dropAllReferences();
    else
      symbol->dropAllReferences();
  }
  for (GlobalValue *symbol : ArrayRef(symbols, count)) {
    symbol->removeDeadConstantUsers();
    symbol->replaceNonMetadataUsesWith(PoisonValue::get(symbol->getType()));
    symbol->eraseFromParent();
  }
}

AsmParserContext *ptxgen_positions_create() { return new AsmParserContext(); }

void ptxgen_positions_dispose(AsmParserContext *positions) { delete positions; }

// Writes the line and column of an instruction's start and of its end, all counted from 0.
bool ptxgen_position_of(const AsmParserContext *positions, const Instruction *instruction, unsigned *out) {
  auto range = positions->getInstructionLocation(instruction);
  if (!range)
    return false;
  out[0] = range->Start.Line;
  out[1] = range->Start.Col;
  out[2] = range->End.Line;
  out[3] = range->End.Col;
  return true;
}

// Consumes the sources. A new linker for each would walk the destination's types each time.
void ptxgen_link(Module *destination, Module *const *sources, size_t count) {
  std::vector<std::unique_ptr<Module>> owned(sources, sources + count);
  if (owned.empty())
    return;
  Linker linker(*destination);
  for (auto &source : owned)
    if (linker.linkInModule(std::move(source)))
      return;
}

// Consumes `library`. Takes only what `destination` needs, and makes that internal.
void ptxgen_link_library(Module *destination, Module *library) {
  Linker::linkModules(*destination, std::unique_ptr<Module>(library), Linker::LinkOnlyNeeded,
                      [](Module &module, const StringSet<> &taken) {
                        internalizeModule(module, [&](const GlobalValue &value) {
                          return !value.hasName() || !taken.contains(value.getName());
                        });
                      });
}

bool ptxgen_verify_module(const Module *module, bool *broken_debug_info, Sink error) {
  SinkStream stream(error);
  return !verifyModule(*module, &stream, broken_debug_info);
}

// The first instruction of `function` that prints as a whole line of `text`.
const Instruction *ptxgen_find_printed(const Function *function, Text text) {
  SmallVector<StringRef> lines;
  text.ref().split(lines, '\n');
  ModuleSlotTracker slots(function->getParent());
  StringMap<const Instruction *> printed;
  for (const BasicBlock &block : *function)
    for (const Instruction &instruction : block) {
      std::string line;
      raw_string_ostream stream(line);
      instruction.print(stream, slots);
      printed.try_emplace(StringRef(line).split('\n').first, &instruction);
    }
  for (StringRef line : lines)
    if (const Instruction *found = printed.lookup(line))
      return found;
  return nullptr;
}

bool ptxgen_verify_function(const Function *function, Sink error) {
  SinkStream stream(error);
  return !verifyFunction(*function, &stream);
}

// Whether the backend will write DWARF sections, and not just `.loc` directives.
bool ptxgen_has_debug_sections(const Module *module) {
  return any_of(module->debug_compile_units(), [](const DICompileUnit *unit) {
    return unit->getEmissionKind() != DICompileUnit::DebugDirectivesOnly;
  });
}

// The C API ends the process on a layout string that it cannot parse.
DataLayout *ptxgen_parse_layout(Text text, Sink error) {
  auto layout = DataLayout::parse(text.ref());
  if (layout)
    return new DataLayout(std::move(*layout));
  SinkStream(error) << toString(layout.takeError());
  return nullptr;
}

// Asking for the size of any other type ends the process.
bool ptxgen_has_fixed_size(const Type *type) { return type->isSized() && !type->isScalableTy(); }
}
