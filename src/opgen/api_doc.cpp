#include "opgen/api_doc.h"

#include <utility>

#include "aclnn_doc/markup.h"
#include "base/text.h"
#include "opgen/lexical.h"
#include "syntax/lines.h"

namespace npuport::opgen {
namespace {

using aclnn_doc::plain_text, aclnn_doc::read_limits, aclnn_doc::Row, aclnn_doc::section_of,
    aclnn_doc::table_rows;

constexpr std::string_view kFirstPhase = "GetWorkspaceSize";
constexpr std::size_t kMostArguments = 200;
constexpr std::size_t kMostPrototypes = 20;

Kind kind_of_c_type(std::string_view type) {
  constexpr std::pair<std::string_view, Kind> kinds[] = {{"aclTensor*", Kind::tensor},
                                                         {"aclTensorList*", Kind::tensors},
                                                         {"aclScalar*", Kind::scalar},
                                                         {"aclScalarList*", Kind::scalars},
                                                         {"aclIntArray*", Kind::integers},
                                                         {"aclBoolArray*", Kind::booleans},
                                                         {"aclFloatArray*", Kind::reals},
                                                         {"aclDataType", Kind::dtype},
                                                         {"char*", Kind::text},
                                                         {"bool", Kind::boolean},
                                                         {"float", Kind::real},
                                                         {"double", Kind::real},
                                                         {"int", Kind::integer}};
  for (const auto& [name, kind] : kinds) {
    if (name == type) return kind;
  }
  const bool sized = (type.starts_with("int") || type.starts_with("uint")) && type.ends_with("_t");
  return sized ? Kind::integer : Kind::other;
}

/// `code` with blanks for its comments, so that positions hold.
std::string blank_comments(std::string_view code) {
  std::string text(code);
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    if (text[at] != '/' || (text[at + 1] != '/' && text[at + 1] != '*')) continue;
    const bool block = text[at + 1] == '*';
    const auto found = text.find(block ? "*/" : "\n", at + 2);
    const auto end = found == text.npos ? text.size() : found + (block ? 2 : 0);
    text.replace(at, end - at, end - at, ' ');
  }
  return text;
}

Argument read_argument(std::string_view declaration, const Place& place) {
  const auto words = words_of(declaration);
  Argument argument{.line = place.line};
  if (words.size() > 1 && declaration.ends_with(words.back())) {
    argument.c_name = words.back();
    declaration.remove_suffix(words.back().size());
    argument.c_type = replaced(declaration, "const", "");
    std::erase_if(argument.c_type, [](char c) { return contains(" \t\r\n", {&c, 1}); });
    argument.kind = kind_of_c_type(argument.c_type);
  }
  if (argument.kind == Kind::other || !is_identifier(argument.c_name)) {
    const std::string_view shown = trim(declaration.substr(0, declaration.find('\n')));
    throw InputError(place, "'" + std::string(shown) + "' is not an aclnn type followed by a name");
  }
  return argument;
}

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

/// What an API doc says of one argument, whether in a table or in a list.
struct ArgumentRow {
  std::string name, direction, description, usage, dtypes, ranks;
};

std::vector<ArgumentRow> entries_of(std::string_view section) {
  std::vector<ArgumentRow> entries;
  std::vector<std::string> headings;
  for (const Row& row : table_rows(section)) {
    if (row.cells.size() < 3) continue;
    if (row.cells[0].starts_with("参数")) headings = row.cells;
    const auto names = words_of(row.cells[0]);
    if (names.empty() || !contains_any(row.cells[1], {"入", "出", "属性"})) continue;
    const auto cell = [&](std::string_view heading) {
      const auto found =
          std::ranges::find_if(headings, [&](auto& h) { return contains(h, heading); });
      const bool lined_up = found != headings.end() && row.cells.size() == headings.size();
      return lined_up ? row.cells[found - headings.begin()] : "";
    };
    // In the format NZ an API doc may count the sizes of the storage, which torch does not show.
    const bool blocked = contains(cell("数据格式"), "NZ");
    entries.push_back({std::string(names[0]), row.cells[1], row.cells[2], cell("使用说明"),
                       cell("数据类型"), blocked ? "" : cell("维度")});
  }
  // "- name（type，direction）：description"
  for (const std::string_view line : split(section, '\n')) {
    if (!trim(line).starts_with("- ") && !trim(line).starts_with("* ")) continue;
    const std::string item = replaced(plain_text(trim(line).substr(2)), "：", ":");
    const auto colon = item.find(':');
    const auto names = words_of(item);
    if (colon == item.npos || names.empty() || !item.starts_with(names[0])) continue;
    entries.push_back({std::string(names[0]), item.substr(0, colon), item.substr(colon + 1)});
  }
  return entries;
}

void describe(Argument& argument, const std::vector<ArgumentRow>& entries) {
  const std::string snake = snake_case(argument.c_name) + "_";
  const ArgumentRow* entry = find_named(entries, argument.c_name);
  for (const ArgumentRow& other : entries) {
    if (!entry && bare_name(other.name) == bare_name(argument.c_name)) entry = &other;
  }
  const bool named_output = snake.ends_with("out_") || snake.ends_with("out_optional_");
  const bool output = entry ? contains(entry->direction, "出") : named_output;
  const bool both =
      contains(snake, "_ref_") || (output && entry && contains(entry->direction, "入"));
  argument.written = holds_tensors(argument.kind) && (output || both);
  argument.read = !argument.written || both;
  argument.optional =
      contains(snake, "_optional_") || (entry && contains(entry->direction, "可选"));
  if (!entry) return;
  argument.description = replaced(trim(entry->description), "\n", "");
  argument.limits = read_limits(entry->dtypes, entry->ranks, entry->usage);
}

std::vector<std::string> supported_chips(std::string_view section) {
  constexpr std::pair<std::string_view, std::string_view> products[] = {{"AtlasA2", "a2"},
                                                                        {"AtlasA3", "a3"},
                                                                        {"Ascend950", "950"},
                                                                        {"Atlas推理系列", "310p"},
                                                                        {"Atlas训练系列", "910a"}};
  std::vector<std::string> chips;
  for (const auto& [product, chip] : products) {
    const auto says_so = [&, product = product](std::string_view line) {
      return contains(replaced(line, " ", ""), product) && contains_any(line, {"√", "支持"}) &&
             !contains(line, "不支持");
    };
    if (std::ranges::any_of(split(section, '\n'), says_so)) chips.emplace_back(chip);
  }
  return chips;
}

std::string first_paragraph(std::string_view section) {
  const std::string text = plain_text(section);
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with("- ")) line.remove_prefix(2);
    for (const std::string_view label : {"接口功能：", "算子功能：", "功能："}) {
      if (line.starts_with(label)) line.remove_prefix(label.size());
    }
    if (!line.empty()) return std::string(line);
  }
  return "";
}

}  // namespace

