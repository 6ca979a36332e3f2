// Strength reduction of straight-line code. It computes a sum, a product or an address from a similar one that
// dominates it, its basis, by adding their difference. In unrolled code that is a constant or the same value each time,
// so fewer values stay live.
//
// LLVM's own pass subtracts the scalar evolutions of all pairs, and takes the difference of two narrow indices for that
// of their extensions (https://github.com/llvm/llvm-project/pull/204278). This one finds a basis by hashing linear
// forms.

#include "dominating.h"
#include "reuse.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace PatternMatch;

namespace {

struct Candidate;

// `basis + factor * value`, where the value is sign-extended. Without a value it is `basis + factor`.
struct Step {
  const Candidate *basis = nullptr;
  uint64_t factor = 0;
  Value *value = nullptr;
};

// One way to read an instruction. A sum or an address is `base + scale * stride`, and a product `(base + scale) *
// stride`.
struct Candidate {
  Instruction *instruction;
  Form base;
  uint64_t scale;
  Form stride;
  Value *stride_value;
  Step step = {};

  bool is_product() const { return instruction->getOpcode() == Instruction::Mul; }
  bool is_unit(uint64_t factor) const { return factor == 1 || SignExtend64(factor, base.bits()) == -1; }
};

// The part in which a candidate may differ from its basis.
enum Difference : uint8_t { InScale, InBaseConstant, InStrideConstant, InBase, InStride };

// What it takes to compute a value, cheapest first.
enum Cost : uint8_t { Nothing, AddConstant, AddValue, ScaleAndAddConstant, ScaleAndAdd };

Cost cost_of(const Candidate &candidate) {
  if (candidate.is_product()) {
    if (candidate.base.is_constant() || (candidate.scale == 0 && candidate.stride.is_constant()))
      return AddConstant;
    return candidate.scale == 0 ? AddValue : ScaleAndAdd;
  }
  if (candidate.scale == 0 || candidate.stride.is_constant())
    return AddConstant;
  if (candidate.is_unit(candidate.scale))
    return candidate.base.is_constant() ? AddConstant : AddValue;
  return candidate.base.is_constant() ? ScaleAndAddConstant : ScaleAndAdd;
}

Cost cost_of(const Step &step) {
  if (step.factor == 0)
    return Nothing;
  if (!step.value)
    return AddConstant;
  return step.basis->is_unit(step.factor) ? AddValue : ScaleAndAdd;
}

// Whether two candidates are alike in all but that part.
bool differ_only(Difference difference, const Candidate &one, const Candidate &other) {
  auto is_alike = [&](Form left, Form right, Difference in_constant, Difference in_any) {
    return difference == in_any ||
           (left.variable == right.variable && (difference == in_constant || left.constant == right.constant));
  };
  return one.instruction != other.instruction && one.instruction->getOpcode() == other.instruction->getOpcode() &&
         one.instruction->getType() == other.instruction->getType() &&
         (difference == InScale || one.scale == other.scale) &&
         is_alike(one.base, other.base, InBaseConstant, InBase) &&
         is_alike(one.stride, other.stride, InStrideConstant, InStride);
}

// A hash of all that `differ_only` compares.
uint64_t key_of(Difference difference, const Candidate &candidate) {
  uint64_t key = difference << 8 | candidate.instruction->getOpcode();
  auto mix = [&](uint64_t word) { key = (rotl(key, 29) ^ word) * 0x9e3779b97f4a7c15; };
  auto mix_form = [&](Form form, Difference in_constant, Difference in_any) {
    mix(difference == in_any ? 0 : form.variable->number);
    mix(difference == in_any || difference == in_constant ? 0 : form.constant);
  };
  mix_form(candidate.base, InBaseConstant, InBase);
  mix_form(candidate.stride, InStrideConstant, InStride);
  mix(difference == InScale ? 0 : candidate.scale);
  // `DenseMap` reserves the two highest keys.
  return key >> 1;
}

Value *multiplied(IRBuilder<> &builder, Value *value, const APInt &factor) {
  if (factor.isOne())
    return value;
  if (factor.isPowerOf2())
    return builder.CreateShl(value, factor.logBase2());
  if (factor.isNegatedPowerOf2())
    return builder.CreateNeg(multiplied(builder, value, -factor));
  return builder.CreateMul(value, builder.getInt(factor));
}

class StrengthReduction {
  const DataLayout &layout;
  LinearForms forms;
  Reuse reuse{forms};
  std::deque<Candidate> candidates;
  DominatingTable<uint64_t, const Candidate *> bases;
  // The values that may serve as a step, beside the opaque terms of forms.
  DominatingTable<Summand, Value *> strides;
  // Those of both, each without its lowest bit, as `DenseSet` reserves the two highest keys.
  DenseSet<uint64_t> fingerprints;
  // The best candidate of each instruction that is to be replaced, in the order of the walk.
  std::vector<const Candidate *> plans;

public:
  static constexpr StringLiteral NAME = "Strength reduction of ptxgen";

