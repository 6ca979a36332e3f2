// Moving an object into a thread's own memory, when the pointers to it have another address space. `generic.rs` wraps this.

#include "shim.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ReplaceConstant.h"

extern "C" void ptxgen_detach(User *value);

namespace {

// Whether it gives a pointer in the address space of its operands.
bool derives(const Instruction *user) {
  return isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst, BitCastInst>(user) && user->getType()->isPointerTy();
}

// Whether the use works with a pointer of any address space.
bool takes_any_space(const Use &use) {
  const User *user = use.getUser();
  if (isa<StoreInst>(user))
    return use.getOperandNo() == StoreInst::getPointerOperandIndex();
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(user))
    return use.getOperandNo() == 0;
  return isa<LoadInst, ICmpInst, AddrSpaceCastInst, MemIntrinsic>(user);
}

// Casts the pointers that an instruction merges or compares with one that has become generic.
void cast_operands(Instruction *user, Type *generic) {
  auto *phi = dyn_cast<PHINode>(user);
  for (Use &operand : user->operands()) {
    if (!operand->getType()->isPointerTy() || operand->getType() == generic)
      continue;
    BasicBlock *source = phi ? phi->getIncomingBlock(operand) : nullptr;
    Value *cast = IRBuilder<>(phi ? source->getTerminator() : user).CreateAddrSpaceCast(operand, generic);
    phi ? phi->setIncomingValueForBlock(source, cast) : operand.set(cast);
  }
}

// The name of such an intrinsic has the types of its pointers.
void redeclare(MemIntrinsic *call) {
  SmallVector<Type *> types{call->getRawDest()->getType(), call->getLength()->getType()};
  if (auto *copy = dyn_cast<MemTransferInst>(call))
    types.insert(types.begin() + 1, copy->getRawSource()->getType());
  call->setCalledFunction(Intrinsic::getOrInsertDeclaration(call->getModule(), call->getIntrinsicID(), types));
}

void replace(Instruction *cast, Value *with) {
  cast->replaceAllUsesWith(with);
  ptxgen_detach(cast);
}

} // namespace

extern "C" {

// Returns a user that needs the address space of the cast, and has then changed nothing.
Instruction *ptxgen_make_generic(AddrSpaceCastInst *root) {
  SetVector<Instruction *> derived, users;
  derived.insert(root);
  for (size_t index = 0; index < derived.size(); index++)
    for (Use &use : derived[index]->uses()) {
      auto *user = cast<Instruction>(use.getUser());
      if (derives(user))
        derived.insert(user);
      else if (!takes_any_space(use))
        return user;
      users.insert(user);
    }
  Type *generic = root->getSrcTy();
  for (Instruction *pointer : derived)
    pointer->mutateType(generic);
  replace(root, root->getPointerOperand());
  for (Instruction *user : users) {
    if (auto *call = dyn_cast<MemIntrinsic>(user))
      redeclare(call);
    else if (isa<AddrSpaceCastInst>(user) && user->getType() == generic)
      replace(user, user->getOperand(0));
    else if (isa<PHINode, SelectInst, ICmpInst>(user))
      cast_operands(user, generic);
  }
  return nullptr;
}

// The constants stay, since Rust may hold a handle on them.
void ptxgen_expand_constant_users(Constant *constant) {
  convertUsersOfConstantsToInstructions(constant, nullptr, /*remove dead constants=*/false);
}
}
