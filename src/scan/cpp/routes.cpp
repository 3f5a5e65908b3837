#include "scan/cpp/routes.h"

#include "scan/cpp/triton/translate.h"
#include "scan/libraries.h"

namespace npuport::scan {
namespace {

std::string raw_string(const CppFile& file, const std::vector<std::string>& lines) {
  std::string text = "R\"python(";
  for (const std::string& line : lines) text += concat({file.lines.line_end(), line});
  return concat({text, file.lines.line_end(), ")python\""});
}

std::string slot_for(const CppFile& file, const DeviceFunction& kernel) {
  const Tokens& tokens = file.tokens;
  if (tokens[kernel.qualifier].directive != 0) return "NPU_SLOT(\"\");";
  std::string names = "grid, block";
  for (const Span parameter : tokens.items(tokens.inside(kernel.parameters))) {
    const Variable variable = read_variable(tokens, parameter);
    const bool has_parts = file.project.device_code.is_flattened(variable.value_type) ||
                           contains(variable.value_type, "PackedTensorAccessor");
    if (!variable.name.empty()) append(names, ", ", concat({has_parts ? "*" : "", variable.name}));
  }
  const std::string note =
      "# Until this kernel is written here in torch, it runs on the host. A pointer is a flat "
      "tensor.";
  return concat(
      {"NPU_SLOT(", raw_string(file, {note, concat({"# def kernel(", names, "):"})}), ");"});
}

}  // namespace

Route route_of(const CppFile& file, const DeviceFunction& kernel, const triton::Definitions& own) {
  try {
    // A macro's body is one line, and could not hold the translation.
    if (file.tokens[kernel.qualifier].directive != 0) throw triton::Untranslatable{"#define"};
    triton::Translation translation =
        triton::translate(definition_of(file.tokens, kernel), own, file.project.device_code);
    translation.lines.insert(
        translation.lines.begin(),
        "# On the A2 and A3 a launch runs this, and not the C++ below. Change both or neither.");
    std::string arguments = raw_string(file, translation.lines);
    for (const std::string& argument : translation.arguments) {
      const std::string ported =
          replaced(replaced(argument, "__half", "half"), "__nv_bfloat16", "bfloat16_t");
      append(arguments, ", ", ported);
    }
    return {.statement = concat({"NPU_TRITON(", arguments, ");"}),
            .narrows_double = translation.narrows_double};
  } catch (const triton::Untranslatable& obstacle) {
    const std::string code = obstacle.what();
    // A directive may go on for a page.
    const bool is_directive = code.starts_with("#define");
    return {.statement = slot_for(file, kernel), .obstacle = is_directive ? "#define" : code};
  }
}

bool has_empty_slot(const Tokens& tokens, const DeviceFunction& kernel) {
  const std::size_t slot = tokens.find(kernel.body, {"NPU_SLOT"});
  return slot < kernel.body.end &&
         !contains_any(tokens[slot + 2].text, {"\ndef kernel(", " import kernel", " as kernel"});
}

std::string ready_operator_for(std::string_view kernel) {
  const std::string words = snake_case(after_last(kernel, ' '));
  for (const chips::Row& row : chips::Table::get("scan/ready_kernels").rows()) {
    for (std::size_t at = 0; at < words.size(); ++at) {
      if ((at == 0 || words[at - 1] == '_') &&
          replaced(words.substr(at), "_", "").starts_with(row.key()))
        return std::string(row["operator"]);
    }
  }
  return fused_operator_for(kernel);
}

}  // namespace npuport::scan
