#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "aclnn_doc/error.h"
#include "base/language.h"
#include "syntax/lines.h"
#include "syntax/tree.h"

namespace npuport::aclnn_doc {

/// A syntax tree whose nodes know their places. The text must outlive it.
class Parsed {
 public:
  /// `start` is where the text begins. Throws InputError if it nests too deeply.
  Parsed(const Place& start, std::string_view text, const syntax::Grammar& grammar) try
      : start_(start), lines_(text), tree_(grammar, text) {
  } catch (const std::length_error& error) {
    throw InputError(start, error.what());
  }

  syntax::Node root() const { return tree_.root(); }
  Place place(syntax::Node node) const { return place_at(node.range()); }
  int last_line(syntax::Node node) const {
    return start_.line - 1 + lines_.last_line_of(node.range());
  }

  /// Throws InputError at the first place that did not parse.
  void require_well_formed(const std::string& language) const {
    if (const auto error = tree_.first_error()) {
      throw InputError(place_at(*error),
                       tr({"this is not well-formed {0}", "这不是合法的 {0}"}, language));
    }
  }

 private:
  Place place_at(syntax::Range range) const {
    return {start_.file, start_.line - 1 + lines_.line_of(range.begin)};
  }

  Place start_;
  syntax::Lines lines_;
  syntax::Tree tree_;
};

}  // namespace npuport::aclnn_doc
