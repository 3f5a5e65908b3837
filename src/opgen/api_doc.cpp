#include "opgen/api_doc.h"

#include "base/text.h"
#include "opgen/lexical.h"

namespace npuport::opgen {
namespace {

using aclnn_doc::DtypeStatement;

/// Gives each argument the shortest name that stays apart from the others'.
void name_arguments(std::vector<Argument>& arguments) {
  for (Argument& argument : arguments) argument.name = snake_case(argument.c_name);
  for (const std::string_view suffix : {"_optional", "_ref", "_out", "_optional"}) {
    for (Argument& argument : arguments) {
      if (!argument.name.ends_with(suffix)) continue;
      const std::string shorter = argument.name.substr(0, argument.name.size() - suffix.size());
      const bool is_suffix = suffix != "_out" || !argument.read;
      const auto same = [&](const Argument& other) {
        return &other != &argument && bare_name(other.name) == bare_name(shorter);
      };
      if (is_suffix && is_identifier(shorter) && std::ranges::none_of(arguments, same)) {
        argument.name = shorter;
      }
    }
  }
  for (Argument& argument : arguments) {
    if (is_keyword(argument.name)) argument.name += '_';
  }
}

Argument argument_of(const aclnn_doc::Parameter& parameter) {
  Argument argument{parameter};
  const aclnn_doc::Row& row = parameter.row;
  const std::string snake = snake_case(argument.c_name) + "_";
  const bool named_output = snake.ends_with("out_") || snake.ends_with("out_optional_");
  const bool output = row.name.empty() ? named_output : contains(row.direction, "出");
  const bool both = contains(snake, "_ref_") || (output && contains(row.direction, "入"));
  argument.written = holds_tensors(argument.kind) && (output || both);
  argument.read = !argument.written || both;
  argument.optional = contains(snake, "_optional_") || contains(row.direction, "可选");
  argument.description = replaced(trim(row.description), "\n", "");
  return argument;
}

/// Lets an argument have the dtypes that a sentence adds to its row's. They are tested only where
/// the sentence is plain and holds on every chip.
void widen(Argument& argument, const DtypeStatement& statement, bool everywhere) {
  using Verb = DtypeStatement::Verb;
  Limits& limits = argument.limits;
  if (!holds_tensors(argument.kind) || limits.dtypes.empty()) return;
  if (statement.verb == Verb::excludes) return;
  const bool unread = statement.verb == Verb::unread;
  for (const std::string& dtype : statement.dtypes) {
    if (is_among(dtype, limits.dtypes)) continue;
    if (unread && !is_among(statement.text, limits.unread)) limits.unread.push_back(statement.text);
    if (everywhere && !unread) {
      limits.dtypes.push_back(dtype);
      std::erase(argument.untested_dtypes, dtype);
    } else if (!is_among(dtype, argument.untested_dtypes)) {
      argument.untested_dtypes.push_back(dtype);
    }
  }
}

bool names_parameter(const DtypeStatement& statement, const aclnn_doc::Parameter& parameter) {
  return std::ranges::any_of(statement.names, [&](const std::string& name) {
    return bare_name(name) == bare_name(parameter.c_name);
  });
}

/// The statement less the dtypes that the table explains. Unless it plainly gives them to the
/// parameters that it names, a dtype that another parameter has is taken to be that one's.
DtypeStatement news_in(DtypeStatement statement, const aclnn_doc::Prototype& stated) {
  using Verb = DtypeStatement::Verb;
  const auto named = [&](const auto& parameter) { return names_parameter(statement, parameter); };
  const bool plain =
      statement.verb == Verb::adds ||
      (statement.verb != Verb::unread && std::ranges::any_of(stated.parameters, named));
  if (plain) return statement;
  for (const aclnn_doc::Parameter& parameter : stated.parameters) {
    const auto own = aclnn_doc::dtypes_in(parameter.row.dtypes);
    std::erase_if(statement.dtypes, [&](const std::string& dtype) { return is_among(dtype, own); });
  }
  return statement;
}

void apply_note(const aclnn_doc::Note& note, const aclnn_doc::Prototype& stated,
                const std::vector<std::string>& chips, std::vector<Argument>& arguments) {
  const auto applies = [&](const std::string& chip) {
    return !note.chips || is_among(chip, *note.chips);
  };
  const auto first = std::ranges::find_if(
      stated.parameters, [](const auto& parameter) { return holds_tensors(parameter.kind); });
  if (std::ranges::none_of(chips, applies) || first == stated.parameters.end()) return;
  for (const DtypeStatement& written : note.statements) {
    const DtypeStatement statement = news_in(written, stated);
    const auto named = [&](const auto& parameter) { return names_parameter(statement, parameter); };
    const bool names_any = std::ranges::any_of(stated.parameters, named);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      // A sentence that names no parameter is about those with the first tensor's dtypes.
      const aclnn_doc::Parameter& parameter = stated.parameters[i];
      if (names_any ? named(parameter) : parameter.limits.dtypes == first->limits.dtypes) {
        const bool sure = names_any || statement.names.empty();
        widen(arguments[i], statement, sure && std::ranges::all_of(chips, applies));
      }
    }
  }
}

std::vector<std::string> constraints_of(const aclnn_doc::Prototype& stated,
                                        const aclnn_doc::Doc& doc) {
  std::vector<std::string> lines = stated.prose;
  for (std::string_view line : split(doc.constraints, '\n')) {
    if (line.starts_with("- ") || line.starts_with("* ")) line.remove_prefix(2);
    lines.emplace_back(line);
  }
  std::erase_if(lines, [](const std::string& line) {
    return is_one_of(line, {"", "-", "无", "无。"}) || line.starts_with("参数说明") ||
           line.starts_with("workspaceSize") || line.starts_with("executor");
  });
  return lines;
}

Prototype prototype_of(const aclnn_doc::Prototype& stated, const aclnn_doc::Doc& doc) {
  Prototype prototype{stated.name, stated.place};
  for (const aclnn_doc::Parameter& parameter : stated.parameters) {
    Argument& argument = prototype.arguments.emplace_back(argument_of(parameter));
    for (const DtypeStatement& statement : aclnn_doc::read_statements(parameter.row.usage)) {
      if (statement.names.empty() || names_parameter(statement, parameter)) {
        widen(argument, news_in(statement, stated), true);
      }
    }
  }
  for (const auto* notes : {&stated.notes, &doc.notes}) {
    for (const aclnn_doc::Note& note : *notes) {
      apply_note(note, stated, doc.chips, prototype.arguments);
    }
  }
  name_arguments(prototype.arguments);
  prototype.constraints = constraints_of(stated, doc);
  for (const std::string& cause : stated.errors) {
    if (cause != "描述" && !contains(cause, "空指针")) prototype.errors.push_back(cause);
  }
  return prototype;
}

}  // namespace

const Argument* Prototype::find(std::string_view wanted) const {
  const auto found = std::ranges::find(arguments, wanted, &Argument::c_name);
  return found != arguments.end() ? &*found : find_named(arguments, wanted);
}

ApiDoc interpret(const aclnn_doc::Doc& doc) {
  ApiDoc api_doc{doc.file, {}, doc.chips, doc.summary, doc.explanation};
  for (const auto& stated : doc.prototypes) api_doc.prototypes.push_back(prototype_of(stated, doc));
  return api_doc;
}

}  // namespace npuport::opgen
