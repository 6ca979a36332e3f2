// LLVM's analyses, for the rewrites that must foresee what a pass will do. `analysis.rs` wraps these functions.

#include "shim.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/KnownFPClass.h"

// Scalar evolution, with the analyses that it rests on.
struct Evolution {
  TargetLibraryInfoImpl library;
  TargetLibraryInfo calls{library};
  AssumptionCache assumptions;
  DominatorTree dominators;
  LoopInfo loops{dominators};
  ScalarEvolution evolution;
  explicit Evolution(Function &function)
      : library(function.getParent()->getTargetTriple()), assumptions(function), dominators(function),
        evolution(function, calls, assumptions, dominators, loops) {}
};

extern "C" {

Evolution *ptxgen_evolution_create(Function *function) { return new Evolution(*function); }

void ptxgen_evolution_dispose(Evolution *state) { delete state; }

// Whether `to - from` is a constant, and which.
bool ptxgen_evolution_distance(Evolution *state, Value *from, Value *to, int64_t *distance) {
  ScalarEvolution &evolution = state->evolution;
  auto *constant = dyn_cast<SCEVConstant>(evolution.getMinusSCEV(evolution.getSCEV(to), evolution.getSCEV(from)));
  *distance = constant ? constant->getAPInt().sextOrTrunc(64).getSExtValue() : 0;
  return constant;
}

// The bytes that one of its indices steps by, or 0 for a field.
uint64_t ptxgen_stride(const GetElementPtrInst *address, unsigned operand) {
  auto step = std::next(gep_type_begin(address), operand - 1);
  return step.isStruct() ? 0 : step.getSequentialElementStride(address->getDataLayout()).getKnownMinValue();
}

void ptxgen_underlying_objects(const Value *pointer, Sink out) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, /*steps, of which 0 means any=*/0);
  SinkStream(out).write(reinterpret_cast<const char *>(objects.data()), objects.size_in_bytes());
}

unsigned ptxgen_significant_bits(const Module *module, const Value *value) {
  const DataLayout &layout = module->getDataLayout();
  return std::min(ComputeMaxSignificantBits(value, layout), computeKnownBits(value, layout).countMaxActiveBits());
}

bool ptxgen_is_non_negative(const Module *module, const Value *value) {
  return isKnownNonNegative(value, module->getDataLayout());
}

bool ptxgen_may_be_nan(const Instruction *user, const Value *value) {
  return !computeKnownFPClass(value, fcNan, SimplifyQuery(user->getDataLayout(), user)).isKnownNeverNaN();
}

bool ptxgen_may_be_subnormal(const Instruction *user, const Value *value) {
  return !computeKnownFPClass(value, fcSubnormal, SimplifyQuery(user->getDataLayout(), user)).isKnownNeverSubnormal();
}

// Walks back from the instruction. Each way must come through the false edge of such a test before it reaches the
// address's definition or the entry. The bound keeps the time linear.
bool ptxgen_follows_test_for_local(const Instruction *instruction, const Value *address) {
  constexpr size_t MOST_BLOCKS = 16;
  auto excludes_local = [&](const BasicBlock *from, const BasicBlock *to) {
    auto *branch = dyn_cast<BranchInst>(from->getTerminator());
    auto *test = branch && branch->isConditional() ? dyn_cast<IntrinsicInst>(branch->getCondition()) : nullptr;
    return test && test->getIntrinsicID() == Intrinsic::nvvm_isspacep_local && test->getArgOperand(0) == address &&
           branch->getSuccessor(0) != to;
  };
  auto *definition = dyn_cast<Instruction>(address);
  SmallSetVector<const BasicBlock *, MOST_BLOCKS> blocks;
  blocks.insert(instruction->getParent());
  for (size_t index = 0; index < blocks.size(); index++) {
    const BasicBlock *block = blocks[index];
    if (index == MOST_BLOCKS || pred_empty(block) || (definition && definition->getParent() == block))
      return false;
    for (const BasicBlock *from : predecessors(block))
      if (!excludes_local(from, block))
        blocks.insert(from);
  }
  return true;
}

// LLVM's own test of reachability gives up after 32 blocks.
bool ptxgen_is_in_cycle(Instruction *instruction) {
  BasicBlock *block = instruction->getParent();
  return !pred_empty(block) &&
         any_of(depth_first(block), [&](BasicBlock *each) { return is_contained(successors(each), block); });
}

// 1 if instruction selection takes a `select` for `maxnum`, -1 for `minnum`, and otherwise 0.
int ptxgen_select_extreme(Value *select) {
  Value *left, *right;
  SelectPatternResult pattern = matchSelectPattern(select, left, right);
  if (pattern.NaNBehavior != SPNB_RETURNS_OTHER && pattern.NaNBehavior != SPNB_RETURNS_ANY)
    return 0;
  return (pattern.Flavor == SPF_FMAXNUM) - (pattern.Flavor == SPF_FMINNUM);
}

size_t ptxgen_units_with_name_tables(const Module *module) {
  return count_if(module->debug_compile_units(), [](const DICompileUnit *unit) {
    return unit->getEmissionKind() == DICompileUnit::FullDebug &&
           unit->getNameTableKind() != DICompileUnit::DebugNameTableKind::None;
  });
}
}
