// Integers and addresses as linear forms: a constant plus multiples of terms, in wrapping arithmetic. Two values with
// the same form are equal, and two with the same variable part differ by a constant. Scalar evolution says the same, at
// several times the cost, since it also works out ranges and trip counts.

#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/Analysis/SimplifyQuery.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/Allocator.h"

#include <deque>

using namespace llvm;

// The number of a term, and its coefficient.
using Summand = std::pair<uint64_t, uint64_t>;

// The part of a form that is not constant. Equal ones are the same object.
struct VariablePart {
  uint64_t number;
  unsigned bits;
  // In the order of their terms. No coefficient is zero.
  ArrayRef<Summand> summands;
  // Its value where each term has a fixed, arbitrary one.
  uint64_t sample;
};

struct Form {
  const VariablePart *variable = nullptr;
  uint64_t constant = 0;

  unsigned bits() const { return variable->bits; }
  bool is_constant() const { return variable->summands.empty(); }
  Form without_constant() const { return {variable, 0}; }
  // The fingerprint of a difference is the difference of the fingerprints.
  uint64_t fingerprint() const { return (variable->sample + constant) << (64 - bits()); }
  Summand key() const { return {variable->number, constant}; }
  bool operator==(Form other) const { return variable == other.variable && constant == other.constant; }
};

enum class Extension : uint8_t { Sign, Zero };

// Whether it is a sum, a difference or a product whose flags say that it may be extended operand by operand.
bool is_extendable(Value *value, Extension extension);
// The operand of `sext` or `zext`, and how its form is extended.
std::optional<std::pair<Value *, Extension>> match_extension(Value *value);

// The forms of one function's values. It does not follow changes to the function.
//
// A form trusts `nsw`, `nuw`, `nneg` and `disjoint`, so it holds only where its value is not poison. That is enough for
// a value that is to be replaced. One that gets a new use must also pass `Reuse`.
class LinearForms {
public:
  explicit LinearForms(const DataLayout &layout) : layout(layout) {}

  // The width of an integer, or of a pointer's index. It is 0 for a type that has no forms.
  unsigned bits_of(Type *type) const;

  Form of(Value *value) { return of(value, 0); }
  // That of an integer after it has been extended to `bits`, unless it is that wide already.
  Form extended(Value *value, Extension extension, unsigned bits) { return extended(value, extension, bits, 0); }

  Form constant(unsigned bits, uint64_t value);
  // `left + factor * right`
  Form add_multiple(Form left, uint64_t factor, Form right);
  Form subtract(Form left, Form right) { return add_multiple(left, -1, right); }
  Form multiply(Form left, Form right);

  // If the form is one value of which nothing is known, that value.
  Value *as_opaque_value(Form form) const;
  // The fingerprint of one of the terms of a form.
  static uint64_t fingerprint_of_term(Summand summand, unsigned bits);

  // Whether it is an `add`, a `mul` or a `getelementptr` whose form is made from those of its operands.
  bool is_candidate(Instruction &instruction);
  // The instruction, if the value's form was made from those of its operands.
  Instruction *as_arithmetic(Value *value) const;
  // What it proves stays true when flags are dropped.
  SimplifyQuery query_without_flags() const {
    return {layout, nullptr, nullptr, nullptr, nullptr, /*use flags=*/false};
  }

private:
  enum class Operation : uint8_t { Opaque, SignExtend, ZeroExtend, Truncate, Multiply };

  struct Term {
    Operation operation;
    Value *opaque;
    SmallVector<Form, 2> operands;
  };

  struct Known {
    Form form;
    bool is_opaque;
  };

  using Key = std::pair<unsigned, ArrayRef<Summand>>;

  const DataLayout &layout;
  BumpPtrAllocator storage;
  std::deque<Term> terms;
  DenseMap<Key, uint64_t> term_numbers;
  DenseMap<Key, const VariablePart *> variable_parts;
  std::array<const VariablePart *, 65> empty_parts{};
  DenseMap<Value *, Known> values;
  DenseMap<std::pair<Value *, unsigned>, Form> extensions;

  const VariablePart *variable_part(unsigned bits, ArrayRef<Summand> summands);
  Form of_term(unsigned bits, uint64_t number) { return {variable_part(bits, Summand(number, 1)), 0}; }
  Form of_operation(Operation operation, unsigned bits, ArrayRef<Form> operands);
  Form of(Value *value, unsigned depth);
  std::optional<Form> from_operands(Operator &definition, unsigned bits, unsigned depth);
  std::optional<Form> of_address(GEPOperator &address, unsigned bits, unsigned depth);
  Form extended(Value *value, Extension extension, unsigned bits, unsigned depth);
  Form of_ring_operation(Instruction &operation, Extension extension, unsigned bits, unsigned depth);
  Form multiply_variables(Form left, Form right);
  Form truncated(Form form, unsigned bits);
};
