// Readers of the formats that hold keys and values: JSON, YAML, TOML and INI.

#include "scan/configs/config_file.h"

namespace npuport::scan {
namespace {

bool is_pair(Node node) { return node.is({"pair", "block_mapping_pair", "flow_pair"}); }

bool is_scalar(Node node) {
  return node.is({"string", "plain_scalar", "single_quote_scalar", "double_quote_scalar"});
}

/// The three grammars agree this far: a pair, like a table of TOML's, has its key first.
void add_setting(ConfigFile& file, Node scalar) {
  Setting setting{Setting::Kind::entry, {}, unquote(scalar.text()), scalar.range()};
  bool in_list = false;
  for (Node outer = scalar.parent(); outer; outer = outer.parent()) {
    in_list |= outer.is({"array", "block_sequence", "flow_sequence"});
    if (!is_pair(outer) && !outer.is({"table", "table_array_element"})) continue;
    const Node key = outer.child(0);
    if (key.contains(scalar)) return;
    if (setting.path.empty()) {
      setting.key = after_last(unquote(key.text()), '.');
      if (!in_list) setting.range.begin = key.range().begin;
    }
    setting.path = concat({unquote(key.text()), setting.path.empty() ? "" : ".", setting.path});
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
  const syntax::Tree tree(file.language == Language::json   ? grammars.json
                          : file.language == Language::yaml ? grammars.yaml
                                                            : grammars.toml,
                          file.text);
  for (const Node node : tree.root().walk()) {
    if (is_scalar(node)) add_setting(file, node);
  }
}

void read_ini(ConfigFile& file) {
  std::string_view section;
  std::string_view key;
  for (const std::string_view line : split(file.text, '\n')) {
    const std::string_view code = without_comment(line);
    if (code.empty() || code.starts_with(';')) continue;
    if (code.starts_with('[')) {
      section = before_first(code.substr(1), ']');
      continue;
    }
    std::string_view value = code;
    const std::size_t separator = code.find_first_of("=:");
    if (code.data() == line.data() && separator != std::string_view::npos) {
      key = trim(code.substr(0, separator));
      value = trim(code.substr(separator + 1));
    }
    file.settings.push_back({Setting::Kind::entry, key, unquote(value), Range::of(code, file.text),
                             concat({section, ".", key})});
  }
}

}  // namespace npuport::scan
