// The variables that the backend merges into the `__local_depot` of each function.

#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/CodeGen/AsmPrinter.h"

#include <memory>

// Describes the frames of one run of the backend. It changes no code.
class StackDescriber {
public:
  struct Frames;

  // The pass that must follow instruction selection.
  llvm::Pass *create_pass();
  // `text` is what the printer writes to, with no buffer between them.
  void attach(llvm::AsmPrinter &printer, llvm::SmallVectorImpl<char> &text);

private:
  std::shared_ptr<Frames> frames;
};
