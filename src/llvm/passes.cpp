// The pipelines of the optimiser and the backend. The C API can neither leave a pass out of them nor put one in.

#include "dominating.h"
#include "inlined.h"
#include "shim.h"
#include "stack.h"

#include "llvm/CodeGen/StackProtector.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO.h"
#include "llvm/Transforms/Scalar/SROA.h"

namespace {

// Passes that change nothing on NVPTX, and whose analyses would be computed all the same.
constexpr StringLiteral IDLE[] = {
    "consthoist",           // Every immediate is free.
    "mergeicmps",           // The target expands no `memcmp`.
    "expand-memcmp",        // Likewise.
    "replace-with-veclib",  // There is no vector library.
    "machine-scheduler",    // The target does not enable it.
    "stack-frame-layout",   // It only writes remarks.
};

// A function is often so short that no pass gets its code into the processor's caches before the next one begins. In
// stages, all functions go through a few passes before any goes on. A stage begins at each of these, where the analyses
// that have been computed are of no more use. This takes a seventh off the time of a module of small functions.
constexpr StringLiteral STAGES[] = {"early-cse", "gvn", "nary-reassociate", "gc-lowering", "codegenprepare",
                                    "lowerinvoke", "finalize-isel", "processimpdefs", "nvptx-asm-printer"};

// As in `machine.rs`.
enum Schedule : uint8_t { AsInLlc, Lean, InStages };

// As in `machine.rs`.
struct Pipeline {
  Schedule schedule;
  bool describes_stack;
  bool has_own_straight_line_passes;
};

// The passes before which a function is handed to the hook, in the order of `Pass` in `machine.rs`.
constexpr StringLiteral HOOKED[] = {"infer-address-spaces", "separate-const-offset-from-gep", "load-store-vectorizer",
                                    "nvptx-lower-aggr-copies"};
constexpr uint8_t AFTER_SROA = std::size(HOOKED);

// The call returns whether it has changed the function.
struct Hook {
  void *state;
  bool (*call)(void *, Function *, uint8_t pass);
};

class HookPass : public FunctionPass {
  const Hook &hook;
  uint8_t next;

public:
  static inline char ID = 0;
  HookPass(const Hook &hook, uint8_t next) : FunctionPass(ID), hook(hook), next(next) {}
  StringRef getPassName() const override { return "Rewrites of ptxgen"; }
  bool runOnFunction(Function &function) override { return hook.call(hook.state, &function, next); }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.addPreserved<StackProtector>();
    // Only the last hook may add blocks.
    if (next + 1u < std::size(HOOKED))
      usage.setPreservesCFG();
  }
};

// An operation is legal on a legal type unless the target says otherwise, and NVPTX forgets to for these.
struct Legaliser : TargetLowering {
  static void expand_unselectable(const TargetLowering &lowering) {
    void (TargetLoweringBase::*set)(unsigned, MVT, LegalizeAction) = &Legaliser::setOperationAction;
    auto expand = [&](ArrayRef<unsigned> operations, ArrayRef<MVT> types) {
      for (unsigned operation : operations)
        for (MVT type : types)
          if (lowering.isOperationLegal(operation, type))
            (const_cast<TargetLowering &>(lowering).*set)(operation, type, Expand);
    };
    expand({ISD::SCALAR_TO_VECTOR}, {MVT::v4i8, MVT::v2i16, MVT::v2f16, MVT::v2bf16, MVT::v2i32, MVT::v2f32});
    expand({ISD::BSWAP, ISD::MULHS, ISD::MULHU, ISD::SMUL_LOHI, ISD::UMUL_LOHI, ISD::SDIVREM, ISD::UDIVREM},
           {MVT::i1, MVT::v2i16, MVT::v2i32});
  }
};

class Passes : public legacy::PassManager {
  Pipeline pipeline;
  Hook hook;
  StringRef previous;

  // What runs in the place of one of llc's passes, which may be itself or nothing.
  Pass *substitute(StringRef name, Pass *pass) const {
    if (pipeline.schedule != AsInLlc && is_contained(IDLE, name))
      return nullptr;
    if (pipeline.has_own_straight_line_passes && name == "slsr")
      return create_strength_reduction();
    if (pipeline.has_own_straight_line_passes && name == "nary-reassociate")
      return create_reassociation();
    // Reassociation seldom leaves it any work, and it runs once more before the vectoriser.
    if (pipeline.has_own_straight_line_passes && previous == "nary-reassociate" && name == "early-cse")
      return nullptr;
    return pass;
  }

public:
  AsmPrinter *printer = nullptr;
  StackDescriber stack;

  Passes(Pipeline pipeline, Hook hook) : pipeline(pipeline), hook(hook) {}

  void add(Pass *pass) override {
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    StringRef name = info ? info->getPassArgument() : "";
    if (name == "nvptx-asm-printer")
      printer = static_cast<AsmPrinter *>(pass);
    if (pipeline.schedule == InStages && is_contained(STAGES, name))
      PassManager::add(createBarrierNoopPass());
    if (const auto *hooked = find(HOOKED, name); hooked != std::end(HOOKED))
      PassManager::add(new HookPass(hook, hooked - HOOKED));
    Pass *chosen = substitute(name, pass);
    previous = name;
    if (chosen != pass)
      delete pass;
    if (chosen)
      PassManager::add(chosen);
    if (pipeline.describes_stack && name == "finalize-isel")
      PassManager::add(stack.create_pass());
  }
};

} // namespace

extern "C" {

void ptxgen_expand_unselectable(const TargetMachine *machine, const Function *any) {
  Legaliser::expand_unselectable(*machine->getSubtargetImpl(*any)->getTargetLowering());
}

void ptxgen_emit(TargetMachine *machine, Module *module, Pipeline pipeline, Hook hook, Sink out) {
  SmallString<0> text;
  raw_svector_ostream stream(text);
  Passes passes(pipeline, hook);
  if (machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::AssemblyFile))
    report_fatal_error("the backend writes no assembly");
  if (passes.printer && !module->debug_compile_units().empty())
    describe_inlining(*passes.printer, text);
  if (passes.printer)
    passes.stack.attach(*passes.printer, text);
  module->setDataLayout(machine->createDataLayout());
  passes.run(*module);
  SinkStream(out) << text;
}

void ptxgen_optimise(TargetMachine *machine, Module *module, uint8_t level, bool vectorises_loops, Hook hook) {
  const OptimizationLevel levels[] = {OptimizationLevel::O0, OptimizationLevel::O1, OptimizationLevel::O2,
                                      OptimizationLevel::O3};
  PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.SLPVectorization = level >= 2;
  tuning.LoopVectorization = vectorises_loops;
  // NVPTX never interleaves.
  tuning.LoopInterleaving = false;

  PassInstrumentationCallbacks callbacks;
  PassBuilder builder(machine, tuning, std::nullopt, &callbacks);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager cycles;
  ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(cycles);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, cycles, modules);
  // These honour `optnone`, and options such as `-print-after`.
  StandardInstrumentations instrumentations(module->getContext(), /*log=*/false);
  instrumentations.registerCallbacks(callbacks, &modules);
  // Where SROA has changed a function, only the analyses of its control flow are left, and the hook keeps that.
  callbacks.registerAfterPassCallback([&](StringRef pass, Any unit, const PreservedAnalyses &kept) {
    if (pass == SROAPass::name() && !kept.areAllPreserved())
      hook.call(hook.state, const_cast<Function *>(any_cast<const Function *>(unit)), AFTER_SROA);
  });
  builder.buildPerModuleDefaultPipeline(levels[level]).run(*module, modules);
}
}
