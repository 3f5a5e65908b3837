#include "aclnn_doc/markup.h"

#include <cctype>
#include <utility>

#include "aclnn_doc/lexical.h"
#include "base/text.h"

namespace npuport::aclnn_doc {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// Drops `text` up to and including `end`, or all of it.
void skip_past(std::string_view& text, std::string_view end) {
  const auto at = text.find(end);
  text.remove_prefix(at == kNowhere ? text.size() : at + end.size());
}

/// The name of the tag that `text` starts with, opening or closing. Empty where "<" is a sign.
std::string_view tag_at(std::string_view text) {
  const auto end = text.find_first_of("<>\n", 1);
  if (end == kNowhere || text[end] != '>') return {};
  text = text.substr(0, end).substr(text.starts_with("</") ? 2 : 1);
  const bool named = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0]));
  return named ? text.substr(0, text.find_first_of(" /")) : std::string_view();
}

/// Where the next <name> or <name ...> of these starts.
std::size_t find_tag(std::string_view text, std::size_t from,
                     std::initializer_list<std::string_view> names) {
  for (auto at = text.find('<', from); at != kNowhere; at = text.find('<', at + 1)) {
    if (!text.substr(at).starts_with("</") && is_among(tag_at(text.substr(at)), names)) return at;
  }
  return kNowhere;
}

/// The pieces that start with one of these tags. API docs often leave the closing tags out.
std::vector<std::string_view> elements(std::string_view text,
                                       std::initializer_list<std::string_view> names) {
  std::vector<std::string_view> pieces;
  for (auto at = find_tag(text, 0, names); at != kNowhere;) {
    const auto next = find_tag(text, at + 1, names);
    pieces.push_back(text.substr(at, next - at));
    at = next;
  }
  return pieces;
}

}  // namespace

std::string plain_text(std::string_view markup) {
  std::string text;
  while (!markup.empty()) {
    if (markup.starts_with("<!--")) {
      skip_past(markup, "-->");
    } else if (markup.starts_with("<sup>")) {  // A footnote's digit would join the dtype before it.
      skip_past(markup, "</sup>");
    } else if (const auto tag = markup[0] == '<' ? tag_at(markup) : ""; !tag.empty()) {
      if (tag == "li" || tag == "br" || tag == "p") text += '\n';
      skip_past(markup, ">");
    } else if (markup.starts_with("](.")) {  // A link to another API doc.
      text += ']';
      skip_past(markup, ")");
    } else {
      if (markup[0] != '`' && markup[0] != '\\') text += markup[0];
      markup.remove_prefix(1);
    }
  }
  constexpr std::pair<std::string_view, std::string_view> entities[] = {
      {"**", ""}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&nbsp;", " "}, {"&amp;", "&"}};
  for (const auto& [entity, character] : entities) text = replaced(text, entity, character);

  std::vector<std::string_view> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) lines.push_back(trim(line));
  }
  return joined(lines, "\n");
}

std::string_view section_of(std::string_view api_doc, std::string_view title) {
  for (auto at = api_doc.find("\n## "); at != kNowhere;) {
    const auto next = api_doc.find("\n## ", at + 1);
    std::string_view body = api_doc.substr(at + 4, next - std::min(next, at + 4));
    const bool found = plain_text(body.substr(0, body.find('\n'))) == title;
    skip_past(body, "\n");
    if (found) return body;
    at = next;
  }
  return {};
}

std::vector<Row> table_rows(std::string_view markup) {
  std::vector<Row> rows;
  for (std::string_view source : elements(markup, {"tr"})) {
    source = source.substr(0, std::min(source.find("</tr>"), source.find("</table>")));
    Row& row = rows.emplace_back(source);
    for (const auto cell : elements(source, {"td", "th"})) row.cells.push_back(plain_text(cell));
  }
  for (const std::string_view line : split(markup, '\n')) {
    std::string_view source = trim(line);
    if (!source.starts_with('|')) continue;
    Row& row = rows.emplace_back(source);
    source.remove_prefix(1);
    if (source.ends_with('|')) source.remove_suffix(1);
    const std::string cells = replaced(source, "\\|", "/");
    for (const auto cell : split(cells, '|')) row.cells.push_back(plain_text(cell));
  }
  std::ranges::sort(rows, {}, [](const Row& row) { return row.source.data(); });
  return rows;
}

}  // namespace npuport::aclnn_doc
