// What rewrites and lints need of LLVM and the C API lacks. `ffi.rs` declares these functions.
//
// Rust may hold a handle on anything that it has seen, so none of that is freed here: it is detached and left.

#include "shim.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/AsmParser/LLParser.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/AsmParser/SlotMapping.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace {

// The lexer needs names to be kept, and the optimiser may have turned that off.
struct KeepNames {
  LLVMContext &context;
  bool discarded;
  explicit KeepNames(LLVMContext &context) : context(context), discarded(context.shouldDiscardValueNames()) {
    context.setDiscardValueNames(false);
  }
  ~KeepNames() { context.setDiscardValueNames(discarded); }
};

// A changed parameter may have become a pointer that the callee reads, so what was known of memory goes too.
AttributeList without_changed(LLVMContext &context, AttributeList list, bool result, ArrayRef<bool> changed) {
  for (auto [index, is_changed] : enumerate(changed))
    list = is_changed ? list.removeParamAttributes(context, index)
                      : list.removeParamAttribute(context, index, Attribute::Returned);
  list = list.removeFnAttribute(context, Attribute::Memory).removeFnAttribute(context, Attribute::Speculatable);
  return result ? list.removeAttributesAtIndex(context, AttributeList::ReturnIndex) : list;
}

} // namespace

extern "C" {

// Adds the function `@ptxgen.new` of `text`, in which each letter of `names` names one of `types`.
Function *ptxgen_define(Module *module, Text text, Text names, Type *const *types, Sink error) {
  SlotMapping slots;
  for (size_t index = 0; index < names.size; index++)
    slots.NamedTypes[names.ref().substr(index, 1)] = types[index];
  KeepNames keep(module->getContext());
  // Only the entry point for types takes names for them, and the one for modules then skips a token.
  std::string source = "i8 nounwind " + text.ref().str();
  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(source), SMLoc());
  SMDiagnostic diagnostic;
  LLParser parser(source, sources, diagnostic, module, nullptr, module->getContext());
  Type *unused;
  unsigned length;
  if (parser.parseTypeAtBeginning(unused, length, &slots) || parser.Run(/*upgrade debug info=*/false)) {
    SinkStream(error) << diagnostic.getMessage() << ": " << diagnostic.getLineContents();
    return nullptr;
  }
  return module->getFunction("ptxgen.new");
}

Type *ptxgen_parse_type(const Module *module, Text text) {
  std::string source = text.ref().str();
  SMDiagnostic diagnostic;
  return source == "void" ? Type::getVoidTy(module->getContext()) : parseType(source, diagnostic, *module);
}

Value *ptxgen_declare(Module *module, Text name, FunctionType *type) {
  return module->getOrInsertFunction(name.ref(), type).getCallee();
}

// Puts the body of `function` before an instruction, and returns its result. Without one, that is poison.
Value *ptxgen_inline(Function *function, Value *const *arguments, Instruction *before) {
  auto *call = CallInst::Create(function, ArrayRef(arguments, function->arg_size()), "", before->getIterator());
  call->setDebugLoc(before->getDebugLoc());
  Value *nothing = PoisonValue::get(Type::getInt8Ty(function->getContext()));
  auto *holder = new FreezeInst(call->getType()->isVoidTy() ? nothing : call, "", before->getIterator());
  InlineFunctionInfo info;
  // In a `strictfp` function the inliner would make constrained intrinsics of the arithmetic.
  Function *caller = before->getFunction();
  AttributeList attributes = caller->getAttributes();
  caller->removeFnAttr(Attribute::StrictFP);
  InlineFunction(*call, info, /*merge attributes=*/false, nullptr, /*lifetime markers=*/false);
  caller->setAttributes(attributes);
  Value *result = holder->getOperand(0);
  holder->eraseFromParent();
  return result;
}

// Changing an operand of a constant may free that constant, so those are left to `ptxgen_finish_replacement`. Returns a
// variable outside the module that keeps track of `with` until then.
GlobalVariable *ptxgen_begin_replacement(GlobalValue *old, Constant *with) {
  old->replaceUsesWithIf(with, [](Use &use) { return !isa<Constant>(use.getUser()) || isa<GlobalValue>(use.getUser()); });
  return new GlobalVariable(with->getType(), true, GlobalValue::PrivateLinkage, with);
}

