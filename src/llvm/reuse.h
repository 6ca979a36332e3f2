// Whether a value may get a new use on the strength of its linear form.
//
// The value may be poison where the instruction that is to use it is not. Dropping its flags cures that, but an
// extension of a sum that has wrapped then differs from its form. So each flag that a form trusts must be known to
// hold.

#pragma once

#include "linear.h"

#include "llvm/ADT/DenseSet.h"

class Reuse {
public:
  explicit Reuse(const LinearForms &forms) : forms(forms) {}

  // Whether the value, once it has been prepared, equals its form wherever `user` is not poison. With `is_extended`
  // that goes for its sign extension.
  bool is_sound(Value *value, Instruction *user, bool is_extended = false);
  // Drops the flags through which the value may be poison. No question may be asked after this.
  void prepare(Value *value);

private:
  // That a value equals its form, or that its extension does.
  using Claim = std::pair<Value *, unsigned>;

  const LinearForms &forms;
  DenseMap<Value *, bool> undefined_if_poison;
  DenseMap<Value *, bool> simple;
  DenseSet<Value *> prepared;

  bool is_never_poison(Instruction *instruction);
  bool is_simple(Value *value);
  SmallVector<Claim, 4> premises(Claim claim) const;
  bool is_own_flag_proved(Claim claim) const;
  bool is_premise_of(Instruction *user, Claim claim) const;
};
