// The barriers of a block that stand under a branch on the thread's index. `analysis.rs` wraps this.

#include "shim.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CycleAnalysis.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/TargetTransformInfoImpl.h"
#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

namespace {

Intrinsic::ID intrinsic(const Value &value) {
  auto *call = dyn_cast<IntrinsicInst>(&value);
  return call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

bool reads_thread(const Value &value) {
  return is_contained({Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_tid_y,
                       Intrinsic::nvvm_read_ptx_sreg_tid_z, Intrinsic::nvvm_read_ptx_sreg_laneid},
                      intrinsic(value));
}

// All threads of a block must come to the same one of these.
bool is_barrier(const Value &value) {
  return is_contained({Intrinsic::nvvm_barrier_cta_sync_aligned_all, Intrinsic::nvvm_barrier_cta_red_and_aligned_all,
                       Intrinsic::nvvm_barrier_cta_red_or_aligned_all, Intrinsic::nvvm_barrier_cta_red_popc_aligned_all},
                      intrinsic(value));
}

// The backend's own model takes every call and most loads to differ between threads, which is safe for an optimiser and
// would make a lint useless. Here only the index differs, and what is computed from it without a call or a load.
struct Model : TargetTransformInfoImplCRTPBase<Model> {
  explicit Model(const DataLayout &layout) : TargetTransformInfoImplCRTPBase(layout) {}
  bool hasBranchDivergence(const Function *) const override { return true; }

  InstructionUniformity getInstructionUniformity(const Value *value) const override {
    if (reads_thread(*value))
      return InstructionUniformity::NeverUniform;
    auto *instruction = dyn_cast<Instruction>(value);
    bool is_opaque = instruction && !instruction->isTerminator() &&
                     (instruction->mayReadOrWriteMemory() || (isa<CallBase>(value) && !intrinsic(*value)));
    return is_opaque ? InstructionUniformity::AlwaysUniform : InstructionUniformity::Default;
  }
};

// Whether a block is the arm of a branch that is marked as unlikely, and that does not depend on the thread. Numba
// raises an exception so, and returns.
bool is_error_arm(BasicBlock &block, UniformityInfo &uniformity) {
  BasicBlock *source = block.getSinglePredecessor();
  auto *branch = source ? dyn_cast<BranchInst>(source->getTerminator()) : nullptr;
  uint64_t weights[2];
  if (!branch || !extractBranchWeights(*branch, weights[0], weights[1]) || uniformity.hasDivergentTerminator(*source))
    return false;
  constexpr uint64_t ODDS = 99;
  bool is_second = branch->getSuccessor(1) == &block;
  return weights[is_second] * ODDS <= weights[!is_second];
}

// The immediate post-dominator of each block from which the function can return, and null for the return itself. Paths
// that end in a trap or an error do not count, or a bounds check would put all that follows it under its branch.
DenseMap<BasicBlock *, BasicBlock *> post_dominators(Function &function, UniformityInfo &uniformity) {
  std::vector<BasicBlock *> order;
  SmallPtrSet<BasicBlock *, 32> seen;
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator()) && !is_error_arm(block, uniformity))
      append_range(order, inverse_post_order_ext(&block, seen));
  DenseMap<BasicBlock *, size_t> rank{{nullptr, order.size()}};
  for (auto [index, block] : enumerate(order))
    rank[block] = index;
  DenseMap<BasicBlock *, BasicBlock *> next;
  for (bool has_changed = true; std::exchange(has_changed, false);)
    for (BasicBlock *block : reverse(order)) {
      std::optional<BasicBlock *> common;
      for (BasicBlock *other : successors(block)) {
        if (!next.contains(other))
          continue;
        for (common = common.value_or(other); *common != other;)
          rank[*common] < rank[other] ? common = next[*common] : other = next[other];
      }
      auto [entry, is_new] = next.try_emplace(block, nullptr);
      has_changed |= std::exchange(entry->second, common.value_or(nullptr)) != common.value_or(nullptr) || is_new;
    }
  return next;
}

