// Readers of the formats that hold keys and values.

#include "scan/configs/config_file.h"
#include "syntax/json.h"

namespace npuport::scan {
namespace {

/// The two grammars agree this far: a pair, like a table of TOML's, has its key first.
void add_string(ConfigFile& file, Node string) {
  const auto text_of = [&](Node node) { return unquote(node.range().in(file.text)); };
  std::string_view value = text_of(string);
  if (value.starts_with("\"\"") || value.starts_with("''")) value = trim(unquote(unquote(value)));
  Setting setting{Setting::Kind::entry, {}, value, string.range()};
  bool in_list = false;
  for (Node outer = string.parent(); outer; outer = outer.parent()) {
    in_list |= outer.is("array");
    if (!outer.is({"pair", "table", "table_array_element"})) continue;
    const Node key = outer.child(0);
    if (key.contains(string)) return;
    if (setting.path.empty()) {
      setting.key = after_last(text_of(key), '.');
      if (!in_list) setting.range.begin = key.range().begin;
    }
    setting.path = concat({text_of(key), setting.path.empty() ? "" : ".", setting.path});
  }
  file.settings.push_back(std::move(setting));
}

}  // namespace

std::string_view without_comment(std::string_view line) {
  for (std::size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') return trim(line.substr(0, at));
  }
  return trim(line);
}

void read_tree_of_settings(ConfigFile& file) {
  const Grammars& grammars = file.project.grammars;
  const bool is_json = file.language == Language::json;
  const std::string text = is_json ? syntax::with_plain_numbers(file.text) : std::string(file.text);
  const syntax::Tree tree(is_json ? grammars.json : grammars.toml, text);
  for (const Node node : tree.root().walk()) {
    if (node.is("string")) file.take_as_text(node.range());
    if (node.is({"string", "true", "boolean"})) add_string(file, node);
  }
  if (const std::optional<Range> error = tree.first_error()) {
    file.parse_error = concat({"line ", std::to_string(file.lines.line_of(error->begin)),
                               ": not valid ", name_of(file.language)});
  }
}

void read_with_library(ConfigFile& file) {
  file.values = file.project.options.read_config(file.language, file.text);
  file.parse_error = file.values.error;
  for (const ConfigValues::Entry& entry : file.values.entries) {
    file.settings.push_back(
        {Setting::Kind::entry, entry.key, entry.value, entry.range, entry.path});
    if (contains(entry.value, ignore_mark)) file.take_as_text(entry.range);
  }
}

}  // namespace npuport::scan
