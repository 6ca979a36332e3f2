// Carrying a piece of a module into another context, as bitcode.

#include "shim.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include <deque>

namespace {

// As in `pieces.rs`.
enum Role : uint8_t { Kept, KeptTaken, Declared, DeclaredTaken, IfUsed, Exported };

bool is_kept(Role role) { return role == Kept || role == KeptTaken; }

bool is_in_metadata(const Constant *symbol) {
  SmallSetVector<const Constant *, 8> holders;
  holders.insert(symbol);
  for (size_t next = 0; next < holders.size(); ++next) {
    if (holders[next]->isUsedByMetadata())
      return true;
    for (const User *user : holders[next]->users())
      if (isa<Constant>(user) && !isa<GlobalValue>(user))
        holders.insert(cast<Constant>(user));
  }
  return false;
}

void move_to(Module &module, GlobalObject *symbol) {
  symbol->removeFromParent();
  if (auto *function = dyn_cast<Function>(symbol))
    module.getFunctionList().push_back(function);
  else
    module.insertGlobalVariable(cast<GlobalVariable>(symbol));
}

// While this lives, a compile unit lists only what one piece is to describe: the variables that it writes and, in the
// first piece, all that belongs to no symbol.
class Listing {
  DICompileUnit *unit;
  DIGlobalVariableExpressionArray variables = unit->getGlobalVariables();
  DICompositeTypeArray enums = unit->getEnumTypes();
  MDTuple *retained = unit->getRetainedTypes().get();
  DIImportedEntityArray imports = unit->getImportedEntities();
  DIMacroNodeArray macros = unit->getMacros();

public:
  // `owners` has the position of each variable's symbol.
  Listing(DICompileUnit *unit, const DenseMap<const MDNode *, size_t> &owners, const Role *roles, bool is_first)
      : unit(unit) {
    bool is_full = unit->getEmissionKind() == DICompileUnit::FullDebug;
    SmallVector<Metadata *> own;
    for (DIGlobalVariableExpression *each : variables)
      if (auto owner = owners.find(each); is_full && (owner == owners.end() ? is_first : is_kept(roles[owner->second])))
        own.push_back(each);
    unit->replaceGlobalVariables(MDTuple::get(unit->getContext(), own));
    if (is_first && is_full)
      return;
    unit->replaceEnumTypes(nullptr);
    unit->replaceRetainedTypes(nullptr);
    unit->replaceImportedEntities(nullptr);
    unit->replaceMacros(nullptr);
  }

  ~Listing() {
    unit->replaceGlobalVariables(variables);
    unit->replaceEnumTypes(enums);
    unit->replaceRetainedTypes(retained);
    unit->replaceImportedEntities(imports);
    unit->replaceMacros(macros);
  }
};

} // namespace

// A module's variables and then its functions, in the order that they had at first.
struct Cutter {
  Module &module;
  std::vector<GlobalObject *> symbols;
  DenseMap<const Constant *, size_t> position;
  // Any piece may have metadata that names these, and bitcode cannot refer to what it lacks.
  std::vector<GlobalObject *> in_metadata;
  // The position of the variable that each node of debug information describes.
  DenseMap<const MDNode *, size_t> described;

  explicit Cutter(Module &module) : module(module) {
    for (GlobalObject &symbol : concat<GlobalObject>(module.globals(), module.functions())) {
      position[&symbol] = symbols.size();
      SmallVector<MDNode *> nodes;
      symbol.getMetadata(LLVMContext::MD_dbg, nodes);
      for (const MDNode *node : nodes)
        described[node] = symbols.size();
      symbols.push_back(&symbol);
      if (is_in_metadata(&symbol))
        in_metadata.push_back(&symbol);
    }
  }

  // The positions of the symbols that are kept, and of all that they refer to.
  std::vector<size_t> needed(const Role *roles) const {
    SetVector<const Constant *> reached(in_metadata.begin(), in_metadata.end());
    auto follow = [&](const User &user) {
      for (const Value *operand : user.operands())
        if (isa_and_nonnull<Constant>(operand) && !isa<ConstantData>(operand))
          reached.insert(cast<Constant>(operand));
    };
    for (auto [index, symbol] : enumerate(symbols)) {
      if (!is_kept(roles[index]))
        continue;
      reached.insert(symbol);
      if (auto *function = dyn_cast<Function>(symbol))
        for_each(instructions(function), follow);
    }
    std::vector<size_t> positions;
    for (size_t next = 0; next < reached.size(); ++next) {
      follow(*reached[next]);
      if (isa<GlobalValue>(reached[next]))
        positions.push_back(position.at(reached[next]));
    }
    sort(positions);
    return positions;
  }
};

