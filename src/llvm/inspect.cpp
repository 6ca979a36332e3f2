// What an interpreter must know of an operation, and the C API does not tell. `inspect.rs` wraps these functions.

#include "shim.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

template <typename T> static void write(Sink out, T item) {
  SinkStream(out).write(reinterpret_cast<const char *>(&item), sizeof item);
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
uint32_t ptxgen_promises(const Value *value) {
  auto *instruction = dyn_cast<Instruction>(value);
  auto *wrapping = dyn_cast<OverflowingBinaryOperator>(value);
  auto *truncation = dyn_cast<TruncInst>(value);
  auto *address = dyn_cast<GEPOperator>(value);
  auto *exact = dyn_cast<PossiblyExactOperator>(value);
  auto *disjoint = dyn_cast<PossiblyDisjointInst>(value);
  auto *comparison = dyn_cast<ICmpInst>(value);
  auto *call = dyn_cast<CallBase>(value);
  auto *parameter = dyn_cast<Argument>(value);
  auto *callee = call ? dyn_cast<Function>(call->getCalledOperand()) : nullptr;
  FastMathFlags math = isa<FPMathOperator>(value) ? cast<FPMathOperator>(value)->getFastMathFlags() : FastMathFlags();
  FPClassTest barred = call ? call->getRetNoFPClass() : parameter ? parameter->getNoFPClass() : fcNone;
  auto has = [&](unsigned kind) { return instruction && instruction->hasMetadata(kind); };
  bool bits[] = {
      (wrapping && wrapping->hasNoSignedWrap()) || (truncation && truncation->hasNoSignedWrap()) ||
          (address && address->hasNoUnsignedSignedWrap()),
      (wrapping && wrapping->hasNoUnsignedWrap()) || (truncation && truncation->hasNoUnsignedWrap()) ||
          (address && address->hasNoUnsignedWrap()),
      exact && exact->isExact(),
      disjoint && disjoint->isDisjoint(),
      isa<PossiblyNonNegInst>(value) && instruction->hasNonNeg(),
      comparison && comparison->hasSameSign(),
      math.noNaNs() || (barred & fcNan),
      math.noInfs() || (barred & fcInf),
      math.noSignedZeros(),
      math.allowContract(),
      math.allowReassoc() || math.allowReciprocal() || math.approxFunc() || has(LLVMContext::MD_fpmath),
      has(LLVMContext::MD_noundef) || (call && call->hasRetAttr(Attribute::NoUndef)) ||
          (parameter && parameter->hasAttribute(Attribute::NoUndef)),
      callee && callee->getCallingConv() != call->getCallingConv() &&
          callee->getCallingConv() != CallingConv::PTX_Kernel,
      instruction && !instruction->mayReadOrWriteMemory() && !(call && call->isConvergent()),
  };
  uint32_t promises = 0;
  for (auto [index, bit] : enumerate(bits))
    promises |= uint32_t(bit) << index;
  return promises;
}

// Each range that a result or a parameter of up to 64 bits is promised to lie in.
void ptxgen_ranges(const Value *value, Sink out) {
  if (!value->getType()->isIntOrIntVectorTy() || value->getType()->getScalarSizeInBits() > 64)
    return;
  auto *instruction = dyn_cast<Instruction>(value);
  if (MDNode *node = instruction ? instruction->getMetadata(LLVMContext::MD_range) : nullptr) {
    for (const MDOperand &bound : node->operands())
      write(out, mdconst::extract<ConstantInt>(bound)->getZExtValue());
    return;
  }
  auto *call = dyn_cast<CallBase>(value);
  auto *parameter = dyn_cast<Argument>(value);
  auto range = call ? call->getRange() : parameter ? parameter->getRange() : std::nullopt;
  if (range && !range->isFullSet()) {
    write(out, range->getLower().getZExtValue());
    write(out, range->getUpper().getZExtValue());
  }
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
