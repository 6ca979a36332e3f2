// Reading a module in part, and edits of a whole one. `ffi.rs` declares these functions.

#include "shim.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/IPO/StripSymbols.h"

namespace {

bool is_full(const DICompileUnit *unit) { return unit->getEmissionKind() == DICompileUnit::FullDebug; }

// Moves every function of a compile unit that writes anything into `unit`.
void move_functions(Module &module, DICompileUnit *unit) {
  DebugInfoFinder finder;
  finder.processModule(module);
  for (DISubprogram *function : finder.subprograms()) {
    DICompileUnit *old = function->getUnit();
    if (!old || old->getEmissionKind() == DICompileUnit::NoDebug)
      continue;
    if (function->getScope() == old)
      function->replaceOperandWith(1, unit);
    function->replaceUnit(unit);
  }
}

} // namespace

extern "C" {

// Writes a line "D NAME" for each definition that other modules can see, or "K NAME" for a kernel, each ended by NUL.
// No function is read. Old kernels are marked in the metadata, which is read only if `finds_old_kernels` is set.
bool ptxgen_list_definitions(Text bytes, bool finds_old_kernels, Sink out) {
  LLVMContext context;
  auto module = expectedToOptional(getLazyBitcodeModule({bytes.ref(), ""}, context, true)).value_or(nullptr);
  if (!module || (finds_old_kernels && errorToBool(module->materializeMetadata())))
    return false;
  UpgradeNVVMAnnotations(*module);
  SinkStream stream(out);
  for (const GlobalValue &symbol : module->global_values()) {
    auto *function = dyn_cast<Function>(&symbol);
    bool is_kernel = function && function->getCallingConv() == CallingConv::PTX_Kernel;
    if (!symbol.isDeclarationForLinker() && (is_kernel || !symbol.hasLocalLinkage()))
      stream << (is_kernel ? "K " : "D ") << symbol.getName() << '\0';
  }
  return true;
}

// Writes the directory, file, line and column of each position, each ended by NUL. Line 0 is no position.
void ptxgen_positions(const Value *value, Sink out) {
  constexpr unsigned DEEPEST = 64;
  auto write = [&](const auto *node, unsigned column) {
    if (node && node->getLine() != 0)
      SinkStream(out) << node->getDirectory().split('\0').first << '\0' << node->getFilename().split('\0').first << '\0'
                      << node->getLine() << '\0' << column << '\0';
  };
  if (auto *instruction = dyn_cast<Instruction>(value)) {
    const DILocation *at = instruction->getDebugLoc();
    for (unsigned depth = 0; at && depth < DEEPEST; at = at->getInlinedAt(), depth++)
      write(at, at->getColumn());
  } else if (auto *function = dyn_cast<Function>(value)) {
    write(function->getSubprogram(), 0);
  } else if (auto *variable = dyn_cast<GlobalVariable>(value)) {
    if (auto *described = dyn_cast_or_null<DIGlobalVariableExpression>(variable->getMetadata(LLVMContext::MD_dbg)))
      write(described->getVariable(), 0);
  }
}

// Bit 0: a compile unit has full debug information. Bit 1: such a one was optimised.
uint8_t ptxgen_full_debug_info(const Module *module) {
  uint8_t bits = 0;
  for (const DICompileUnit *unit : module->debug_compile_units())
    bits |= is_full(unit) ? 1 | unit->isOptimized() << 1 : 0;
  return bits;
}

// Whether any text that the debug information of the code leads to has a line break.
bool ptxgen_has_line_break(const Module *module) {
  SmallPtrSet<const MDNode *, 32> seen;
  SmallVector<const MDNode *> pending;
  auto visit = [&](const MDNode *node) {
    if (node && seen.insert(node).second)
      pending.push_back(node);
  };
  for (const Function &function : *module) {
    visit(function.getSubprogram());
    for (const Instruction &instruction : instructions(function)) {
      visit(instruction.getDebugLoc().get());
      for (const DbgRecord &record : instruction.getDbgRecordRange()) {
        auto *label = dyn_cast<DbgLabelRecord>(&record);
        visit(label ? label->getRawLabel() : cast<DbgVariableRecord>(record).getRawVariable());
        visit(record.getDebugLoc().get());
      }
    }
  }
  while (!pending.empty())
    for (const Metadata *operand : pending.pop_back_val()->operands()) {
      auto *text = dyn_cast_or_null<MDString>(operand);
      if (text && text->getString().find_first_of("\n\r") != StringRef::npos)
        return true;
      visit(dyn_cast_or_null<MDNode>(operand));
    }
  return false;
}

// For line tables the backend writes DWARF sections, and `debug` in the header. For directives it writes neither.
void ptxgen_keep_only_lines(Module *module) {
  if (any_of(module->debug_compile_units(), is_full))
    stripNonLineTableDebugInfo(*module);
  auto has_directives = [](const DICompileUnit *unit) { return unit->isDebugDirectivesOnly(); };
  if (all_of(module->debug_compile_units(), has_directives))
    return;
  const DICompileUnit *first = *module->debug_compile_units_begin();
  auto *unit = DICompileUnit::getDistinct(module->getContext(), first->getSourceLanguage(), first->getFile(),
                                          first->getProducer(), first->isOptimized(), "", 0, "",
                                          DICompileUnit::DebugDirectivesOnly, nullptr, nullptr, nullptr, nullptr, nullptr,
                                          0, false, false, DICompileUnit::DebugNameTableKind::None, false, "", "");
  move_functions(*module, unit);
  NamedMDNode *list = module->getNamedMetadata("llvm.dbg.cu");
  auto is_silent = [](MDNode *each) { return cast<DICompileUnit>(each)->getEmissionKind() == DICompileUnit::NoDebug; };
  auto silent = to_vector(make_filter_range(list->operands(), is_silent));
  list->clearOperands();
  list->addOperand(unit);
  for (MDNode *each : silent)
    list->addOperand(each);
}

// Moves the functions, variables and types of all compile units into one, and drops the others from the list.
void ptxgen_merge_units(Module *module) {
  SmallVector<DICompileUnit *> units(module->debug_compile_units());
  auto kept = find_if(units, is_full);
  if (units.size() < 2 || kept == units.end())
    return;
  auto gather = [&](auto list) {
    SetVector<Metadata *> all;
    for (DICompileUnit *unit : units)
      for (auto *each : (unit->*list)())
        all.insert(each);
    return MDTuple::get(module->getContext(), all.getArrayRef());
  };
  (*kept)->replaceGlobalVariables(gather(&DICompileUnit::getGlobalVariables));
  (*kept)->replaceEnumTypes(gather(&DICompileUnit::getEnumTypes));
  (*kept)->replaceRetainedTypes(gather(&DICompileUnit::getRetainedTypes));
  (*kept)->replaceImportedEntities(gather(&DICompileUnit::getImportedEntities));
  move_functions(*module, *kept);
  for (DICompileUnit *unit : units) {
    if (unit == *kept)
      continue;
    unit->replaceGlobalVariables(nullptr);
    unit->replaceEnumTypes(nullptr);
    unit->replaceRetainedTypes(nullptr);
    unit->replaceImportedEntities(nullptr);
    unit->replaceMacros(nullptr);
  }
  NamedMDNode *list = module->getNamedMetadata("llvm.dbg.cu");
  auto stays = [&](MDNode *each) {
    return each == *kept || cast<DICompileUnit>(each)->getEmissionKind() == DICompileUnit::NoDebug;
  };
  auto staying = to_vector(make_filter_range(list->operands(), stays));
  list->clearOperands();
  for (MDNode *each : staying)
    list->addOperand(each);
}

void ptxgen_strip_dead_debug_info(Module *module) {
  ModuleAnalysisManager unused;
  StripDeadDebugInfoPass().run(*module, unused);
}

void ptxgen_forbid_contraction(Module *module) {
  for (Function &function : *module)
    for (Instruction &instruction : instructions(function))
      if (isa<FPMathOperator>(instruction))
        instruction.setHasAllowContract(false);
}
}
