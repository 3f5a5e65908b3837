#include "aclnn_doc/doc.h"

#include <utility>

#include "aclnn_doc/lexical.h"
#include "base/language.h"
#include "base/text.h"
#include "syntax/lines.h"

namespace npuport::aclnn_doc {
namespace {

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

Parameter read_parameter(std::string_view declaration, const Place& place) {
  const auto words = words_of(declaration);
  Parameter parameter{.line = place.line};
  if (words.size() > 1 && declaration.ends_with(words.back())) {
    parameter.c_name = words.back();
    declaration.remove_suffix(words.back().size());
    parameter.c_type = replaced(declaration, "const", "");
    std::erase_if(parameter.c_type, [](char c) { return contains(" \t\r\n", {&c, 1}); });
    parameter.kind = kind_of_c_type(parameter.c_type);
  }
  if (parameter.kind == Kind::other || !is_identifier(parameter.c_name)) {
    const std::string_view shown = trim(declaration.substr(0, declaration.find('\n')));
    throw InputError(place, tr({"'{0}' is not an aclnn type followed by a name",
                                "'{0}' 不是“aclnn 类型加参数名”的形式"},
                               shown));
  }
  return parameter;
}

void add_table_rows(const Table& table, bool first, std::vector<std::string>& headings,
                    std::vector<Row>& rows) {
  for (std::size_t number = 0; number < table.rows.size(); ++number) {
    const auto& cells = table.rows[number];
    if (cells.size() < 3) continue;
    if (cells[0].starts_with("参数")) headings = cells;
    const auto names = words_of(cells[0]);
    if (names.empty() || !contains_any(cells[1], {"入", "出", "属性", "可选"})) continue;
    const bool lined_up = cells.size() == headings.size();
    const auto cell = [&](std::string_view heading) {
      const auto found =
          std::ranges::find_if(headings, [&](auto& h) { return contains(h, heading); });
      return lined_up && found != headings.end() ? cells[found - headings.begin()] : "";
    };
    rows.push_back({std::string(names[0]), cells[1], cells[2], cell("使用说明"), cell("数据类型"),
                    cell("数据格式"), cell("维度"),
                    first && lined_up && !std::ranges::binary_search(table.repaired, number),
                    lined_up ? headings[1] : ""});
  }
}

/// "- name（type，direction）：description"
void add_list_rows(const Markup& section, std::vector<Row>& rows) {
  for (const std::string_view line : split(section.source(), '\n')) {
    if (!trim(line).starts_with("- ") && !trim(line).starts_with("* ")) continue;
    const std::string item = replaced(section.plain(trim(line).substr(2)), "：", ":");
    const auto colon = item.find(':');
    const auto names = words_of(item);
    if (colon == item.npos || names.empty() || !item.starts_with(names[0])) continue;
    rows.push_back({std::string(names[0]), item.substr(0, colon), item.substr(colon + 1)});
  }
}

/// Fills in what its section says of a prototype and its parameters.
void describe(Prototype& prototype, const Markup& section, bool own) {
  const std::string_view text = section.source();
  const std::string_view described = text.substr(0, text.find("**返回值"));
  std::vector<Row> rows;
  std::vector<std::string> headings;
  std::string_view parameter_table;
  for (const Table& table : section.tables(text)) {
    const bool returned = table.source.data() >= end_of(described);
    const bool first = own && table.html && !returned && !prototype.regular;
    prototype.regular |= first;
    add_table_rows(table, first, headings, rows);
    if (first || (parameter_table.empty() && !rows.empty())) parameter_table = table.source;
    for (const auto& cells : table.rows) {
      if (table.html && returned && !cells.empty()) prototype.errors.push_back(cells.back());
    }
  }
  add_list_rows(section, rows);
  prototype.notes = read_notes(section, described, parameter_table);
  if (own) prototype.prose = read_prose(section, described, parameter_table);

  for (Parameter& parameter : prototype.parameters) {
    const Row* row = find_named(rows, parameter.c_name);
    for (const Row& other : rows) {
      if (row == nullptr && bare_name(other.name) == bare_name(parameter.c_name)) row = &other;
    }
    if (row == nullptr) continue;
    parameter.row = *row;
    parameter.limits = read_limits(*row);
  }
}

void read_products(std::string_view section, Doc& doc) {
  std::string supported, excluded;
  for (const std::string_view line : split(section, '\n')) {
    if (contains_any(line, {"×", "不支持"})) append(excluded, "\n", line);
    if (contains_any(line, {"√", "支持"}) && !contains(line, "不支持")) {
      append(supported, "\n", line);
    }
  }
  doc.chips = chips_in(supported);
  doc.excluded_chips = chips_in(excluded);
  std::erase_if(doc.excluded_chips, [&](auto& chip) { return is_among(chip, doc.chips); });
}

std::string first_paragraph(const Markup& section) {
  const std::string text = section.plain(section.source());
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

Doc read_doc(const std::string& file, std::string_view text, const syntax::Grammar& html) {
  const syntax::Lines lines(text);
  const auto place_at = [&](std::size_t at) { return Place{file, lines.line_of(at)}; };
  const auto markup_of = [&](std::string_view part) {
    return Markup(place_at(part.data() - text.data()), part, html);
  };
  Doc doc{file};
  const std::string_view products = section_of(text, "产品支持情况");
  read_products(products, doc);
  doc.tagged = !markup_of(products).contents(products, "term").empty();
  doc.summary = first_paragraph(markup_of(section_of(text, "功能说明")));
  doc.explanation = section_of(text, "功能说明");
  const Markup constraints = markup_of(section_of(text, "约束说明"));
  doc.constraints = constraints.plain(constraints.source());
  doc.notes = read_notes(constraints, constraints.source(), {});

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
    if (!declared || find_named(doc.prototypes, name)) continue;

    const auto fence = text.find('`', open);
    const std::string code = blank_comments(text.substr(open + 1, fence - open - 1));
    const auto close = code.find(')');
    if (close == code.npos)
      throw InputError(place_at(at),
                       tr({"the prototype has no closing bracket", "函数原型缺少右括号"}));
    const auto declarations = split_arguments(std::string_view(code).substr(0, close));
    if (declarations.size() < 2 || !contains(declarations.back(), "aclOpExecutor") ||
        words_of(declarations[declarations.size() - 2]).size() > 3) {
      throw InputError(place_at(at), tr({"the prototype does not end with a size and an executor",
                                         "函数原型没有以 workspaceSize 和 executor 结尾"}));
    }
    if (declarations.size() > kMostArguments || doc.prototypes.size() == kMostPrototypes) {
      throw InputError(place_at(at),
                       tr({"an API doc may have 20 prototypes of 200 arguments at most",
                           "一份接口文档最多有 20 个函数原型，每个最多 200 个参数"}));
    }

    Prototype& prototype = doc.prototypes.emplace_back(name, place_at(at));
    for (std::size_t i = 0; i + 2 < declarations.size(); ++i) {
      const Place place = place_at(open + 1 + (declarations[i].data() - code.data()));
      Parameter parameter = read_parameter(declarations[i], place);
      if (std::ranges::count(prototype.parameters, parameter.c_name, &Parameter::c_name) > 0) {
        throw InputError(place, tr({"the prototype has '{0}' twice", "函数原型中 '{0}' 出现了两次"},
                                   parameter.c_name));
      }
      prototype.parameters.push_back(std::move(parameter));
    }
    const std::string_view own = section_of(text, name + std::string(kFirstPhase));
    describe(prototype, markup_of(own.empty() ? before_sample : own), !own.empty());
    const std::string_view listed = section_of(text, "函数原型");
    prototype.regular &= trim(text.substr(0, start)).ends_with("aclnnStatus") &&
                         contains(listed, name + std::string(kFirstPhase));
  }
  if (doc.prototypes.empty()) {
    throw InputError({file},
                     tr({"the API doc has no prototype of an aclnn...GetWorkspaceSize function",
                         "接口文档中没有 aclnn...GetWorkspaceSize 函数的原型"}));
  }
  return doc;
}

}  // namespace npuport::aclnn_doc