  StrengthReduction(const DataLayout &layout, const DominatorWalk &walk)
      : layout(layout), forms(layout), bases(walk), strides(walk) {}

  void visit(Instruction &instruction) {
    if (!forms.is_candidate(instruction))
      return;
    size_t first = candidates.size();
    if (auto *address = dyn_cast<GetElementPtrInst>(&instruction)) {
      read_address(*address);
    } else {
      Value *left = instruction.getOperand(0), *right = instruction.getOperand(1);
      bool is_sum = instruction.getOpcode() == Instruction::Add;
      auto read = is_sum ? &StrengthReduction::read_sum : &StrengthReduction::read_product;
      (this->*read)(instruction, left, right);
      if (left != right)
        (this->*read)(instruction, right, left);
    }
    const Candidate *best = nullptr;
    for (const Candidate &candidate : drop_begin(candidates, first))
      if (candidate.step.basis && (!best || cost_of(candidate.step) <= cost_of(best->step)))
        best = &candidate;
    if (best)
      plans.push_back(best);
  }

  // Later instructions go first, so that the new uses of a basis follow when that is replaced in turn.
  template <typename Replace> void apply(Replace replace) {
    for (const Candidate *plan : plans) {
      reuse.prepare(plan->step.basis->instruction);
      if (plan->step.value && plan->step.value != plan->stride_value)
        reuse.prepare(plan->step.value);
    }
    for (const Candidate *plan : reverse(plans))
      replace(plan->instruction, emit(*plan));
  }

private:
  void read_sum(Instruction &sum, Value *base, Value *stride) {
    uint64_t scale = 1;
    Value *factor;
    ConstantInt *number;
    bool is_product = match(stride, m_Mul(m_Value(factor), m_ConstantInt(number)));
    bool is_shift = match(stride, m_Shl(m_Value(factor), m_ConstantInt(number)));
    if ((is_product || is_shift) && forms.as_arithmetic(stride)) {
      scale = is_shift ? uint64_t(1) << number->getZExtValue() : number->getZExtValue();
      stride = factor;
    }
    Form base_form = forms.of(base);
    consider({&sum, base_form, scale, forms.of(stride), stride});
  }

  void read_product(Instruction &product, Value *base, Value *stride) {
    Value *summand;
    ConstantInt *number;
    Form base_form = forms.of(base);
    uint64_t offset = 0;
    if (match(base, m_AddLike(m_Value(summand), m_ConstantInt(number))) && forms.as_arithmetic(base)) {
      base_form = forms.of(summand);
      offset = number->getZExtValue();
    }
    consider({&product, base_form, offset, forms.of(stride), stride});
  }

  void read_address(GetElementPtrInst &address) {
    Form whole = forms.of(&address);
    for (auto step = gep_type_begin(address); step != gep_type_end(address); ++step) {
      Value *index = step.getOperand();
      if (step.isStruct() || forms.bits_of(index->getType()) > whole.bits())
        continue;
      uint64_t scale = forms.constant(whole.bits(), step.getSequentialElementStride(layout)).constant;
      Form stride = forms.extended(index, Extension::Sign, whole.bits());
      consider({&address, forms.add_multiple(whole, -scale, stride), scale, stride, index});
    }
  }

  void offer_as_step(Value *value, Form form) {
    if (form.is_constant())
      return;
    strides.add(form.key(), value);
    fingerprints.insert(form.fingerprint() >> 1);
  }

  void consider(Candidate read) {
    Candidate &candidate = candidates.emplace_back(read);
    offer_as_step(candidate.stride_value, candidate.stride);
    // Narrow arithmetic that does not wrap is the usual index of an address.
    unsigned index_bits = std::min(layout.getIndexSizeInBits(0), 64u);
    if (candidate.stride.bits() < index_bits && is_extendable(candidate.instruction, Extension::Sign))
      offer_as_step(candidate.stride_value, forms.extended(candidate.stride_value, Extension::Sign, index_bits));
    for (Form form : {candidate.base, candidate.stride})
      for (Summand summand : form.variable->summands)
        fingerprints.insert(LinearForms::fingerprint_of_term(summand, form.bits()) >> 1);
    if (cost_of(candidate) > AddConstant)
      candidate.step = shorten(candidate, find_step(candidate));
    for (Difference difference : {InScale, InBaseConstant, InStrideConstant, InBase, InStride})
      if (difference == InScale || !candidate.is_product())
        bases.add(key_of(difference, candidate), &candidate);
  }

