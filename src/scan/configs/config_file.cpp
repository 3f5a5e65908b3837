#include "scan/configs/config_file.h"

#include <algorithm>

#include "scan/devices.h"

namespace npuport::scan {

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
  if (language == Language::dockerfile) return true;
  if (after_last(source.path, '/') == "pyproject.toml") return true;
  return (contains(source.text, "install") && has_word(source.text, {"pip"})) ||
         has_word(source.text, {"cuda", "nccl", "nvidia", "nvcc", "nsys", "ncu", "nvprof"});
}

ConfigFile::ConfigFile(const Project& project, Source source)
    : File(project, source), language(language_of(source.path)) {
  requirements = project.options.environment.requirements_in(path, text);
  if (language == Language::shell) {
    read_shell(*this, Range::of(text, text));
  } else if (language == Language::dockerfile) {
    read_dockerfile(*this);
  } else if (language == Language::ini) {
    read_ini(*this);
  } else if (language == Language::yaml || language == Language::json ||
             language == Language::toml) {
    read_tree_of_settings(*this);
  }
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
