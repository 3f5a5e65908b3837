// The Markdown and HTML of an API doc.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "aclnn_doc/error.h"
#include "syntax/tree.h"

namespace npuport::aclnn_doc {

/// What lies between the heading "## title" and the next of its level. Empty if there is none.
std::string_view section_of(std::string_view doc, std::string_view title);

struct Table {
  std::string_view source;
  bool html = false;
  std::vector<std::vector<std::string>> rows;  ///< Headings included. A cell is plain text.
  std::vector<std::size_t> repaired;           ///< The rows on either side of a missing <tr>.
};

/// Markdown with HTML in it. The text must outlive this, and each `part` is a view into it.
class Markup {
 public:
  /// Throws InputError, at `start`, if it nests too deeply.
  Markup(const Place& start, std::string_view text, const syntax::Grammar& html);

  std::string_view source() const { return text_; }
  /// The words, with a line for each paragraph and each item of a list.
  std::string plain(std::string_view part) const;
  /// Those of HTML and those of Markdown, in order.
  std::vector<Table> tables(std::string_view part) const;
  /// The contents of the elements with this name.
  std::vector<std::string_view> contents(std::string_view part, std::string_view name) const;

 private:
  /// Docs often leave closing tags out or misplace them, so the tags' order counts, not their
  /// nesting.
  struct Tag {
    std::string_view source;
    std::string name;  ///< In lower case. Empty for a comment.
    bool closing = false;
  };

  std::vector<Tag> tags_in(std::string_view part) const;
  std::vector<Table> html_tables(std::string_view part) const;
  std::vector<Table> markdown_tables(std::string_view part) const;

  std::string_view text_;
  std::vector<Tag> tags_;
};

/// Where a view ends.
inline const char* begin_of(std::string_view view) { return view.data(); }
inline const char* end_of(std::string_view view) { return view.data() + view.size(); }

}  // namespace npuport::aclnn_doc
