// What an interpreter must know of an operation, and the C API does not tell. `inspect.rs` wraps these functions.

#include "shim.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

template <typename T> static void write(Sink out, T item) {
  SinkStream(out).write(reinterpret_cast<const char *>(&item), sizeof item);
}

// `ValueAttributes` in `inspect.rs`.
struct ValueAttributes {
  uint64_t alignment;
  uint64_t dereferenceable;
  uint64_t dereferenceable_or_null;
  uint32_t excluded_classes;
  float ulps;
  bool is_noundef;
  bool is_nonnull;
  bool is_noalias;
  bool is_returned;
  bool may_read;
  bool may_write;
};

// Those of a parameter, of a call's result, or with an index of a call's argument.
static AttributeSet attributesOf(const Value *value, int argument) {
  if (auto *parameter = dyn_cast<Argument>(value))
    return parameter->getAttributes();
  auto *call = dyn_cast<CallBase>(value);
  if (!call)
    return {};
  if (argument >= 0)
    return call->getAttributes().getParamAttrs(argument);
  AttributeSet own = call->getAttributes().getRetAttrs();
  const Function *callee = call->getCalledFunction();
  return callee ? callee->getAttributes().getRetAttrs().addAttributes(value->getContext(), own) : own;
}

static MDNode *metadataOf(const Value *value, int argument, unsigned kind) {
  auto *instruction = dyn_cast<Instruction>(value);
  return instruction && argument < 0 ? instruction->getMetadata(kind) : nullptr;
}

