#pragma once

#include <span>
#include <string>
#include <vector>

#include "scan/file.h"
#include "scan/python/flow.h"
#include "scan/python/names.h"
#include "scan/python/syntax.h"

namespace npuport::scan {

/// What npu_compat offers in the place of a name (see replacements.h).
struct Replacement {
  std::string covers;  ///< The leading part of the name that it replaces.
  std::string_view rule;
  std::string_view name;         ///< Within npu_compat. Empty where nothing can stand in.
  std::string_view replacement;  ///< What an NPU runs.
  bool may_change_results;
};

/// A use of something imported: a name, with all the attributes that follow it.
struct Reference {
  Node node;
  Node root;             ///< Its first identifier.
  std::string name;      ///< Resolved.
  const Import* import;  ///< Null where a second name or a star import stands between.
  std::optional<Replacement> substitute;

  /// The part of `node` that resolves to `prefix`. Null if the import alone goes further.
  Node part(std::string_view prefix) const;
};

/// An import that is to take a name from one of the port's runtime modules instead.
struct Redirect {
  const Import* import;
  std::string module;  ///< "npu_compat", or one under "npu_ops".
  std::string name;
};

/// A Python module, or the code of a notebook, under review.
class PythonFile final : public File {
 public:
  PythonFile(const Project& project, Source source);

  const syntax::Tree tree;
  const Names names;
  const std::vector<Call> calls;
  const std::vector<Node> strings;
  const std::vector<Reference> references;
  const Flow flow;

  std::vector<Redirect> redirects;
  Translations translated_settings;

  void check() { run_rules(&Rule::python); }

  /// Whether the raw text, comments and all, has one of these. Only for skipping work that could
  /// find nothing: what the code means is asked of scan/analysis.
  bool may_hold(Words pieces) const { return contains_any(text, pieces); }

  /// The call that `node` is, or null.
  const Call* call_at(Node node) const;
  /// The call that `argument` is passed to, by position or keyword, or null.
  const Call* call_taking(Node argument) const;
  /// Whether `node` is a value of npu_compat's, or is passed straight to it.
  bool is_ported(Node node) const;
  /// Whether the file gives torch a variable, attribute or key of this name as a device.
  bool is_used_as_device(std::string_view name) const { return device_names_.contains(name); }
  bool is_redirected(const Import& import) const;
  /// Whether the dotted name belongs to a library, and not to the project or to Python.
  bool is_third_party(std::string_view name) const;

  /// As File::report, minding the guards that Python code can put around `at`.
  bool report(Node at, Report report);
  /// Whether the chip rejected one of these dtypes in a run, in the statement of `node`.
  bool run_rejected(Node node, Words dtypes) const;
  /// Likewise, anywhere in the project.
  bool run_rejected_anywhere(Words dtypes) const;

 private:
  bool may_test_for_npu_;
  Strings device_names_;
};

}  // namespace npuport::scan
