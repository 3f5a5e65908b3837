#pragma once

#include <string>
#include <vector>

#include "scan/file.h"

namespace npuport::scan {

/// One value that a file gives to a name.
struct Setting {
  enum class Kind {
    entry,        ///< In a config.
    option,       ///< On a command line: `--key value` or `key=value`.
    environment,  ///< A variable of a shell, or a Dockerfile's ENV.
  };

  Kind kind;
  std::string_view key;         ///< For an element of a list, the list's.
  std::string_view value;       ///< Without its quotes.
  Range range;                  ///< Of key and value together, or of an element alone.
  std::string path;             ///< The keys that lead to it, its own included, with dots between.
  std::string separator = " ";  ///< What parts a variable from another one set before it.
};

/// Whether the setting names a CUDA device, rather than something else that is called cuda.
bool sets_cuda_device(const Setting& setting);

/// A key or an option as Python code would spell it: "--text-device" is "text_device".
std::string setting_key(std::string_view key);

/// Whether `text` could hold a row of data/scan/library_settings.tsv.
bool may_select_library(std::string_view text);

/// A config, a launch script, a Dockerfile or a list of requirements, under review.
class ConfigFile final : public File {
 public:
  /// Whether `source` could name a device or a dependency. The rest is data, and is not parsed.
  static bool is_relevant(Source source, Language language);

  ConfigFile(const Project& project, Source source, Language language);

  const Language language;
  std::vector<Setting> settings;
  std::vector<Range> programs;  ///< The names of the programs that it runs.
  std::vector<Range> images;    ///< The container images that it builds on.
  ConfigValues values;          ///< What `settings` are views of, where a library read them.
  std::string parse_error;      ///< The first, with its line.
  std::vector<Range> unparsed;  ///< What the grammar made nothing of, in a script.

  void check() { run_rules(&Rule::config); }

  bool report(Range at, Report report) { return File::report(at, at, std::move(report)); }
  /// Reports a value that stays as it is, and that the Python which reads it must translate. It is
  /// adapted if the port translates `key` or `other_key`, and guarded if the project did so before.
  void report_setting(const Setting& setting, std::string_view replacement, std::string_view key,
                      std::string_view other_key);
  /// After check(): the first line that names CUDA and that a parse error may have hidden, or 0.
  int first_doubtful_line() const;
  /// The commands that a pyproject.toml installs.
  std::vector<std::string> commands() const;
};

/// A line of a script, an INI file or a list of requirements, less its comment and outer blanks.
std::string_view without_comment(std::string_view line);

/// Whether a shell script starts Python, itself or through a launcher.
bool launches_python(std::string_view script);

/// The readers of each format, which fill the lists above.
void read_tree_of_settings(ConfigFile& file);
void read_with_library(ConfigFile& file);
void read_shell(ConfigFile& file, Range range);
void read_dockerfile(ConfigFile& file);
void read_makefile(ConfigFile& file);

}  // namespace npuport::scan
