// Writes where each variable lies in its function's frame, as lines that `crates/ptx/src/stack.rs` takes out again.
//
// The variables are noted right after instruction selection. Later, stack colouring gives those that are never live
// together one slot, and a variable and a constant offset into it become one number.

#include "stack.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/CodeGen/AsmPrinterHandler.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"

using namespace llvm;

namespace {

// Metadata of an `alloca`, with its name and its function's. Unlike a name, it survives inlining and pieces.
constexpr StringLiteral NAMES = "ptxgen.variable";
constexpr StringLiteral MARK = "//ptxgen:";

struct Variable {
  // Empty for a temporary of the backend.
  std::string name;
  std::string function;
  int64_t bytes = 0;
  // Stack colouring replaces it by the `alloca` whose slot it shares.
  WeakTrackingVH alloca;
  // Whether the address of an access does not tell that it means this variable.
  bool is_ambiguous = false;
};

struct Frame {
  // By frame index. One of a dynamic size has no bytes.
  std::vector<Variable> variables;
  DenseMap<const Value *, int> indices;

  std::optional<int> index_of(const Value *alloca) const {
    auto found = indices.find(alloca);
    return found == indices.end() ? std::nullopt : std::optional(found->second);
  }
};

// An access carries its variable in a field that NVPTX has no use for, since a copy of an instruction keeps that.
void set_variable(MachineInstr &access, int index) { access.setCFIType(*access.getMF(), index + 1); }

// Where two accesses were merged, it has the memory operands of both.
std::optional<int> variable_of(const MachineInstr &access) {
  if (access.getCFIType() == 0 || !access.hasOneMemOperand())
    return std::nullopt;
  return access.getCFIType() - 1;
}

Variable variable_at(const MachineFunction &function, int index) {
  const MachineFrameInfo &info = function.getFrameInfo();
  Variable variable;
  variable.function = function.getName();
  if (!info.isDeadObjectIndex(index))
    variable.bytes = info.getObjectSize(index);
  const AllocaInst *alloca = info.getObjectAllocation(index);
  if (!alloca)
    return variable;
  variable.alloca = const_cast<AllocaInst *>(alloca);
  if (const MDNode *names = alloca->getMetadata(NAMES)) {
    variable.name = cast<MDString>(names->getOperand(0))->getString();
    variable.function = cast<MDString>(names->getOperand(1))->getString();
  }
  return variable;
}

// Notes the variable of an access. It fails for any other instruction that computes an address outside its variable.
bool attribute(MachineInstr &instruction, Frame &frame) {
  const MachineMemOperand *memory = instruction.hasOneMemOperand() ? instruction.memoperands()[0] : nullptr;
  for (const MachineOperand &operand : instruction.operands()) {
    if (!operand.isFI())
      continue;
    Variable &variable = frame.variables[operand.getIndex()];
    int64_t offset = instruction.getOperand(operand.getOperandNo() + 1).getImm();
    bool starts_inside = offset >= 0 && offset < variable.bytes;
    if (!memory || !memory->getSize().hasValue()) {
      if (!starts_inside)
        return false;
      continue;
    }
    int64_t bytes = memory->getSize().getValue().getKnownMinValue();
    variable.is_ambiguous |= !starts_inside || bytes > variable.bytes - offset;
    set_variable(instruction, operand.getIndex());
    return true;
  }
  if (memory && memory->getValue())
    if (auto index = frame.index_of(getUnderlyingObject(memory->getValue())))
      set_variable(instruction, *index);
  return true;
}

} // namespace

// A function that is not in it keeps its frame whole.
struct StackDescriber::Frames : DenseMap<const Function *, Frame> {};

