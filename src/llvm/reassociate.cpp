// Reassociation of straight-line code. It turns `(a + b) + c` into `(a + c) + b` where `a + c` has been computed
// already, and does the same for products and for the index of an address. It finds that part by hashing its linear
// form.

#include "dominating.h"
#include "reuse.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace PatternMatch;

namespace {

// An instruction that is to be made of a part that exists, and the rest.
struct Plan {
  Instruction *instruction;
  Instruction *part;
  Value *rest;
  // For an address: what the rest counts, and how it is extended.
  Type *element = nullptr;
  Extension extension = Extension::Sign;
};

class Reassociation {
  const DataLayout &layout;
  LinearForms forms;
  Reuse reuse{forms};
  DominatingTable<Summand, Instruction *> computed;
  std::vector<Plan> plans;

public:
  static constexpr StringLiteral NAME = "Reassociation of ptxgen";

  Reassociation(const DataLayout &layout, const DominatorWalk &walk) : layout(layout), forms(layout), computed(walk) {}

  void visit(Instruction &instruction) {
    if (!forms.is_candidate(instruction) || forms.of(&instruction).is_constant())
      return;
    auto *address = dyn_cast<GetElementPtrInst>(&instruction);
    if (std::optional<Plan> plan = address ? plan_address(*address) : plan_arithmetic(instruction))
      plans.push_back(*plan);
    computed.add(forms.of(&instruction).key(), &instruction);
  }

  // Later instructions go first, so that the new uses of a part follow when that is replaced in turn.
  template <typename Replace> void apply(Replace replace) {
    for (const Plan &plan : plans)
      reuse.prepare(plan.part);
    for (const Plan &plan : reverse(plans))
      replace(plan.instruction, emit(plan));
  }

private:
  Instruction *find(Form form, Instruction &user) {
    auto serves = [&](Instruction *each) { return each->getType() == user.getType() && reuse.is_sound(each, &user); };
    return computed.find(form.key(), serves);
  }

  // The inner operation must have no other use, or nothing would be saved.
  std::optional<Plan> plan_arithmetic(Instruction &outer) {
    for (unsigned side : {0, 1}) {
      auto *inner = forms.as_arithmetic(outer.getOperand(side));
      if (!inner || inner->getOpcode() != outer.getOpcode() || !inner->hasOneUse())
        continue;
      Form other = forms.of(outer.getOperand(1 - side));
      for (unsigned kept : {0, 1}) {
        Value *rest = inner->getOperand(1 - kept);
        if (forms.of(rest) == other)
          continue;
        Form first = forms.of(inner->getOperand(kept));
        bool is_sum = outer.getOpcode() == Instruction::Add;
        Form part = is_sum ? forms.add_multiple(first, 1, other) : forms.multiply(first, other);
        if (Instruction *found = find(part, outer))
          return Plan{&outer, found, rest};
      }
    }
    return std::nullopt;
  }

  std::optional<Plan> plan_address(GetElementPtrInst &address) {
    Form whole = forms.of(&address);
    for (auto step = gep_type_begin(address); step != gep_type_end(address); ++step) {
      Value *index = step.getOperand();
      if (step.isStruct() || forms.bits_of(index->getType()) > whole.bits())
        continue;
      auto [sum, extension] = match_extension(index).value_or(std::pair(index, Extension::Sign));
      Value *left, *right;
      if (!match(sum, m_Add(m_Value(left), m_Value(right))) || !forms.as_arithmetic(sum))
        continue;
      // Only a sum that does not wrap is extended operand by operand, and only then is a part found.
      for (Value *rest : {right, left}) {
        uint64_t scale = step.getSequentialElementStride(layout);
        Form part = forms.add_multiple(whole, -scale, forms.extended(rest, extension, whole.bits()));
        Instruction *found = find(part, address);
        if (found && scale == layout.getTypeAllocSize(step.getIndexedType()))
          return Plan{&address, found, rest, step.getIndexedType(), extension};
      }
    }
    return std::nullopt;
  }

  Value *emit(const Plan &plan) {
    IRBuilder<> builder(plan.instruction);
    if (auto *arithmetic = dyn_cast<BinaryOperator>(plan.instruction))
      return builder.CreateBinOp(arithmetic->getOpcode(), plan.part, plan.rest);
    Type *index_type = layout.getIndexType(plan.part->getType());
    Value *index = builder.CreateIntCast(plan.rest, index_type, plan.extension == Extension::Sign);
    return builder.CreateGEP(plan.element, plan.part, index);
  }
};

} // namespace

FunctionPass *create_reassociation() { return new StraightLinePass<Reassociation>(); }
