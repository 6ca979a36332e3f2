// Proving that values equal their linear forms.

#include "reuse.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"

namespace {

// These keep the time linear. The search for one user is repeated for the next, so it is kept far smaller.
constexpr unsigned MOST_DEPTH = 64;
constexpr unsigned MOST_DEPTH_FOR_USER = 8;
constexpr size_t MOST_ASSUMED = 32;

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
  case Instruction::Or:
    return haveNoCommonBitsSet(left, right, query);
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
    for (Value *operand : cast<User>(value)->operands())
      claims.emplace_back(operand, forms.bits_of(operand->getType()) < forms.bits_of(value->getType()) ? SignExtension : Itself);
  }
  return claims;
}

// Whether the flag of this one instruction holds, if the claim trusts any.
bool Reuse::is_own_flag_proved(Claim claim) const {
  auto *instruction = cast<Instruction>(claim.first);
  SimplifyQuery query = forms.query_without_flags();
  Value *operand = instruction->getOperand(0);
  if (claim.second != Itself) {
    Extension extension = extension_of(claim.second);
    return !is_extendable(instruction, extension) || never_wraps(*instruction, extension, query);
  }
  if (instruction->getOpcode() == Instruction::Or)
    return haveNoCommonBitsSet(operand, instruction->getOperand(1), query);
  bool trusts_nneg = isa<ZExtInst>(instruction) && match_extension(instruction)->second == Extension::Sign;
  return !trusts_nneg || isKnownNonNegative(operand, query);
}

bool Reuse::is_never_poison(Instruction *instruction) {
  auto [entry, is_new] = undefined_if_poison.try_emplace(instruction);
  if (is_new)
    entry->second = programUndefinedIfPoison(instruction);
  return entry->second;
}

bool Reuse::holds(Claim claim, Answers &answers, unsigned depth_left) {
  Instruction *instruction = forms.as_arithmetic(claim.first);
  if (!instruction || always.lookup(claim) || is_never_poison(instruction))
    return true;
  if (auto known = answers.find(claim); known != answers.end())
    return known->second;
  bool answer = depth_left > 0 && is_own_flag_proved(claim) &&
                all_of(premises(claim), [&](Claim premise) { return holds(premise, answers, depth_left - 1); });
  return answers[claim] = answer;
}

// Where the user is poison it may be replaced by anything, so all that its own form rests on may be assumed. If it is
// reused in turn, those claims are proved then.
void Reuse::assume_for(Instruction *user) {
  if (std::exchange(latest_user, user) == user)
    return;
  for_user.clear();
  SmallVector<Claim, MOST_ASSUMED> claims{{user, Itself}};
  for (size_t next = 0; next < claims.size() && next < MOST_ASSUMED; ++next)
    for (Claim premise : premises(claims[next]))
      if (for_user.try_emplace(premise, true).second)
        claims.push_back(premise);
}

bool Reuse::is_sound(Value *value, Instruction *user, bool is_extended) {
  Claim claim(value, is_extended ? SignExtension : Itself);
  if (holds(claim, always, MOST_DEPTH))
    return true;
  assume_for(user);
  return holds(claim, for_user, MOST_DEPTH_FOR_USER);
}

void Reuse::prepare(Value *value) {
  SmallVector<Value *> pending{value};
  while (!pending.empty()) {
    Instruction *instruction = forms.as_arithmetic(pending.pop_back_val());
    if (!instruction || !prepared.insert(instruction).second || is_never_poison(instruction))
      continue;
    // An `or` is a sum only with its flag, which has been proved or assumed.
    if (instruction->getOpcode() != Instruction::Or)
      instruction->dropPoisonGeneratingFlags();
    append_range(pending, instruction->operands());
  }
}
