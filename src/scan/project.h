#pragma once

#include <vector>

#include "base/diagnostic.h"
#include "chips/chip.h"
#include "scan/configs/config_values.h"
#include "scan/cpp/device_code.h"
#include "scan/layout.h"
#include "scan/libraries.h"
#include "scan/requirement.h"
#include "scan/rule.h"
#include "scan/source.h"

namespace npuport::scan {

struct Options {
  chips::Target target;
  Lang lang = Lang::en;
  Environment environment;
  ConfigReader read_config;
  Strings standard_modules;  ///< The names of Python's own library.
  /// What a run of an earlier port found, placed in the originals.
  std::vector<Diagnostic> run_findings;
  Strings fixes;      ///< The run-time fixes that the port has, whatever this scan finds.
  bool fuse = false;  ///< Whether hand-written forms of fused operators are rewritten.
};

/// The keys and options whose values pass through npu_compat, and whether it takes a fix.
using Translations = std::map<std::string, bool, std::less<>>;

/// What a rule may know beyond its own file. It does not change while rules run.
struct Project {
  const Options& options;
  const Grammars& grammars;
  Layout layout;

  DeviceCode device_code;
  Strings extensions;       ///< The modules that it compiles with nvcc.
  Strings device_settings;  ///< The keys that configs and launch scripts set to a CUDA device.
  Strings options_parsed;   ///< Those of them that are also options of an argparse parser.
  /// The keys that are set to "cuda", and whose names do not say that it is a device.
  Strings cuda_settings;
  bool has_cuda_sources = false;
  bool defines_cuda_method = false;  ///< Whether a class of its own has a cuda() method.
  Translations translated_settings;  ///< Known once all Python is checked.

  /// Whether its kernels go by way of Triton or the host, since the chip has no SIMT mode.
  bool routes_kernels() const {
    return !options.target.chip.simt && device_code.uses_torch() && triton_backend(options.target);
  }
  /// Whether its extensions can be built for the chip.
  bool can_port_extensions() const {
    return has_cuda_sources &&
           (options.target.chip.simt || routes_kernels() || !device_code.has_kernels());
  }
};

}  // namespace npuport::scan