// For each block that only some threads may reach, the branch that decides it.
DenseMap<BasicBlock *, Instruction *> under_divergence(Function &function) {
  FunctionAnalysisManager analyses;
  auto model = [](const Function &each) { return TargetTransformInfo(std::make_unique<const Model>(each.getDataLayout())); };
  analyses.registerPass([&] { return TargetIRAnalysis(model); });
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return CycleAnalysis(); });
  UniformityInfo uniformity = UniformityInfoAnalysis().run(function, analyses);
  DenseMap<BasicBlock *, BasicBlock *> next = post_dominators(function, uniformity);
  DenseMap<BasicBlock *, Instruction *> branches;
  for (BasicBlock *start : ReversePostOrderTraversal(&function)) {
    if (!next.contains(start) || !uniformity.hasDivergentTerminator(*start))
      continue;
    for (SmallVector<BasicBlock *> pending(successors(start)); !pending.empty();) {
      BasicBlock *block = pending.pop_back_val();
      if (block != next[start] && next.contains(block) && branches.try_emplace(block, start->getTerminator()).second)
        append_range(pending, successors(block));
    }
  }
  return branches;
}

// `CloneFunction` would copy the debug information too, and track each value with a handle. Both take far longer than
// the analysis.
Function *bare_copy(Function &function) {
  Function *copy = Function::Create(function.getFunctionType(), GlobalValue::InternalLinkage, "", function.getParent());
  DenseMap<Value *, Value *> map(function.getInstructionCount());
  for (auto [own, copied] : zip(function.args(), copy->args()))
    map[&own] = &copied;
  for (BasicBlock &block : function) {
    BasicBlock *twin = BasicBlock::Create(function.getContext(), "", copy);
    map[&block] = twin;
    for (Instruction &each : block) {
      Instruction *cloned = each.clone();
      cloned->setDebugLoc({});
      cloned->insertInto(twin, twin->end());
      map[&each] = cloned;
    }
  }
  for (Instruction &each : instructions(copy)) {
    for (Use &operand : each.operands())
      if (isa<Argument, BasicBlock, Instruction>(operand))
        operand.set(map.at(operand));
    if (auto *phi = dyn_cast<PHINode>(&each))
      for (unsigned index = 0; index < phi->getNumIncomingValues(); ++index)
        phi->setIncomingBlock(index, cast<BasicBlock>(map.at(phi->getIncomingBlock(index))));
  }
  return copy;
}

// Drops the edges that constants rule out, and keeps every block.
void fold_branches(Function &function) {
  SimplifyQuery query(function.getDataLayout());
  for (BasicBlock *block : ReversePostOrderTraversal(&function)) {
    if (!block->isEntryBlock() && pred_empty(block)) {
      changeToUnreachable(&*block->getFirstNonPHIIt());
      continue;
    }
    for (Instruction &each : *block)
      if (Value *simpler = each.use_empty() ? nullptr : simplifyInstruction(&each, query))
        each.replaceAllUsesWith(simpler);
    ConstantFoldTerminator(block);
  }
}

} // namespace

// Writes the address of each such barrier, and then that of its branch.
extern "C" void ptxgen_divergent_barriers(Function *function, Sink out) {
  if (none_of(instructions(function), is_barrier) || none_of(instructions(function), reads_thread))
    return;
  auto variables = [](Function *owner) {
    SmallVector<AllocaInst *> found;
    for (Instruction &each : owner->getEntryBlock())
      if (auto *variable = dyn_cast<AllocaInst>(&each); variable && isAllocaPromotable(variable))
        found.push_back(variable);
    return found;
  };
  // In unoptimised code the index goes through memory, and so do constants. A copy is analysed that has them in
  // registers.
  auto is_foldable = [](Instruction &each) {
    return isa<BranchInst, SwitchInst, ICmpInst>(each) && each.getNumOperands() > 1 &&
           all_of(each.operands(), [](Value *operand) { return isa<Constant, BasicBlock>(operand); });
  };
  bool is_optimised = variables(function).empty() && none_of(instructions(function), is_foldable);
  Function *copy = is_optimised ? function : bare_copy(*function);
  {
    DominatorTree dominators(*copy);
    PromoteMemToReg(variables(copy), dominators);
    if (copy != function)
      fold_branches(*copy);
    DenseMap<BasicBlock *, Instruction *> branches = under_divergence(*copy);
    DenseMap<BasicBlock *, BasicBlock *> original;
    for (auto [own, copied] : zip(*function, *copy))
      original[&copied] = &own;
    for (auto [own, copied] : zip(*function, *copy))
      for (Instruction &each : own)
        if (Instruction *branch = is_barrier(each) ? branches.lookup(&copied) : nullptr) {
          const Instruction *pair[] = {&each, original[branch->getParent()]->getTerminator()};
          SinkStream(out).write(reinterpret_cast<const char *>(pair), sizeof pair);
        }
  }
  if (copy != function)
    copy->eraseFromParent();
}