extern "C" {

// Gives null for a module with aliases.
Cutter *ptxgen_cutter_create(Module *module, size_t count) {
  if (module->global_size() + module->size() != count || !module->alias_empty() || !module->ifunc_empty())
    return nullptr;
  return new Cutter(*module);
}

// Puts the symbols back in their order.
void ptxgen_cutter_dispose(Cutter *cutter) {
  for (GlobalObject *symbol : cutter->symbols)
    move_to(cutter->module, symbol);
  delete cutter;
}

// Lends what the piece needs to a module of its own, and writes that. A copy would change the order of uses, in which
// passes visit them. `roles` has one for each symbol, and `piece_roles` gets those of the symbols that were written.
void ptxgen_write_piece(const Cutter *cutter, const Role *roles, Sink bitcode, Sink piece_roles) {
  Module &whole = cutter->module;
  Module piece("", whole.getContext());
  piece.setTargetTriple(whole.getTargetTriple());
  piece.setDataLayout(whole.getDataLayout());
  for (const NamedMDNode &list : whole.named_metadata())
    for (const MDNode *node : list.operands())
      piece.getOrInsertNamedMetadata(list.getName())->addOperand(const_cast<MDNode *>(node));

  std::vector<size_t> needed = cutter->needed(roles);
  auto has_code = [&](size_t index) {
    return is_kept(roles[index]) && isa<Function>(cutter->symbols[index]) && !cutter->symbols[index]->isDeclaration();
  };
  std::deque<Listing> listings;
  for (DICompileUnit *unit : whole.debug_compile_units())
    listings.emplace_back(unit, cutter->described, roles, none_of(needed, has_code));
  // Each function that the piece merely declares, and the one that holds its body meanwhile.
  std::vector<std::pair<Function *, Function *>> emptied;
  for (size_t index : needed) {
    SinkStream(piece_roles) << char(roles[index]);
    move_to(piece, cutter->symbols[index]);
    auto *function = dyn_cast<Function>(cutter->symbols[index]);
    if (function && !function->empty() && !is_kept(roles[index])) {
      Function *holder = Function::Create(function->getFunctionType(), GlobalValue::InternalLinkage, "", whole);
      holder->splice(holder->end(), function);
      holder->setSubprogram(function->getSubprogram());
      function->setSubprogram(nullptr);
      emptied.emplace_back(function, holder);
    }
  }
  SinkStream stream(bitcode);
  WriteBitcodeToFile(piece, stream, /*preserve use-list order=*/true);

  for (auto [function, holder] : emptied) {
    function->splice(function->end(), holder);
    function->setSubprogram(holder->getSubprogram());
    holder->eraseFromParent();
  }
  for (size_t index : needed)
    move_to(whole, cutter->symbols[index]);
}

Module *ptxgen_read_piece(LLVMContext *context, Text bitcode, Text piece_roles, Text keeper) {
  auto module = expectedToOptional(parseBitcodeFile({bitcode.ref(), ""}, *context)).value_or(nullptr);
  if (!module || module->global_size() + module->size() != piece_roles.size)
    return nullptr;
  auto *roles = reinterpret_cast<const Role *>(piece_roles.data);
  std::vector<GlobalObject *> optional;
  std::vector<Constant *> taken;
  for (GlobalObject &symbol : concat<GlobalObject>(module->globals(), module->functions())) {
    // No verifier would pass an internal declaration. The backend writes it as it writes a forward one.
    Role role = *roles++;
    if (role == Exported)
      symbol.setLinkage(GlobalValue::ExternalLinkage);
    if (role == KeptTaken || role == DeclaredTaken)
      taken.push_back(&symbol);
    else if (role != Kept)
      optional.push_back(&symbol);
  }
  for (GlobalObject *symbol : reverse(optional))
    if (symbol->removeDeadConstantUsers(), symbol->use_empty())
      symbol->eraseFromParent();
  if (!taken.empty()) {
    Constant *list = ConstantStruct::getAnon(taken);
    new GlobalVariable(*module, list->getType(), true, GlobalValue::InternalLinkage, list, keeper.ref(), nullptr,
                       GlobalValue::NotThreadLocal, /*global memory*/ 1);
  }
  return module.release();
}

// As the backend asks it, when it aligns the parameters of an internal function.
bool ptxgen_has_address_taken(const Function *function) {
  return function->hasAddressTaken(nullptr, /*ignore callbacks=*/false, /*ignore assumes=*/true,
                                   /*ignore llvm.used=*/true);
}
}
