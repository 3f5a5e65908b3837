// What an operator's API doc, aclnnX.md, says. How much of it to believe is for its readers to
// decide: src/opgen/api_doc.h and tools/limits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "aclnn_doc/error.h"
#include "aclnn_doc/kind.h"
#include "aclnn_doc/limits.h"
#include "aclnn_doc/notes.h"

namespace npuport::aclnn_doc {

/// A parameter's row of the table, or its item of a list, as plain text.
struct Row {
  std::string name;  ///< Empty if there is none. It may lack a suffix such as "Optional".
  std::string direction, description, usage, dtypes, format, ranks;
  /// Whether it is in the first HTML table, with a cell under each heading: today's layout.
  bool regular = false;
  std::string direction_heading;
};

struct Parameter {
  std::string c_name;  ///< "rstdOutOptional".
  std::string c_type;  ///< Without const or blanks: "aclTensor*".
  Kind kind = Kind::other;
  int line = 0;
  Row row;
  Limits limits;  ///< Those of its row.
};

struct Prototype {
  std::string name;  ///< "aclnnGeluMul".
  Place place;
  std::vector<Parameter> parameters;  ///< Without the workspace's size and the executor.
  /// Whether it is declared in full under the prototypes' heading, and a section of its own has
  /// an HTML table: today's layout.
  bool regular = false;
  std::vector<Note> notes;          ///< Those around its table.
  std::vector<std::string> prose;   ///< The lines around its table, in a section of its own.
  std::vector<std::string> errors;  ///< The descriptions in its table of error codes.
};

struct Doc {
  std::string file;
  std::vector<Prototype> prototypes;  ///< At least one. A second is usually the in-place form.
  std::vector<std::string> chips;     ///< The families that it says the operator runs on.
  std::vector<std::string> excluded_chips;  ///< Those that it says the operator does not run on.
  bool tagged = false;                      ///< Whether its products are in <term>.
  std::string summary;                      ///< The first paragraph on what it does.
  std::string explanation;                  ///< That whole section, as Markdown.
  std::string constraints;                  ///< The section that its prototypes share.
  std::vector<Note> notes;                  ///< Those of that section.
};

/// Throws InputError.
Doc read_doc(const std::string& file, std::string_view text, const syntax::Grammar& html);

}  // namespace npuport::aclnn_doc
