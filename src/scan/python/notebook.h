#pragma once

#include <string>
#include <vector>

#include "scan/blocker.h"
#include "syntax/edit.h"
#include "syntax/tree.h"

namespace npuport::scan {

/// A notebook's code cells as one Python text, and the way back into its JSON.
class Notebook {
 public:
  /// Throws std::invalid_argument if `text` is not JSON.
  Notebook(const syntax::Grammar& json, std::string_view text);

  /// The cells end to end. IPython's own lines are overwritten with Python of the same length.
  std::string_view code() const { return code_; }

  /// Turns edits and findings of the code into those of the file.
  void move_into_file(syntax::Edits& edits, std::vector<Blocker>& findings) const;

 private:
  syntax::Range in_file(syntax::Range range) const;
  syntax::Edits in_file(const syntax::Edit& edit) const;
  void add_cell(syntax::Node source);
  void add_string(syntax::Node string);
  void hide_magics(std::size_t cell_begin);

  std::string_view text_;
  std::string code_;
  std::vector<syntax::Range> places_;  // In the file, of each byte of the code.
};

}  // namespace npuport::scan
