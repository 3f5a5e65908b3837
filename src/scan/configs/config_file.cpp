#include "scan/configs/config_file.h"

#include <algorithm>

#include "scan/devices.h"
#include "scan/libraries.h"

namespace npuport::scan {
namespace {

bool is_conda_file(Source source) {
  return language_of(source.path) == Language::yaml &&
         (source.text.starts_with("dependencies:") || contains(source.text, "\ndependencies:"));
}

/// The settings of pyproject.toml, setup.cfg and conda's files that are requirements.
void find_requirements(ConfigFile& file) {
  using Use = Requirement::Use;
  const std::string_view name = after_last(file.path, '/');
  const bool is_conda = is_conda_file({file.path, file.text});
  if (!is_conda && !is_one_of(name, {"pyproject.toml", "setup.cfg"})) return;

  for (const Setting& setting : file.settings) {
    const std::string_view path = setting.path;
    const auto add = [&](std::string_view text, Use use) {
      add_requirement(file.requirements, text, setting.range, use);
    };
    if (is_one_of(path, {"project.dependencies", "options.install_requires", "dependencies.pip"})) {
      add(setting.value, Use::needed);
    } else if (is_under(path, "project.optional-dependencies") ||
               is_under(path, "options.extras_require")) {
      add(setting.value, Use::optional);
    } else if (is_conda && path == "dependencies") {
      add(setting.value, Use::conda);
    } else if (const std::string_view poetry = "tool.poetry.dependencies.";
               path.starts_with(poetry)) {
      // Poetry's own specifiers, such as ^1.2, mean nothing to pip.
      const std::string_view package = before_first(path.substr(poetry.size()), '.');
      if (package == "python" || !is_one_of(setting.key, {package, "version"})) continue;
      add(package, Use::needed);
      file.requirements.back().version = setting.value;
    }
  }
}

}  // namespace

bool sets_cuda_device(const Setting& setting) {
  const bool has_index = setting.value.starts_with("cuda:$") ||
                         (is_cuda_device(setting.value) && setting.value != "cuda");
  return (has_index && setting.key != "image") ||
         (setting.value == "cuda" && names_a_device(setting.key));
}

std::string setting_key(std::string_view key) {
  std::string name = lower(key.substr(std::min(key.find_first_not_of('-'), key.size())));
  std::ranges::replace(name, '-', '_');
  return name;
}

bool ConfigFile::is_relevant(Source source) {
  if (source.path.starts_with(".github/") || stem_of(source.path) == ".gitlab-ci") return false;
  const Language language = language_of(source.path);
  if (language == Language::requirements || language == Language::dockerfile) return true;
  if (is_one_of(after_last(source.path, '/'), {"pyproject.toml", "setup.cfg"})) return true;
  return is_conda_file(source) ||
         (contains(source.text, "install") && has_word(source.text, {"pip"})) ||
         has_word(source.text, {"cuda", "nccl", "nvidia", "nvcc", "nsys", "ncu", "nvprof"});
}

ConfigFile::ConfigFile(const Project& project, Source source)
    : File(project, source), language(language_of(source.path)) {
  if (language == Language::shell) {
    read_shell(*this, Range::of(text, text));
  } else if (language == Language::dockerfile) {
    read_dockerfile(*this);
  } else if (language == Language::requirements) {
    read_requirements(*this);
  } else if (language == Language::ini) {
    read_ini(*this);
  } else if (language != Language::build) {
    read_tree_of_settings(*this);
  }
  find_requirements(*this);
}

void ConfigFile::report_setting(const Setting& setting, std::string_view replacement,
                                std::string_view key, std::string_view other_key) {
  Report found{.api = concat({setting.key, "=", setting.value}),
               .replacement = std::string(replacement)};
  const auto& translated = project.translated_settings;
  const auto entry = translated.find(translated.contains(key) ? key : other_key);
  if (entry != translated.end()) {
    found.verdict = entry->second ? Verdict::adapted : Verdict::guarded;
    found.note = translate({"The code that reads it translates it.", "读取它的代码会做转换。"});
  }
  report(setting.range, std::move(found));
}

std::vector<std::string> ConfigFile::commands() const {
  std::vector<std::string> names;
  for (const Setting& setting : settings) {
    if (is_one_of(before_last(setting.path, '.'), {"project.scripts", "tool.poetry.scripts"})) {
      names.emplace_back(setting.key);
    }
  }
  return names;
}

}  // namespace npuport::scan
