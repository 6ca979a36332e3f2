// What the passes on straight-line code share: one walk of the dominator tree, and tables of what dominates its place.

#pragma once

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Pass.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

// These stand in the place of LLVM's `slsr` and `nary-reassociate`.
FunctionPass *create_strength_reduction();
FunctionPass *create_reassociation();

// Visits each reachable instruction after all that dominate it.
class DominatorWalk {
  DominatorTree &tree;
  const DomTreeNode *block = nullptr;

public:
  explicit DominatorWalk(DominatorTree &tree) : tree(tree) { tree.updateDFSNumbers(); }

  template <typename Visit> void run(Visit visit) {
    for (const DomTreeNode *node : depth_first(&tree)) {
      block = node;
      for (Instruction &instruction : *node->getBlock())
        visit(instruction);
    }
  }

  const DomTreeNode *current_block() const { return block; }

  bool is_dominated_by(const DomTreeNode *other) const {
    return other->getDFSNumIn() <= block->getDFSNumIn() && block->getDFSNumOut() <= other->getDFSNumOut();
  }
};

// For each key, the items that were added at places that dominate the present one.
template <typename Key, typename Item> class DominatingTable {
  struct Entry {
    Item item;
    const DomTreeNode *block;
    // The position of the entry before it with the same key, from 1.
    unsigned previous;
  };

  const DominatorWalk &walk;
  std::vector<Entry> entries;
  DenseMap<Key, unsigned> latest;

  // The walk never returns to a subtree that it has left.
  unsigned skip_left(unsigned &position) const {
    while (position != 0 && !walk.is_dominated_by(entries[position - 1].block))
      position = entries[position - 1].previous;
    return position;
  }

public:
  // A search gives up after this many items, which keeps the time linear.
  static constexpr unsigned MOST_TRIED = 128;

  explicit DominatingTable(const DominatorWalk &walk) : walk(walk) {}

  void add(const Key &key, Item item) {
    unsigned &position = latest[key];
    entries.push_back({item, walk.current_block(), skip_left(position)});
    position = entries.size();
  }

  // The nearest that passes the test, or an empty item.
  template <typename Test> Item find(const Key &key, Test test) {
    auto found = latest.find(key);
    unsigned position = found == latest.end() ? 0 : skip_left(found->second);
    for (unsigned tried = 0; position != 0 && tried < MOST_TRIED; ++tried) {
      const Entry &entry = entries[position - 1];
      if (test(entry.item))
        return entry.item;
      position = entry.previous;
    }
    return Item();
  }
};

// A pass on straight-line code. `Planner` is told of each instruction, and changes the function only when it is asked
// to apply its plans.
template <typename Planner> class StraightLinePass : public FunctionPass {
public:
  static inline char ID = 0;
  StraightLinePass() : FunctionPass(ID) {}
  StringRef getPassName() const override { return Planner::NAME; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.addRequired<DominatorTreeWrapperPass>();
    usage.setPreservesCFG();
  }

  bool runOnFunction(Function &function) override {
    if (skipFunction(function))
      return false;
    DominatorWalk walk(getAnalysis<DominatorTreeWrapperPass>().getDomTree());
    Planner planner(function.getDataLayout(), walk);
    walk.run([&](Instruction &instruction) { planner.visit(instruction); });
    SmallVector<WeakTrackingVH> replaced;
    planner.apply([&](Instruction *old, Value *replacement) {
      if (!replacement->hasName())
        replacement->takeName(old);
      old->replaceAllUsesWith(replacement);
      replaced.emplace_back(old);
    });
    bool has_changed = !replaced.empty();
    RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
    return has_changed;
  }
};