  // The nearest basis at a constant distance is preferred, since a variable one keeps a second value live.
  Step find_step(const Candidate &candidate) {
    for (Difference difference : {InScale, InBaseConstant, InStrideConstant, InBase, InStride}) {
      std::optional<Step> step;
      auto serves = [&](const Candidate *basis) {
        step = differ_only(difference, candidate, *basis) ? step_from(*basis, candidate, difference) : std::nullopt;
        return step && reuse.is_sound(basis->instruction, candidate.instruction);
      };
      if ((difference == InScale || !candidate.is_product()) && bases.find(key_of(difference, candidate), serves))
        return *step;
    }
    return {};
  }

  std::optional<Step> step_from(const Candidate &basis, const Candidate &candidate, Difference difference) {
    auto step = [&](uint64_t factor, Value *value) {
      return Step{&basis, forms.constant(candidate.base.bits(), factor).constant, value};
    };
    switch (difference) {
    case InScale: {
      uint64_t factor = candidate.scale - basis.scale;
      Step scaled = candidate.stride.is_constant() ? step(factor * candidate.stride.constant, nullptr)
                                                   : step(factor, candidate.stride_value);
      // A plain product is one instruction, and is only worth replacing by an equal one.
      Cost most = candidate.is_product() && candidate.scale == 0 ? Nothing : cost_of(candidate);
      return cost_of(scaled) <= most ? std::optional(scaled) : std::nullopt;
    }
    case InBaseConstant:
      return step(candidate.base.constant - basis.base.constant, nullptr);
    case InStrideConstant:
      return step((candidate.stride.constant - basis.stride.constant) * candidate.scale, nullptr);
    case InBase:
      if (Value *value = value_between(basis.base, candidate.base, candidate.instruction))
        return step(1, value);
      break;
    case InStride:
      if (Value *value = value_between(basis.stride, candidate.stride, candidate.instruction))
        return step(candidate.scale, value);
    }
    return std::nullopt;
  }

  // A value at hand that is `to - from`. The fingerprints rule out nearly all pairs with no subtraction of forms.
  Value *value_between(Form from, Form to, Instruction *user) {
    if (!fingerprints.contains((to.fingerprint() - from.fingerprint()) >> 1))
      return nullptr;
    Form difference = forms.subtract(to, from);
    if (Value *opaque = forms.as_opaque_value(difference))
      return opaque;
    return strides.find(difference.key(), [&](Value *stride) {
      return reuse.is_sound(stride, user, forms.bits_of(stride->getType()) < difference.bits());
    });
  }

  // Steps from the basis of the basis where that is no dearer, so that the results do not depend on each other.
  Step shorten(const Candidate &candidate, Step step) {
    for (unsigned links = 0; step.basis && step.basis->step.basis && links < bases.MOST_TRIED; ++links) {
      const Candidate &further = *step.basis->step.basis;
      std::optional<Step> longer;
      for (Difference difference : {InScale, InStrideConstant, InBaseConstant})
        if (!longer && !candidate.is_product() && differ_only(difference, candidate, further))
          longer = step_from(further, candidate, difference);
      bool is_cheap = longer && (!longer->value || longer->factor <= 1);
      if (!is_cheap || !reuse.is_sound(further.instruction, candidate.instruction))
        break;
      step = *longer;
    }
    return step;
  }

  Value *emit(const Candidate &candidate) {
    const Step &step = candidate.step;
    Instruction *basis = step.basis->instruction;
    if (step.factor == 0)
      return basis;
    IRBuilder<> builder(candidate.instruction);
    APInt factor(candidate.base.bits(), step.factor);
    bool is_address = basis->getType()->isPointerTy();
    Value *distance = builder.getInt(factor);
    if (step.value) {
      Value *wide = builder.CreateSExt(step.value, distance->getType());
      if (factor.isNegatedPowerOf2() && !is_address)
        return builder.CreateSub(basis, multiplied(builder, wide, -factor));
      distance = multiplied(builder, wide, factor);
    }
    return is_address ? builder.CreatePtrAdd(basis, distance) : builder.CreateAdd(basis, distance);
  }
};

} // namespace

FunctionPass *create_strength_reduction() { return new StraightLinePass<StrengthReduction>(); }
