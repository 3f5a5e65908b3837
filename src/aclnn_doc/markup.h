// The Markdown and HTML of an operator's API doc.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace npuport::aclnn_doc {

/// The words of some markup, with a line for each paragraph and each item of a list.
std::string plain_text(std::string_view markup);

/// What lies between the heading "## title" and the next of its level. Empty if there is none.
std::string_view section_of(std::string_view api_doc, std::string_view title);

struct Row {
  std::string_view source;         ///< The row, in the API doc.
  std::vector<std::string> cells;  ///< As plain text.
};

/// The rows of every table, HTML or Markdown, headings included, in order.
std::vector<Row> table_rows(std::string_view markup);

}  // namespace npuport::aclnn_doc
