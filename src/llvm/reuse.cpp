// Proving that values equal their linear forms.

#include "reuse.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"

namespace {

// The most values that a reused one may be made of, unless it is known not to be poison.
constexpr size_t MOST_PARTS = 16;
// How many of the user's premises are searched, which keeps the time linear.
constexpr size_t MOST_PREMISES = 32;

// What a claim is about.
enum Subject : unsigned { Itself, SignExtension, ZeroExtension };

Subject subject_of(Extension extension) { return extension == Extension::Sign ? SignExtension : ZeroExtension; }

Extension extension_of(unsigned subject) { return subject == SignExtension ? Extension::Sign : Extension::Zero; }

// Whether the bits that are known of the operands rule out that it wraps.
bool never_wraps(Instruction &instruction, Extension extension, const SimplifyQuery &query) {
  bool is_signed = extension == Extension::Sign;
  Value *left = instruction.getOperand(0), *right = instruction.getOperand(1);
  OverflowResult overflow;
  switch (instruction.getOpcode()) {
  case Instruction::Add:
    overflow = is_signed ? computeOverflowForSignedAdd(left, right, query)
                         : computeOverflowForUnsignedAdd(left, right, query);
    break;
  case Instruction::Sub:
    overflow = is_signed ? computeOverflowForSignedSub(left, right, query)
                         : computeOverflowForUnsignedSub(left, right, query);
    break;
  case Instruction::Shl:
    right = ConstantInt::get(left->getType(), uint64_t(1) << cast<ConstantInt>(right)->getZExtValue());
    [[fallthrough]];
  default:
    overflow = is_signed ? computeOverflowForSignedMul(left, right, query)
                         : computeOverflowForUnsignedMul(left, right, query);
  }
  return overflow == OverflowResult::NeverOverflows;
}

} // namespace

// The claims on operands that a claim rests on.
SmallVector<Reuse::Claim, 4> Reuse::premises(Claim claim) const {
  auto [value, subject] = claim;
  SmallVector<Claim, 4> claims;
  if (!forms.as_arithmetic(value))
    return claims;
  if (subject != Itself) {
    claims.emplace_back(value, Itself);
    if (is_extendable(value, extension_of(subject)))
      for (Value *operand : cast<User>(value)->operands())
        claims.emplace_back(operand, subject);
  } else if (auto extension = match_extension(value)) {
    claims.emplace_back(extension->first, subject_of(extension->second));
  } else {
    // An address extends its narrow indices.
    for (Value *operand : cast<User>(value)->operands()) {
      bool is_narrow = forms.bits_of(operand->getType()) < forms.bits_of(value->getType());
      claims.emplace_back(operand, is_narrow ? SignExtension : Itself);
    }
  }
  return claims;
}

// Whether the flag of this one instruction holds, if the claim trusts any.
bool Reuse::is_own_flag_proved(Claim claim) const {
  auto *instruction = cast<Instruction>(claim.first);
  SimplifyQuery query = forms.query_without_flags();
  if (claim.second != Itself) {
    Extension extension = extension_of(claim.second);
    return !is_extendable(instruction, extension) || never_wraps(*instruction, extension, query);
  }
  bool trusts_nneg = isa<ZExtInst>(instruction) && match_extension(instruction)->second == Extension::Sign;
  return !trusts_nneg || isKnownNonNegative(instruction->getOperand(0), query);
}

bool Reuse::is_never_poison(Instruction *instruction) {
  auto [entry, is_new] = undefined_if_poison.try_emplace(instruction);
  if (is_new)
    entry->second = programUndefinedIfPoison(instruction);
  return entry->second;
}

// An `or` is a sum only with its flag, so that cannot be dropped. A long expression would lose many flags that later
// passes use, and CUB's kernels then take more registers.
bool Reuse::is_simple(Value *value) {
  auto [entry, is_new] = simple.try_emplace(value, false);
  if (!is_new)
    return entry->second;
  SmallSetVector<Value *, 2 * MOST_PARTS> parts;
  parts.insert(value);
  for (size_t next = 0; next < parts.size(); ++next) {
    Instruction *instruction = forms.as_arithmetic(parts[next]);
    if (parts.size() > MOST_PARTS || (instruction && instruction->getOpcode() == Instruction::Or))
      return false;
    if (instruction)
      parts.insert_range(instruction->operands());
  }
  return entry->second = true;
}

// Where the user is poison it may be replaced by anything, so all that its own form rests on may be assumed. If it is
// reused in turn, those claims are proved then.
bool Reuse::is_premise_of(Instruction *user, Claim claim) const {
  SmallSetVector<Claim, MOST_PREMISES> claims;
  claims.insert({user, Itself});
  for (size_t next = 0; next < claims.size() && next < MOST_PREMISES && !claims.contains(claim); ++next)
    claims.insert_range(premises(claims[next]));
  return claims.contains(claim);
}

bool Reuse::is_sound(Value *value, Instruction *user, bool is_extended) {
  Instruction *whole = forms.as_arithmetic(value);
  if (!whole || is_never_poison(whole))
    return true;
  if (!is_simple(value))
    return false;
  SmallSetVector<Claim, 2 * MOST_PARTS> claims;
  claims.insert({value, is_extended ? SignExtension : Itself});
  for (size_t next = 0; next < claims.size(); ++next) {
    Claim claim = claims[next];
    Instruction *instruction = forms.as_arithmetic(claim.first);
    if (!instruction || is_never_poison(instruction))
      continue;
    if (!is_own_flag_proved(claim) && !is_premise_of(user, claim))
      return false;
    claims.insert_range(premises(claim));
  }
  return true;
}

void Reuse::prepare(Value *value) {
  SmallVector<Value *> pending{value};
  while (!pending.empty()) {
    Instruction *instruction = forms.as_arithmetic(pending.pop_back_val());
    if (!instruction || !prepared.insert(instruction).second || is_never_poison(instruction))
      continue;
    instruction->dropPoisonGeneratingFlags();
    append_range(pending, instruction->operands());
  }
}
