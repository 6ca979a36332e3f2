// Working out linear forms.

#include "linear.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"

using namespace PatternMatch;

namespace {

// Past either limit a value counts as opaque, which keeps the time linear and the recursion shallow.
constexpr size_t MOST_SUMMANDS = 16;
constexpr unsigned MOST_DEPTH = 64;

uint64_t wrapped(uint64_t value, unsigned bits) { return value & maskTrailingOnes<uint64_t>(bits); }

// It is odd, so that no multiple of a term vanishes before its coefficient does.
uint64_t sample_of_term(uint64_t number) {
  uint64_t mixed = (number + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
  return (mixed >> 32 ^ mixed) | 1;
}

// For a shift by a constant, the number that it multiplies by. One into the sign bit is no signed multiplication.
std::optional<uint64_t> factor_of_shift(Value *value) {
  uint64_t amount;
  if (match(value, m_Shl(m_Value(), m_ConstantInt(amount))) && amount < value->getType()->getScalarSizeInBits() - 1)
    return uint64_t(1) << amount;
  return std::nullopt;
}

bool is_ring_operation(Value *value) {
  return isa<BinaryOperator>(value) &&
         (match(value, m_AddLike(m_Value(), m_Value())) || match(value, m_Sub(m_Value(), m_Value())) ||
          match(value, m_Mul(m_Value(), m_Value())) || factor_of_shift(value));
}

} // namespace

bool is_extendable(Value *value, Extension extension) {
  auto *arithmetic = dyn_cast<OverflowingBinaryOperator>(value);
  if (arithmetic && !(extension == Extension::Sign ? arithmetic->hasNoSignedWrap() : arithmetic->hasNoUnsignedWrap()))
    return false;
  return is_ring_operation(value);
}

unsigned LinearForms::bits_of(Type *type) const {
  unsigned bits = type->isPointerTy() ? layout.getIndexTypeSizeInBits(type)
                  : type->isIntegerTy() ? type->getIntegerBitWidth()
                                        : 0;
  return bits <= 64 ? bits : 0;
}

const VariablePart *LinearForms::variable_part(unsigned bits, ArrayRef<Summand> summands) {
  if (const VariablePart *known = variable_parts.lookup({bits, summands}))
    return known;
  auto *part = new (storage) VariablePart{variable_parts.size() + 1, bits, summands.copy(storage), 0};
  for (auto [term, coefficient] : summands)
    part->sample += coefficient * sample_of_term(term);
  return variable_parts[{bits, part->summands}] = part;
}

uint64_t LinearForms::fingerprint_of_term(Summand summand, unsigned bits) {
  return sample_of_term(summand.first) << (64 - bits);
}

Form LinearForms::constant(unsigned bits, uint64_t value) {
  if (!empty_parts[bits])
    empty_parts[bits] = variable_part(bits, {});
  return {empty_parts[bits], wrapped(value, bits)};
}

Form LinearForms::add_multiple(Form left, uint64_t factor, Form right) {
  unsigned bits = left.bits();
  uint64_t constant = wrapped(left.constant + factor * right.constant, bits);
  if (right.is_constant() || factor == 0)
    return {left.variable, constant};
  if (left.is_constant() && factor == 1)
    return {right.variable, constant};
  SmallVector<Summand, 2 * MOST_SUMMANDS> summands;
  ArrayRef<Summand> rest = left.variable->summands;
  for (auto [term, coefficient] : right.variable->summands) {
    while (!rest.empty() && rest.front().first < term)
      summands.push_back(rest.consume_front());
    uint64_t own = !rest.empty() && rest.front().first == term ? rest.consume_front().second : 0;
    if (uint64_t sum = wrapped(own + factor * coefficient, bits))
      summands.emplace_back(term, sum);
  }
  append_range(summands, rest);
  return {variable_part(bits, summands), constant};
}

// The constants are multiplied out, so that `(i + 1) * n` and `i * n` differ by `n`.
Form LinearForms::multiply(Form left, Form right) {
  Form product = add_multiple(constant(left.bits(), 0), right.constant, left);
  product = add_multiple(product, left.constant, right.without_constant());
  if (left.is_constant() || right.is_constant())
    return product;
  return add_multiple(product, 1, multiply_variables(left.without_constant(), right.without_constant()));
}

Form LinearForms::multiply_variables(Form left, Form right) {
  unsigned bits = left.bits();
  uint64_t coefficient = 1;
  SmallVector<Form> factors;
  for (Form factor : {left, right}) {
    if (factor.variable->summands.size() != 1) {
      factors.push_back(factor);
      continue;
    }
    auto [number, multiple] = factor.variable->summands.front();
    coefficient *= multiple;
    if (terms[number].operation == Operation::Multiply && terms[number].operands.size() < MOST_SUMMANDS)
      append_range(factors, terms[number].operands);
    else
      factors.push_back(of_term(bits, number));
  }
  sort(factors, [](Form one, Form other) { return one.key() < other.key(); });
  return add_multiple(constant(bits, 0), coefficient, of_operation(Operation::Multiply, bits, factors));
}

Form LinearForms::of_operation(Operation operation, unsigned bits, ArrayRef<Form> operands) {
  SmallVector<Summand> keys(map_range(operands, [](Form operand) { return operand.key(); }));
  unsigned kind = bits << 8 | unsigned(operation);
  if (auto known = term_numbers.find({kind, keys}); known != term_numbers.end())
    return of_term(bits, known->second);
  term_numbers[{kind, ArrayRef(keys).copy(storage)}] = terms.size();
  terms.push_back({operation, nullptr, SmallVector<Form, 2>(operands)});
  return of_term(bits, terms.size() - 1);
}

Value *LinearForms::as_opaque_value(Form form) const {
  ArrayRef<Summand> summands = form.variable->summands;
  bool is_one_term = form.constant == 0 && summands.size() == 1 && summands.front().second == 1;
  return is_one_term ? terms[summands.front().first].opaque : nullptr;
}

Form LinearForms::of(Value *value, unsigned depth) {
  unsigned bits = bits_of(value->getType());
  if (auto *number = dyn_cast<ConstantInt>(value))
    return constant(bits, number->getZExtValue());
  if (auto known = values.find(value); known != values.end())
    return known->second.form;
  std::optional<Form> form;
  auto *definition = dyn_cast<Operator>(value);
  if (definition && depth < MOST_DEPTH && isa<BinaryOperator, CastInst, GEPOperator>(value))
    form = from_operands(*definition, bits, depth + 1);
  bool is_opaque = !form || form->variable->summands.size() > MOST_SUMMANDS;
  if (is_opaque) {
    terms.push_back({Operation::Opaque, value, {}});
    form = of_term(bits, terms.size() - 1);
  }
  // Each use of `undef` may have another value.
  if (!isa<UndefValue>(value))
    values[value] = {*form, is_opaque};
  return *form;
}

std::optional<Form> LinearForms::from_operands(Operator &definition, unsigned bits, unsigned depth) {
  for (Value *operand : definition.operands())
    if (bits_of(operand->getType()) == 0 || isa<UndefValue>(operand))
      return std::nullopt;
  if (auto *address = dyn_cast<GEPOperator>(&definition))
    return of_address(*address, bits, depth);
  if (is_ring_operation(&definition))
    return of_ring_operation(cast<Instruction>(definition), Extension::Sign, bits, depth);
  if (auto extension = match_extension(&definition))
    return extended(extension->first, extension->second, bits, depth);
  Value *operand = definition.getOperand(0);
  if (definition.getOpcode() == Instruction::Trunc)
    return truncated(of(operand, depth), bits);
  if (match(&definition, m_Not(m_Value(operand))))
    return subtract(constant(bits, -1), of(operand, depth));
  return std::nullopt;
}

// Its operands are extended first, unless they have that many bits.
Form LinearForms::of_ring_operation(Instruction &operation, Extension extension, unsigned bits, unsigned depth) {
  Form left = extended(operation.getOperand(0), extension, bits, depth);
  if (std::optional<uint64_t> factor = factor_of_shift(&operation))
    return add_multiple(constant(bits, 0), *factor, left);
  Form right = extended(operation.getOperand(1), extension, bits, depth);
  if (operation.getOpcode() == Instruction::Mul)
    return multiply(left, right);
  return add_multiple(left, operation.getOpcode() == Instruction::Sub ? -1 : 1, right);
}

std::optional<Form> LinearForms::of_address(GEPOperator &address, unsigned bits, unsigned depth) {
  Form form = of(address.getPointerOperand(), depth);
  for (auto step = gep_type_begin(address); step != gep_type_end(address); ++step) {
    Value *index = step.getOperand();
    if (step.getIndexedType()->isScalableTy())
      return std::nullopt;
    if (StructType *type = step.getStructTypeOrNull()) {
      uint64_t offset = layout.getStructLayout(type)->getElementOffset(cast<ConstantInt>(index)->getZExtValue());
      form = add_multiple(form, 1, constant(bits, offset));
    } else {
      bool is_wider = bits_of(index->getType()) > bits;
      Form count = is_wider ? truncated(of(index, depth), bits) : extended(index, Extension::Sign, bits, depth);
      form = add_multiple(form, step.getSequentialElementStride(layout), count);
    }
  }
  return form;
}

std::optional<std::pair<Value *, Extension>> match_extension(Value *value) {
  if (!isa<SExtInst, ZExtInst>(value))
    return std::nullopt;
  auto *cast = llvm::cast<CastInst>(value);
  Value *narrow = cast->getOperand(0);
  // `zext nneg` is both. It counts as `sext`, from which it is usually made, unless only `zext` reaches into the
  // operand.
  bool is_only_unsigned = is_extendable(narrow, Extension::Zero) && !is_extendable(narrow, Extension::Sign);
  bool is_signed = isa<SExtInst>(cast) || (cast->hasNonNeg() && !is_only_unsigned);
  return std::pair(narrow, is_signed ? Extension::Sign : Extension::Zero);
}

Form LinearForms::extended(Value *value, Extension extension, unsigned bits, unsigned depth) {
  bool is_signed = extension == Extension::Sign;
  if (bits_of(value->getType()) == bits)
    return of(value, depth);
  if (auto *number = dyn_cast<ConstantInt>(value))
    return constant(bits, is_signed ? number->getSExtValue() : number->getZExtValue());
  std::pair key(value, 2 * bits + is_signed);
  if (auto known = extensions.find(key); known != extensions.end())
    return known->second;
  Form narrow = of(value, depth);
  std::optional<Form> form;
  if (is_extendable(value, extension) && as_arithmetic(value) && depth < MOST_DEPTH)
    form = of_ring_operation(*cast<Instruction>(value), extension, bits, depth + 1);
  if (!form || form->variable->summands.size() > MOST_SUMMANDS) {
    bool needs_sign = is_signed && !isKnownNonNegative(value, query_without_flags());
    form = of_operation(needs_sign ? Operation::SignExtend : Operation::ZeroExtend, bits, narrow);
  }
  return extensions[key] = *form;
}

Form LinearForms::truncated(Form form, unsigned bits) {
  Form sum = constant(bits, form.constant);
  for (auto [number, coefficient] : form.variable->summands) {
    const Term &term = terms[number];
    bool is_extension = term.operation == Operation::SignExtend || term.operation == Operation::ZeroExtend;
    Form low = is_extension && term.operands.front().bits() == bits
                   ? term.operands.front()
                   : of_operation(Operation::Truncate, bits, of_term(form.bits(), number));
    sum = add_multiple(sum, coefficient, low);
  }
  return sum;
}

Instruction *LinearForms::as_arithmetic(Value *value) const {
  auto known = values.find(value);
  return known == values.end() || known->second.is_opaque ? nullptr : dyn_cast<Instruction>(value);
}

bool LinearForms::is_candidate(Instruction &instruction) {
  unsigned opcode = instruction.getOpcode();
  if (opcode != Instruction::Add && opcode != Instruction::Mul && opcode != Instruction::GetElementPtr)
    return false;
  if (bits_of(instruction.getType()) == 0)
    return false;
  of(&instruction);
  return as_arithmetic(&instruction);
}