void ptxgen_finish_replacement(GlobalValue *old, GlobalVariable *holder) {
  old->replaceAllUsesWith(holder->getInitializer());
  delete holder;
  old->eraseFromParent();
}

void ptxgen_abandon_replacement(GlobalVariable *holder) { delete holder; }

// Whether it is an instruction or a symbol that is in no module. That includes the body of a removed function.
bool ptxgen_is_removed(const Value *value) {
  if (auto *instruction = dyn_cast<Instruction>(value))
    return !instruction->getParent() || !instruction->getFunction()->getParent();
  return isa<GlobalValue>(value) && !cast<GlobalValue>(value)->getParent();
}

void ptxgen_detach(User *value) {
  auto *symbol = dyn_cast<GlobalValue>(value);
  if (!value->getType()->isVoidTy())
    value->replaceAllUsesWith(PoisonValue::get(value->getType()));
  if (auto *function = dyn_cast<Function>(value)) {
    for (BasicBlock &block : *function)
      block.dropAllReferences();
  } else {
    value->dropAllReferences();
  }
  if (symbol)
    symbol->removeFromParent();
  else
    cast<Instruction>(value)->removeFromParent();
}

Function *ptxgen_copy_function(Function *function) {
  ValueToValueMapTy map;
  Function *copy = CloneFunction(function, map);
  copy->setLinkage(GlobalValue::InternalLinkage);
  copy->setCallingConv(CallingConv::C);
  copy->setComdat(nullptr);
  return copy;
}

void ptxgen_drop_body(Function *function) {
  auto *keeper = Function::Create(function->getFunctionType(), GlobalValue::InternalLinkage);
  for (BasicBlock &block : *function)
    block.dropAllReferences();
  keeper->splice(keeper->end(), function);
  function->deleteBody();
  function->setComdat(nullptr);
}

// Leaves a definition with its linkage and attributes, and a body that does nothing.
void ptxgen_make_body_unreachable(Function *function) {
  auto linkage = function->getLinkage();
  ptxgen_drop_body(function);
  function->setLinkage(linkage);
  new UnreachableInst(function->getContext(), BasicBlock::Create(function->getContext(), "", function));
}

// Writes "POSITION NAME" on a line for each parameter that the debug information names.
void ptxgen_debug_names(const Function *function, Sink out) {
  const DISubprogram *scope = function->getSubprogram();
  if (!scope)
    return;
  SinkStream stream(out);
  for (const BasicBlock &block : *function)
    for (const Instruction &instruction : block)
      for (const DbgVariableRecord &record : filterDbgVars(instruction.getDbgRecordRange()))
        if (auto *variable = record.getVariable(); variable->getArg() != 0 && variable->getScope() == scope)
          stream << variable->getArg() - 1 << ' ' << variable->getName() << '\n';
}

// The object that a pointer is derived from by constant offsets, and their sum.
Value *ptxgen_strip_offset(const Module *module, Value *pointer, int64_t *offset) {
  const DataLayout &layout = module->getDataLayout();
  APInt sum(layout.getIndexTypeSizeInBits(pointer->getType()), 0);
  Value *object = pointer->stripAndAccumulateConstantOffsets(layout, sum, /*allow non-inbounds=*/true);
  *offset = sum.sextOrTrunc(64).getSExtValue();
  return object;
}

// For a walk over a large module, which spends its time on cache misses. The reader allocates instructions in order, so
// those that come soon mostly lie a little further on. A prefetch is only a hint, and takes any address.
const Instruction *ptxgen_next_in_walk(const Instruction *instruction) {
  constexpr uintptr_t bytes_ahead = 1024, cache_line = 64;
  uintptr_t ahead = reinterpret_cast<uintptr_t>(instruction) + bytes_ahead;
  __builtin_prefetch(reinterpret_cast<const void *>(ahead));
  __builtin_prefetch(reinterpret_cast<const void *>(ahead + cache_line));
  return instruction->getNextNode();
}

const Instruction *ptxgen_only_predecessor(const Instruction *instruction) {
  if (const Instruction *previous = instruction->getPrevNode())
    return previous;
  const BasicBlock *block = instruction->getParent()->getUniquePredecessor();
  return block ? block->getTerminator() : nullptr;
}

int ptxgen_argument_index(const Value *value) { return isa<Argument>(value) ? cast<Argument>(value)->getArgNo() : -1; }