namespace {

using SharedFrames = std::shared_ptr<StackDescriber::Frames>;

class NotingPass : public MachineFunctionPass {
  SharedFrames frames;

public:
  static inline char ID = 0;
  explicit NotingPass(SharedFrames frames) : MachineFunctionPass(ID), frames(std::move(frames)) {}
  StringRef getPassName() const override { return "Stack variables for ptxgen"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    const MachineFrameInfo &info = function.getFrameInfo();
    if (!info.hasStackObjects() || info.getNumFixedObjects() != 0)
      return false;
    Frame frame;
    for (int index = 0; index < info.getObjectIndexEnd(); ++index) {
      frame.variables.push_back(variable_at(function, index));
      if (const AllocaInst *alloca = info.getObjectAllocation(index))
        frame.indices[alloca] = index;
    }
    for (MachineBasicBlock &block : function)
      for (MachineInstr &instruction : block)
        if (!instruction.isMetaInstruction() && !attribute(instruction, frame))
          return false;
    (*frames)[&function.getFunction()] = std::move(frame);
    return false;
  }
};

class Handler : public AsmPrinterHandler {
  SharedFrames frames;
  raw_svector_ostream out;
  const MachineFunction *undescribed = nullptr;
  // By frame index, the number under which an ambiguous variable of the current function has been written.
  DenseMap<int, unsigned> numbers;

  void describe(const MachineFrameInfo &info, const Frame &frame) {
    // The frame index of each variable that is left, and that of its slot.
    SmallVector<std::pair<int, int>> slots;
    DenseMap<int, unsigned> tenants;
    for (auto [index, variable] : enumerate(frame.variables)) {
      std::optional<int> slot = info.isDeadObjectIndex(index) ? frame.index_of(variable.alloca) : int(index);
      if (variable.bytes == 0 || !slot || info.isDeadObjectIndex(*slot))
        continue;
      slots.push_back({index, *slot});
      ++tenants[*slot];
    }
    for (auto [number, pair] : enumerate(slots)) {
      auto [index, slot] = pair;
      const Variable &variable = frame.variables[index];
      out << MARK << "variable " << info.getObjectOffset(slot) << ' ' << variable.bytes << ' ' << toHex(variable.name)
          << ' ' << toHex(variable.function) << '\n';
      if (variable.is_ambiguous || tenants[slot] > 1)
        numbers[index] = number;
    }
  }

public:
  Handler(SharedFrames frames, SmallVectorImpl<char> &text) : frames(std::move(frames)), out(text) {}

  void beginFunction(const MachineFunction *function) override { undescribed = function; }
  void endFunction(const MachineFunction *) override { numbers.clear(); }
  void endModule() override {}

  void beginInstruction(const MachineInstr *instruction) override {
    if (const MachineFunction *function = std::exchange(undescribed, nullptr))
      if (auto frame = frames->find(&function->getFunction()); frame != frames->end())
        describe(function->getFrameInfo(), frame->second);
    if (auto index = variable_of(*instruction))
      if (auto number = numbers.find(*index); number != numbers.end())
        out << MARK << "access " << number->second << '\n';
  }
};

// What the source calls a variable that fills an `alloca`, if the debug information tells.
StringRef source_name(AllocaInst &alloca) {
  SmallVector<DbgVariableRecord *> records = at::getDVRAssignmentMarkers(&alloca);
  append_range(records, findDVRDeclares(&alloca));
  return records.empty() ? "" : records.front()->getVariable()->getName();
}

void name_allocas(Function &function) {
  LLVMContext &context = function.getContext();
  // Values without names have numbers, as in the text of the IR.
  unsigned number = count_if(function.args(), [](const Argument &each) { return !each.hasName(); });
  for (BasicBlock &block : function) {
    number += !block.hasName();
    for (Instruction &instruction : block) {
      if (auto *alloca = dyn_cast<AllocaInst>(&instruction)) {
        std::string name = source_name(*alloca).str();
        if (name.empty())
          name = '%' + (alloca->hasName() ? alloca->getName().str() : utostr(number));
        Metadata *names[] = {MDString::get(context, name), MDString::get(context, function.getName())};
        alloca->setMetadata(NAMES, MDNode::get(context, names));
      }
      number += !instruction.hasName() && !instruction.getType()->isVoidTy();
    }
  }
}

} // namespace

Pass *StackDescriber::create_pass() {
  frames = std::make_shared<Frames>();
  return new NotingPass(frames);
}

void StackDescriber::attach(AsmPrinter &printer, SmallVectorImpl<char> &text) {
  if (frames)
    printer.addAsmPrinterHandler(std::make_unique<Handler>(frames, text));
}

extern "C" void ptxgen_name_allocas(Module *module) {
  for (Function &function : *module)
    name_allocas(function);
}
