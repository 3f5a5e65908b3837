#include "opgen/machine.h"

#include "base/language.h"
#include "chips/table.h"
#include "opgen/lexical.h"

namespace npuport::opgen {
namespace {

constexpr std::string_view kHasOperator = "cann_has_";
constexpr std::string_view kHasRelease = "cann_from_";
/// The versions of an operator must agree, so its tests take the reference of the newest.
constexpr const char* kInPython = "NEWEST_CANN";

std::string literal(const Value& value, const std::string& function) {
  if (value.kind != Kind::text || !value.cpp.starts_with('"') || value.cpp != value.python)
    throw BadExpression(
        tr({"{0}() takes strings that are written out", "{0}() 的参数须是字符串字面量"}, function));
  return std::string(unquote(value.cpp));
}

}  // namespace

Value is_available(const std::string& aclnn) {
  return {Kind::boolean, concat({kHasOperator, aclnn}), kInPython};
}

Value on_chip(const std::vector<Value>& chips) {
  const auto rows = chips::Table::get("chips").rows();
  std::vector<std::string> tests;
  for (const Value& chip : chips) {
    const std::string name = literal(chip, "on_chip");
    const auto row = std::ranges::find(rows, name, &chips::Row::key);
    if (row == rows.end()) {
      throw BadExpression(tr({"'{0}' is not one of the chips {1}", "'{0}' 不在以下芯片之中：{1}"},
                             name, joined(rows, ", ", &chips::Row::key)));
    }
    tests.push_back(concat({"is_chip_family(c10_npu::SocVersion::", (*row)["soc_version"], ")"}));
  }
  return {Kind::boolean, tests.size() == 1 ? tests[0] : "(" + joined(tests, " || ") + ")",
          "on_chip(" + joined(chips, ", ", &Value::python) + ")"};
}

Value cann_from(const std::vector<Value>& releases) {
  const std::string release = releases.size() == 1 ? literal(releases[0], "cann_from") : "";
  const auto parts = split(release, '.');
  const bool well_formed = parts.size() == 3 && is_digits(parts[0]) && is_digits(parts[1]) &&
                           is_digits(parts[2].substr(parts[2].starts_with("RC") ? 2 : 0));
  // torch_npu cannot read the release of an older one.
  if (!well_formed || (parts[0].size() == 1 && release < "8.1.RC1"))
    throw BadExpression(tr({"cann_from() takes one release from 8.1.RC1 on, such as \"9.0.0\"",
                            "cann_from() 的参数是一个不早于 8.1.RC1 的版本号，如 \"9.0.0\""}));
  return {Kind::boolean, concat({kHasRelease, replaced(release, ".", "_")}), kInPython};
}

std::vector<Probe> probes_in(std::string_view cpp) {
  std::vector<Probe> probes;
  for (const std::string_view word : words_of(cpp)) {
    if (std::ranges::find(probes, word, &Probe::variable) != probes.end()) continue;
    if (word.starts_with(kHasOperator)) {
      const std::string name(word.substr(kHasOperator.size()));
      probes.push_back(
          {std::string(word), "check_aclnn_kernel_available(" + quoted_text(name) + ")", name});
    } else if (word.starts_with(kHasRelease)) {
      const std::string release = replaced(word.substr(kHasRelease.size()), "_", ".");
      probes.push_back(
          {std::string(word), "IsGteCANNVersion(" + quoted_text(release) + ", \"CANN\")", release});
    }
  }
  return probes;
}

}  // namespace npuport::opgen