Function *ptxgen_retype_function(Function *old, FunctionType *type, const bool *changed) {
  auto *function = Function::Create(type, old->getLinkage(), old->getAddressSpace());
  old->getParent()->getFunctionList().insert(old->getIterator(), function);
  function->copyAttributesFrom(old);
  function->setComdat(old->getComdat());
  function->setAttributes(without_changed(old->getContext(), old->getAttributes(),
                                          type->getReturnType() != old->getReturnType(), ArrayRef(changed, old->arg_size())));
  function->copyMetadata(old, 0);
  old->clearMetadata();
  function->takeName(old);
  function->splice(function->end(), old);
  for (Argument &parameter : old->args())
    if (!changed[parameter.getArgNo()])
      parameter.replaceAllUsesWith(function->getArg(parameter.getArgNo()));
  old->replaceAllUsesWith(function);
  old->removeFromParent();
  return function;
}

CallInst *ptxgen_retype_call(CallInst *old, FunctionType *type, Value *const *arguments, size_t count,
                             const bool *changed) {
  SmallVector<OperandBundleDef> bundles;
  old->getOperandBundlesAsDefs(bundles);
  auto *call = CallInst::Create(type, old->getCalledOperand(), ArrayRef(arguments, count), bundles, "", old->getIterator());
  call->setCallingConv(old->getCallingConv());
  call->setDebugLoc(old->getDebugLoc());
  call->setAttributes(without_changed(old->getContext(), old->getAttributes(), call->getType() != old->getType(),
                                      ArrayRef(changed, old->arg_size())));
  return call;
}

GlobalVariable *ptxgen_retype_variable(GlobalVariable *old, Type *type) {
  Module &module = *old->getParent();
  auto *variable = new GlobalVariable(module, type, old->isConstant(), old->getLinkage(), nullptr, "", old,
                                      old->getThreadLocalMode(), old->getAddressSpace());
  variable->copyAttributesFrom(old);
  variable->setComdat(old->getComdat());
  variable->copyMetadata(old, 0);
  variable->setAlignment(old->getAlign().value_or(module.getDataLayout().getPrefTypeAlign(old->getValueType())));
  variable->takeName(old);
  old->replaceAllUsesWith(variable);
  old->dropAllReferences();
  old->removeFromParent();
  return variable;
}

void ptxgen_make_plain(Instruction *atomic) {
  Instruction *copy = atomic->clone();
  copy->insertBefore(atomic->getIterator());
  atomic->replaceAllUsesWith(copy);
  ptxgen_detach(atomic);
  if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(copy))
    lowerAtomicCmpXchgInst(exchange);
  else
    lowerAtomicRMWInst(cast<AtomicRMWInst>(copy));
}

// Has an atomic operation run only if its address is not local. Returns a copy of it that runs otherwise.
Instruction *ptxgen_split_on_local(Instruction *atomic) {
  IRBuilder<> builder(atomic);
  Value *address = atomic->getOperand(isa<StoreInst>(atomic) ? 1 : 0);
  Value *is_local = builder.CreateIntrinsic(Intrinsic::nvvm_isspacep_local, {address});
  Instruction *if_local, *otherwise, *copy = atomic->clone();
  SplitBlockAndInsertIfThenElse(is_local, atomic->getIterator(), &if_local, &otherwise);
  if (!atomic->getType()->isVoidTy()) {
    PHINode *result = PHINode::Create(atomic->getType(), 2, "", atomic->getIterator());
    atomic->replaceAllUsesWith(result);
    result->addIncoming(copy, if_local->getParent());
    result->addIncoming(atomic, otherwise->getParent());
  }
  copy->insertBefore(if_local->getIterator());
  atomic->moveBefore(otherwise->getIterator());
  return copy;
}

namespace {

// What an intrinsic must be given as it stands, and a callee, are no parameters of an outlined instruction.
SmallVector<unsigned> outlined_operands(const Instruction *instruction) {
  SmallVector<unsigned> positions;
  auto *call = dyn_cast<CallInst>(instruction);
  for (const Use &operand : call ? call->args() : instruction->operands())
    if (!isa<MetadataAsValue>(operand) && !(call && call->paramHasAttr(operand.getOperandNo(), Attribute::ImmArg)))
      positions.push_back(operand.getOperandNo());
  return positions;
}

} // namespace

