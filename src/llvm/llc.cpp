// llc's own options, which no library of LLVM registers by itself. They are set up only for a job that has options.

#include "shim.h"

#include "llvm/CodeGen/CommandFlags.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"

namespace {

struct Flags {
  codegen::RegisterCodeGenFlags registered;
  cl::opt<bool> asm_verbose{"asm-verbose", cl::init(true)};
};

Flags *flags;

} // namespace

extern "C" {

bool ptxgen_set_options(int count, const char *const *arguments, Sink error) {
  SinkStream stream(error);
  if (!flags)
    flags = new Flags;
  if (!cl::ParseCommandLineOptions(count, arguments, "", &stream))
    return false;
  for (const char *name : {"march", "mcpu", "mattr", "filetype"})
    if (cl::getRegisteredOptions().lookup(name)->getNumOccurrences() != 0)
      return stream << "`-" << name << "` goes to ptxgen itself", false;
  return true;
}

void ptxgen_set_function_attributes(Module *module) {
  if (flags)
    codegen::setFunctionAttributes("", "", *module);
}

// `fusion` is 0 to leave it to the options, 1 for none and 2 for all.
void ptxgen_set_target_options(TargetMachine *machine, uint8_t fusion) {
  TargetOptions &options = machine->Options;
  if (flags) {
    TargetOptions given = codegen::InitTargetOptionsFromCodeGenFlags(machine->getTargetTriple());
    given.TrapUnreachable = options.TrapUnreachable;
    given.NoTrapAfterNoreturn = options.NoTrapAfterNoreturn;
    options = given;
  }
  // The comments name each function and block, and mark inline assembly.
  options.MCOptions.AsmVerbose = !flags || flags->asm_verbose;
  if (fusion != 0)
    options.AllowFPOpFusion = fusion == 2 ? FPOpFusion::Fast : FPOpFusion::Strict;
}
}
