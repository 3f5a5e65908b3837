// An API doc as the generator takes it: one kernel serves every chip, so a check lets through what
// any of them accepts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "aclnn_doc/doc.h"
#include "opgen/inputs.h"

namespace npuport::opgen {

struct Argument : aclnn_doc::Parameter {
  std::string name;  ///< As specs and generated code call it: "rstd".
  bool read = true;  ///< From the table or the name. Outputs are often const, so that says nothing.
  bool written = false;
  bool optional = false;
  std::string description;
  /// Beyond those of `limits`: what a note allows on some chips only, or perhaps.
  std::vector<std::string> untested_dtypes;
};

struct Prototype {
  std::string name;  ///< "aclnnGeluMul".
  Place place;
  std::vector<Argument> arguments;  ///< Without the workspace's size and the executor.
  /// What the doc says of it around the table and among the constraints, a line each.
  std::vector<std::string> constraints;
  std::vector<std::string> errors;  ///< The causes in its table of error codes.

  /// The argument with this name, as either C or a spec spells it. Null if there is none.
  const Argument* find(std::string_view name) const;
};

struct ApiDoc {
  std::string file;
  std::vector<Prototype> prototypes;  ///< At least one. A second is usually the in-place form.
  std::vector<std::string> chips;     ///< The families that it says the operator runs on.
  std::string summary;                ///< The first paragraph on what it does.
  std::string explanation;            ///< That whole section, as Markdown.
};

ApiDoc interpret(const aclnn_doc::Doc& doc);

}  // namespace npuport::opgen
