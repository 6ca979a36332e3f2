// The pipelines of the optimiser and the backend. The C API can neither leave a pass out of them, nor set one up ahead.

#include "shim.h"

#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO.h"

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

class Passes : public legacy::PassManager {
  Schedule schedule;

public:
  explicit Passes(Schedule schedule) : schedule(schedule) {}

  void add(Pass *pass) override {
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    StringRef name = info ? info->getPassArgument() : "";
    if (schedule == InStages && is_contained(STAGES, name))
      PassManager::add(createBarrierNoopPass());
    if (schedule != AsInLlc && is_contained(IDLE, name))
      delete pass;
    else
      PassManager::add(pass);
  }
};

} // namespace

// Good for one module.
struct Backend {
  SmallString<0> text;
  raw_svector_ostream stream{text};
  Passes passes;
  explicit Backend(Schedule schedule) : passes(schedule) {}
};

extern "C" {

// Nearly all of a target machine is the tables of its lowering.
size_t ptxgen_machine_bytes() { return sizeof(TargetLowering); }

Backend *ptxgen_backend_create(TargetMachine *machine, Schedule schedule) {
  auto backend = std::make_unique<Backend>(schedule);
  bool failed = machine->addPassesToEmitFile(backend->passes, backend->stream, nullptr, CodeGenFileType::AssemblyFile);
  return failed ? nullptr : backend.release();
}

void ptxgen_backend_dispose(Backend *backend) { delete backend; }

void ptxgen_backend_run(Backend *backend, const TargetMachine *machine, Module *module, Sink out) {
  module->setDataLayout(machine->createDataLayout());
  backend->passes.run(*module);
  SinkStream(out) << backend->text;
}

void ptxgen_optimise(TargetMachine *machine, Module *module, uint8_t level, bool vectorises_loops) {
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
  builder.buildPerModuleDefaultPipeline(levels[level]).run(*module, modules);
}
}
