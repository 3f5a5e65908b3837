#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "chips/version.h"
#include "syntax/lines.h"

// The packages that a project asks for. python/npuport/requirements reads them, with `packaging`.

namespace npuport::scan {

/// A third-party package that a file asks for.
struct Requirement {
  enum class Use { needed, optional, conda };

  std::string name;     ///< Normalised, as PEP 503 has it.
  std::string version;  ///< The specifier alone.
  std::string line;     ///< All of it, with extras and markers.
  Use use = Use::needed;
  syntax::Range range;
};

/// What a project declares of its environment.
struct Environment {
  /// By file, each with the number of its line and no range yet.
  std::map<std::string, std::vector<std::pair<int, Requirement>>, std::less<>> requirements;
  /// The oldest torch that it allows. The port's own is the target's.
  std::optional<chips::Version> source_torch;
  /// The newest NumPy that it allows, if it has a bound. The port keeps that.
  std::optional<chips::Version> newest_numpy;
  /// Reads an argument of `pip install`, on any thread. Nothing for an option or a path.
  std::function<std::optional<Requirement>(std::string_view)> parse;

  /// The requirements of one file, placed in its text.
  std::vector<Requirement> requirements_in(std::string_view path, std::string_view text) const;
};

}  // namespace npuport::scan
