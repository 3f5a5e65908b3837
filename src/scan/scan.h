#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "scan/blocker.h"
#include "scan/inventory.h"
#include "scan/project.h"

namespace npuport::scan {

/// Why a file was not scanned, or only in part.
struct Gap {
  std::string reason;
  bool is_harmless = false;  ///< Whether no blocker can lie in what was not understood.
};

struct ScanResult {
  Inventory inventory;
  /// Of every verdict: by impact, then by effort, then by place.
  std::vector<Blocker> findings;
  std::map<std::string_view, Gap> unreadable;
  std::map<std::string_view, syntax::Rewritten> ported_files;
  Strings compat_folders;  ///< Where npu_compat.py must lie; "" is the root.
  std::map<std::string, Strings>
      adapters;                ///< Where npu_ops.py must lie, and the names used of it.
  bool needs_headers = false;  ///< Whether a ported file includes one of the port's C++ headers.
};

/// Scans and rewrites a project, on all cores. A source of Language::other needs no text.
/// The result holds views of the sources' paths.
ScanResult scan_project(std::span<const Source> sources, const Grammars& grammars,
                        const Options& options);

}  // namespace npuport::scan
