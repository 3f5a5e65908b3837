#include "scan/source.h"

#include "base/text.h"

namespace npuport::scan {

Language language_of(std::string_view path) {
  const std::string name = lower(after_last(path, '/'));
  const std::string_view extension = contains(name, ".") ? after_last(name, '.') : "";

  if (is_one_of(extension, {"py", "pyw"})) return Language::python;
  if (extension == "ipynb") return Language::notebook;
  if (is_one_of(extension, {"cu", "cuh"})) return Language::cuda;
  if (is_one_of(extension, {"c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx"}))
    return Language::cpp;
  if (is_one_of(extension,
                {"sh", "bash", "zsh", "ksh", "envrc", "slurm", "sbatch", "slrm", "pbs", "lsf"}))
    return Language::shell;
  if (is_one_of(extension, {"yaml", "yml"})) return Language::yaml;
  if (extension == "json") return Language::json;
  if (extension == "toml") return Language::toml;
  if (is_one_of(extension, {"cfg", "ini"})) return Language::ini;
  if (extension == "env" || name.starts_with(".env.")) return Language::dotenv;
  if (has_word(name, {"dockerfile", "containerfile"}) && extension != "md")
    return Language::dockerfile;
  if (is_one_of(name, {"cmakelists.txt", "makefile", "gnumakefile"}) ||
      is_one_of(extension, {"cmake", "mk"})) {
    return Language::build;
  }
  const bool lists_requirements = has_word(name, {"requirements", "requirement"}) ||
                                  after_last(folder_of(path), '/') == "requirements";
  if (lists_requirements && is_one_of(extension, {"txt", "in"})) return Language::requirements;
  return Language::other;
}

Language language_of(Source source) {
  const Language named = language_of(source.path);
  if (named != Language::other || !source.text.starts_with("#!")) return named;
  const std::string_view line = before_first(source.text, '\n');
  if (has_word(line, {"python", "uv"})) return Language::python;
  return has_word(line, {"sh", "bash", "zsh", "ksh", "dash"}) ? Language::shell : Language::other;
}

std::string_view name_of(Language language) {
  constexpr std::string_view names[] = {"Python",       "Notebook",   "CUDA",  "C++",  "Shell",
                                        "YAML",         "JSON",       "TOML",  "INI",  "Dotenv",
                                        "Requirements", "Dockerfile", "Build", "Other"};
  return names[static_cast<int>(language)];
}

std::string_view folder_of(std::string_view path) { return before_last(path, '/'); }

std::string_view stem_of(std::string_view path) {
  const std::string_view name = after_last(path, '/');
  return contains(name, ".") ? before_last(name, '.') : name;
}

}  // namespace npuport::scan