// A new internal function that does what the instruction does.
Function *ptxgen_outline(Instruction *instruction) {
  SmallVector<unsigned> positions = outlined_operands(instruction);
  SmallVector<Type *> types;
  for (unsigned position : positions)
    types.push_back(instruction->getOperand(position)->getType());
  auto *function = Function::Create(FunctionType::get(instruction->getType(), types, false),
                                    GlobalValue::InternalLinkage, "", instruction->getModule());
  IRBuilder<> builder(BasicBlock::Create(function->getContext(), "", function));
  Instruction *copy = builder.Insert(instruction->clone());
  copy->setDebugLoc({});
  copy->dropUnknownNonDebugMetadata();
  for (auto [position, parameter] : zip(positions, function->args()))
    copy->setOperand(position, &parameter);
  builder.CreateRet(copy);
  return function;
}

// A call of such a function, before the instruction and with its operands.
Value *ptxgen_call_outlined(Instruction *instruction, Function *function) {
  SmallVector<Value *> arguments;
  for (unsigned position : outlined_operands(instruction))
    arguments.push_back(instruction->getOperand(position));
  return IRBuilder<>(instruction).CreateCall(function, arguments);
}

void ptxgen_drop_flags(Instruction *instruction) { instruction->dropPoisonGeneratingFlags(); }

Text ptxgen_scope_name(const Instruction *atomic) {
  StringRef name = atomic->getContext().getSyncScopeName(*getAtomicSyncScopeID(atomic)).value_or("");
  return {name.data(), name.size()};
}

Constant *ptxgen_fold(const Module *module, const Constant *constant) {
  return ConstantFoldConstant(constant, module->getDataLayout());
}

bool ptxgen_constant_offset(const Module *module, const GEPOperator *address, int64_t *offset) {
  APInt sum(module->getDataLayout().getIndexTypeSizeInBits(address->getType()), 0);
  bool is_constant = address->accumulateConstantOffset(module->getDataLayout(), sum);
  *offset = sum.getSExtValue();
  return is_constant;
}

// Writes the bits of a scalar number, lowest byte first.
bool ptxgen_constant_bytes(const Constant *constant, Sink out) {
  if (!isa<ConstantInt, ConstantFP>(constant))
    return false;
  auto *real = dyn_cast<ConstantFP>(constant);
  APInt bits = real ? real->getValueAPF().bitcastToAPInt() : cast<ConstantInt>(constant)->getValue();
  bits = bits.zext(alignTo(bits.getBitWidth(), 8));
  SinkStream stream(out);
  for (unsigned start = 0; start < bits.getBitWidth(); start += 8)
    stream << char(bits.extractBitsAsZExtValue(8, start));
  return true;
}

bool ptxgen_is_scalable(const Type *type) { return type->isScalableTy(); }

bool ptxgen_is_target_intrinsic(const Function *function) { return function->isTargetIntrinsic(); }

void ptxgen_list_intrinsics(Sink out) {
  SinkStream stream(out);
  for (Intrinsic::ID id = 1; id < Intrinsic::num_intrinsics; id++) {
    StringRef name = Intrinsic::getBaseName(id);
    if (!Intrinsic::isTargetIntrinsic(id) || name.starts_with("llvm.nvvm."))
      stream << name << '\n';
  }
}

// A function comes before its instructions in `values`. Anything else there only takes up a number.
void ptxgen_number(Module *module, Value *const *values, size_t count) {
  StripDebugInfo(*module);
  DIBuilder builder(*module);
  DIFile *file = builder.createFile("ir", "");
  builder.createCompileUnit(dwarf::DW_LANG_C, file, "", true, "", 0, "", DICompileUnit::DebugDirectivesOnly);
  DISubroutineType *type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  DISubprogram *scope = nullptr;
  for (unsigned line = 1; line <= count; line++) {
    if (auto *instruction = dyn_cast<Instruction>(values[line - 1])) {
      instruction->setDebugLoc(DILocation::get(module->getContext(), line, 0, scope));
    } else if (auto *function = dyn_cast<Function>(values[line - 1]); function && !function->isDeclaration()) {
      scope = builder.createFunction(file, "f", "f", file, line, type, line, DINode::FlagZero, DISubprogram::SPFlagDefinition);
      function->setSubprogram(scope);
    }
  }
  builder.finalize();
  if (!module->getModuleFlag("Debug Info Version"))
    module->addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
}
}
