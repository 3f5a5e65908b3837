#pragma once

#include <string_view>

#include "syntax/tree.h"

namespace npuport::scan {

/// A file of the project. Its text is UTF-8, and its path is relative, with forward slashes.
struct Source {
  std::string_view path;
  std::string_view text;
};

enum class Language {
  python,
  notebook,
  cuda,
  cpp,
  shell,
  yaml,
  json,
  toml,
  ini,
  dotenv,
  requirements,
  dockerfile,
  build,
  other,  ///< Counted, but not read.
};

Language language_of(std::string_view path);
/// Likewise, and by its #! line where the name tells nothing.
Language language_of(Source source);
std::string_view name_of(Language language);

/// The path's folder, which is "" for the root, and its last part without the extension.
std::string_view folder_of(std::string_view path);
std::string_view stem_of(std::string_view path);

struct Grammars {
  syntax::Grammar bash;
  syntax::Grammar json;
  syntax::Grammar python;
  syntax::Grammar toml;
};

}  // namespace npuport::scan
