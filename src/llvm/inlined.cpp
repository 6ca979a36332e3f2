// Adds `inlined_at` to each `.loc` of inlined code as it is printed, after a `.loc` for each call that it stands in.
//
// The function is named by a label that spells its name in hexadecimal, so that the pieces of a module agree on it.
// `ptx/inlined.rs` defines those labels.

#include "inlined.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/AsmPrinterHandler.h"
#include "llvm/CodeGen/MachineInstr.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/MC/MCStreamer.h"

using namespace llvm;

namespace {

constexpr StringLiteral DIRECTIVE = "\t.loc\t";

// The nearest call that a location was inlined at and that has a line.
const DILocation *call_of(const DILocation *location) {
  const DILocation *call = location->getInlinedAt();
  while (call && call->getLine() == 0)
    call = call->getInlinedAt();
  return call;
}

class Handler : public AsmPrinterHandler {
  // The number of a file, a line and a column.
  using Place = std::tuple<unsigned, unsigned, unsigned>;

  AsmPrinter &printer;
  SmallVectorImpl<char> &text;
  DenseMap<const DIFile *, unsigned> files;
  // `inlined_at` names a place, and means the last `.loc` of that place. This has the call that each such one was in.
  DenseMap<Place, const DILocation *> last_calls;
  // The instruction that is being printed, and where its text starts.
  const DILocation *location = nullptr;
  size_t start = 0;

  Place place_of(const DILocation *at) {
    const DIFile *file = at->getFile();
    auto [entry, is_new] = files.try_emplace(file, 0);
    if (is_new)
      entry->second = printer.OutStreamer->emitDwarfFileDirective(0, at->getDirectory(), at->getFilename());
    return {entry->second, at->getLine(), at->getColumn()};
  }

  std::string spell(const DILocation *at) {
    auto [file, line, column] = place_of(at);
    return utostr(file) + ' ' + utostr(line) + ' ' + utostr(column);
  }

  // The `.loc` of a location, without the end of its line.
  std::string directive(const DILocation *at) {
    const DILocation *call = last_calls[place_of(at)] = call_of(at);
    std::string line = DIRECTIVE.str() + spell(at);
    if (!call)
      return line;
    const DISubprogram *function = at->getScope()->getSubprogram();
    StringRef name = function->getName().empty() ? function->getLinkageName() : function->getName();
    return line + ", function_name $L__inlined_" + toHex(name) + ", inlined_at " + spell(call);
  }

  bool is_described(const DILocation *call) {
    auto last = last_calls.find(place_of(call));
    return last != last_calls.end() && last->second == call_of(call);
  }

public:
  Handler(AsmPrinter &printer, SmallVectorImpl<char> &text) : printer(printer), text(text) {}

  void beginFunction(const MachineFunction *) override { last_calls.clear(); }
  void endFunction(const MachineFunction *) override {}
  void endModule() override {}

  void beginInstruction(const MachineInstr *instruction) override {
    location = instruction->getDebugLoc().get();
    start = text.size();
  }

  void endInstruction() override {
    if (!location || location->getLine() == 0)
      return;
    StringRef printed(text.data() + start, text.size() - start);
    size_t offset = printed.find(DIRECTIVE);
    if (offset == StringRef::npos)
      return;
    std::string plain = DIRECTIVE.str() + spell(location);
    if (!printed.substr(offset).starts_with(plain))
      return;
    SmallVector<const DILocation *> calls;
    for (const DILocation *call = call_of(location); call && !is_described(call); call = call_of(call))
      calls.push_back(call);
    std::string lines;
    for (const DILocation *call : reverse(calls))
      lines += directive(call) + '\n';
    lines += directive(location);
    char *first = text.begin() + start + offset;
    text.insert(text.erase(first, first + plain.size()), lines.begin(), lines.end());
  }
};

} // namespace

void describe_inlining(AsmPrinter &printer, SmallVectorImpl<char> &text) {
  printer.addAsmPrinterHandler(std::make_unique<Handler>(printer, text));
}