extern "C" {

// The opcode, the operation of an `atomicrmw`, or the name of an intrinsic without its types.
void ptxgen_operation_name(const Value *value, Sink out) {
  SinkStream stream(out);
  if (auto *intrinsic = dyn_cast<IntrinsicInst>(value); intrinsic && intrinsic->getIntrinsicID())
    stream << Intrinsic::getBaseName(intrinsic->getIntrinsicID()).drop_front(strlen("llvm."));
  else if (auto *atomic = dyn_cast<AtomicRMWInst>(value))
    stream << AtomicRMWInst::getOperationName(atomic->getOperation());
  else if (auto *operation = dyn_cast<Operator>(value))
    stream << Instruction::getOpcodeName(operation->getOpcode());
}

// The bits of `Flags` in `verify/program/instruction.rs`.
uint32_t ptxgen_flags(const Value *value) {
  auto *instruction = dyn_cast<Instruction>(value);
  auto *wrapping = dyn_cast<OverflowingBinaryOperator>(value);
  auto *truncation = dyn_cast<TruncInst>(value);
  auto *address = dyn_cast<GEPOperator>(value);
  auto *exact = dyn_cast<PossiblyExactOperator>(value);
  auto *disjoint = dyn_cast<PossiblyDisjointInst>(value);
  auto *comparison = dyn_cast<ICmpInst>(value);
  auto *call = dyn_cast<CallBase>(value);
  auto *callee = call ? dyn_cast<Function>(call->getCalledOperand()) : nullptr;
  FastMathFlags math = isa<FPMathOperator>(value) ? cast<FPMathOperator>(value)->getFastMathFlags() : FastMathFlags();
  bool bits[] = {
      (wrapping && wrapping->hasNoSignedWrap()) || (truncation && truncation->hasNoSignedWrap()) ||
          (address && address->hasNoUnsignedSignedWrap()),
      (wrapping && wrapping->hasNoUnsignedWrap()) || (truncation && truncation->hasNoUnsignedWrap()) ||
          (address && address->hasNoUnsignedWrap()),
      exact && exact->isExact(),
      disjoint && disjoint->isDisjoint(),
      isa<PossiblyNonNegInst>(value) && instruction->hasNonNeg(),
      comparison && comparison->hasSameSign(),
      math.noNaNs(),
      math.noInfs(),
      math.noSignedZeros(),
      math.allowContract(),
      math.allowReassoc(),
      math.allowReciprocal(),
      math.approxFunc(),
      callee && callee->getCallingConv() != call->getCallingConv() &&
          callee->getCallingConv() != CallingConv::PTX_Kernel,
      instruction && !instruction->mayReadOrWriteMemory() && !(call && call->isConvergent()),
      address && address->isInBounds(),
  };
  uint32_t flags = 0;
  for (auto [index, bit] : enumerate(bits))
    flags |= uint32_t(bit) << index;
  return flags;
}

// A negative `argument` stands for the value itself.
ValueAttributes ptxgen_value_attributes(const Value *value, int argument) {
  AttributeSet set = attributesOf(value, argument);
  auto number = [&](unsigned kind) -> uint64_t {
    MDNode *node = metadataOf(value, argument, kind);
    return node ? mdconst::extract<ConstantInt>(node->getOperand(0))->getZExtValue() : 0;
  };
  bool is_untouched = set.hasAttribute(Attribute::ReadNone);
  return {
      std::max(set.getAlignment().valueOrOne().value(), number(LLVMContext::MD_align)),
      std::max(set.getDereferenceableBytes(), number(LLVMContext::MD_dereferenceable)),
      std::max(set.getDereferenceableOrNullBytes(), number(LLVMContext::MD_dereferenceable_or_null)),
      set.getNoFPClass(),
      argument < 0 && isa<FPMathOperator>(value) ? cast<FPMathOperator>(value)->getFPAccuracy() : 0,
      set.hasAttribute(Attribute::NoUndef) || metadataOf(value, argument, LLVMContext::MD_noundef),
      set.hasAttribute(Attribute::NonNull) || metadataOf(value, argument, LLVMContext::MD_nonnull),
      set.hasAttribute(Attribute::NoAlias),
      set.hasAttribute(Attribute::Returned),
      !is_untouched && !set.hasAttribute(Attribute::WriteOnly),
      !is_untouched && !set.hasAttribute(Attribute::ReadOnly),
  };
}

// The bounds of each range that the value is promised to lie in, as four words each.
void ptxgen_ranges(const Value *value, int argument, Sink out) {
  auto bound = [&](const APInt &number) {
    APInt wide = number.zextOrTrunc(256);
    for (unsigned word = 0; word < 4; ++word)
      write(out, wide.extractBitsAsZExtValue(64, 64 * word));
  };
  if (MDNode *node = metadataOf(value, argument, LLVMContext::MD_range)) {
    for (const MDOperand &each : node->operands())
      bound(mdconst::extract<ConstantInt>(each)->getValue());
  } else if (Attribute range = attributesOf(value, argument).getAttribute(Attribute::Range); range.isValid()) {
    bound(range.getRange().getLower());
    bound(range.getRange().getUpper());
  }
}

// The bits of `ModRefInfo` for what a function's arguments point to, and above them those for other memory.
uint32_t ptxgen_memory_effects(const Function *function) {
  MemoryEffects effects = function->getMemoryEffects();
  return uint32_t(effects.getModRef(IRMemLocation::ArgMem)) | uint32_t(effects.getModRef(IRMemLocation::Other)) << 2;
}

// What stands for its `!tbaa`, or 0.
uintptr_t ptxgen_type_tag(const Instruction *instruction) {
  return reinterpret_cast<uintptr_t>(instruction->getMetadata(LLVMContext::MD_tbaa));
}

bool ptxgen_have_disjoint_types(const Instruction *one, const Instruction *other) {
  auto location = [](const Instruction *access) {
    return MemoryLocation(access, LocationSize::afterPointer(), access->getAAMetadata());
  };
  static const TargetLibraryInfoImpl functions(Triple("nvptx64-nvidia-cuda"));
  TargetLibraryInfo library(functions);
  AAResults results(library);
  SimpleAAQueryInfo query(results);
  return TypeBasedAAResult(false).alias(location(one), location(other), query, nullptr) == AliasResult::NoAlias;
}

// What stands for each scope and its domain: in `!noalias`, or else in `!alias.scope` or a declaration of scopes.
void ptxgen_alias_scopes(const Instruction *instruction, bool of_noalias, Sink out) {
  auto *declaration = dyn_cast<NoAliasScopeDeclInst>(instruction);
  MDNode *list = of_noalias    ? instruction->getMetadata(LLVMContext::MD_noalias)
                 : declaration ? declaration->getScopeList()
                               : instruction->getMetadata(LLVMContext::MD_alias_scope);
  for (const MDOperand &operand : list ? list->operands() : ArrayRef<MDOperand>()) {
    if (auto *scope = dyn_cast<MDNode>(operand)) {
      write<const MDNode *>(out, scope);
      write<const MDNode *>(out, AliasScopeNode(scope).getDomain());
    }
  }
}

// The bounds of each range in `!noalias.addrspace`.
void ptxgen_excluded_spaces(const Instruction *instruction, Sink out) {
  if (MDNode *node = instruction->getMetadata(LLVMContext::MD_noalias_addrspace))
    for (const MDOperand &each : node->operands())
      write(out, mdconst::extract<ConstantInt>(each)->getZExtValue());
}

// The tag of each operand bundle of a call, and how many operands it has, with a space after each.
void ptxgen_bundles(const CallBase *call, Sink out) {
  SinkStream stream(out);
  for (const CallBase::BundleOpInfo &bundle : call->bundle_op_infos())
    stream << bundle.Tag->getKey() << ' ' << bundle.End - bundle.Begin << ' ';
}

// The predicate of a comparison, or the mask of a shuffle. For a `getelementptr`, the offset of its fields, and then
// the stride of each index, which for a field is 0.
void ptxgen_immediates(const Module *module, const Value *value, Sink out) {
  if (auto *comparison = dyn_cast<CmpInst>(value)) {
    write<int64_t>(out, comparison->getPredicate());
  } else if (auto *constrained = dyn_cast<ConstrainedFPCmpIntrinsic>(value)) {
    write<int64_t>(out, constrained->getPredicate());
  } else if (auto *shuffle = dyn_cast<ShuffleVectorInst>(value)) {
    for (int lane : shuffle->getShuffleMask())
      write<int64_t>(out, lane);
  } else if (auto *address = dyn_cast<GEPOperator>(value)) {
    const DataLayout &layout = module->getDataLayout();
    SmallVector<int64_t> numbers{0};
    for (auto step = gep_type_begin(address); step != gep_type_end(address); ++step) {
      numbers.push_back(step.isStruct() ? 0 : step.getSequentialElementStride(layout).getKnownMinValue());
      if (step.isStruct()) {
        uint64_t field = cast<Constant>(step.getOperand())->getUniqueInteger().getZExtValue();
        numbers[0] += layout.getStructLayout(step.getStructType())->getElementOffset(field).getKnownMinValue();
      }
    }
    for (int64_t number : numbers)
      write(out, number);
  }
}

// For a `phi`, the terminator of each block that it comes from. For a terminator, the first instruction of each
// successor.
void ptxgen_neighbours(const Instruction *instruction, Sink out) {
  if (auto *phi = dyn_cast<PHINode>(instruction)) {
    for (const BasicBlock *block : phi->blocks())
      write<const Value *>(out, block->getTerminator());
  } else if (instruction->isTerminator()) {
    for (unsigned index = 0; index < instruction->getNumSuccessors(); ++index)
      write<const Value *>(out, &instruction->getSuccessor(index)->front());
  }
}

// What a branch or a switch goes by, and the value that leads to each successor but the default.
void ptxgen_cases(const Instruction *instruction, Sink out) {
  if (auto *choice = dyn_cast<SwitchInst>(instruction)) {
    write<const Value *>(out, choice->getCondition());
    for (auto &each : choice->cases())
      write<const Value *>(out, each.getCaseValue());
  } else if (auto *branch = dyn_cast<BranchInst>(instruction); branch && branch->isConditional()) {
    write<const Value *>(out, branch->getCondition());
    write<const Value *>(out, ConstantInt::getFalse(branch->getContext()));
  }
}
}