const Argument* Prototype::find(std::string_view wanted) const {
  const auto found = std::ranges::find(arguments, wanted, &Argument::c_name);
  return found != arguments.end() ? &*found : find_named(arguments, wanted);
}

ApiDoc read_api_doc(const std::string& file, std::string_view text) {
  const syntax::Lines lines(text);
  const auto place_at = [&](std::size_t at) { return Place{file, lines.line_of(at)}; };
  ApiDoc api_doc{file,
                 {},
                 supported_chips(section_of(text, "产品支持情况")),
                 first_paragraph(section_of(text, "功能说明"))};

  const std::string_view before_sample = text.substr(0, text.find("\n## 调用示例"));
  for (auto at = text.find(kFirstPhase); at != text.npos;
       at = before_sample.find(kFirstPhase, at + 1)) {
    auto start = at;
    while (start > 0 && is_word_character(text[start - 1])) --start;
    const std::string name(text.substr(start, at - start));
    const auto open = text.find_first_not_of(" \t", at + kFirstPhase.size());
    if (!name.starts_with("aclnn") || open == text.npos || text[open] != '(') continue;
    // Prose and the sample have calls, which look much like prototypes.
    const std::string_view before =
        trim(text.substr(0, start).substr(lines.line(lines.line_of(at)).begin));
    const bool declared =
        before.ends_with("aclnnStatus") || (before.empty() && at < before_sample.size());
    if (!declared || find_named(api_doc.prototypes, name)) continue;

    const auto fence = text.find('`', open);
    const std::string code = blank_comments(text.substr(open + 1, fence - open - 1));
    const auto close = code.find(')');
    if (close == code.npos) throw InputError(place_at(at), "the prototype has no closing bracket");
    const auto declarations = split_arguments(std::string_view(code).substr(0, close));
    if (declarations.size() < 2 || !contains(declarations.back(), "aclOpExecutor") ||
        words_of(declarations[declarations.size() - 2]).size() > 3) {
      throw InputError(place_at(at), "the prototype does not end with a size and an executor");
    }
    if (declarations.size() > kMostArguments || api_doc.prototypes.size() == kMostPrototypes) {
      throw InputError(place_at(at), "an API doc may have 20 prototypes of 200 arguments at most");
    }

    Prototype& prototype = api_doc.prototypes.emplace_back(name, place_at(at));
    const std::string_view own = section_of(text, name + std::string(kFirstPhase));
    const auto entries = entries_of(own.empty() ? before_sample : own);
    for (std::size_t i = 0; i + 2 < declarations.size(); ++i) {
      const Place place = place_at(open + 1 + (declarations[i].data() - code.data()));
      Argument argument = read_argument(declarations[i], place);
      if (prototype.find(argument.c_name)) {
        throw InputError(place, "the prototype has '" + argument.c_name + "' twice");
      }
      describe(argument, entries);
      prototype.arguments.push_back(std::move(argument));
    }
    name_arguments(prototype.arguments);
  }
  if (api_doc.prototypes.empty()) {
    throw InputError({file},
                     "the API doc has no prototype of an aclnn...GetWorkspaceSize function");
  }
  return api_doc;
}

}  // namespace npuport::opgen
