// The calls that code was inlined at, which the backend leaves out of its `.loc` directives.

#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/CodeGen/AsmPrinter.h"

// `text` is what the printer writes to, with no buffer between them.
void describe_inlining(llvm::AsmPrinter &printer, llvm::SmallVectorImpl<char> &text);
