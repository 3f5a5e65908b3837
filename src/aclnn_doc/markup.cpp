#include "aclnn_doc/markup.h"

#include <cctype>
#include <utility>

#include "aclnn_doc/parsed.h"
#include "base/text.h"

namespace npuport::aclnn_doc {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// Drops `text` up to and including `end`, or all of it.
void skip_past(std::string_view& text, std::string_view end) {
  const auto at = text.find(end);
  text.remove_prefix(at == kNowhere ? text.size() : at + end.size());
}

/// The HTML in some Markdown, with blanks for the rest so that positions hold. Markdown takes a
/// "<" that opens no tag as a sign, where HTML's grammar would lose the text that follows it.
std::string html_of(std::string_view text, std::vector<std::string_view>& comments) {
  std::string html(text.size(), ' ');
  for (auto at = text.find('<'); at != kNowhere; at = text.find('<', at + 1)) {
    std::string_view rest = text.substr(at);
    if (rest.starts_with("<!--")) {
      skip_past(rest, "-->");
      comments.emplace_back(text.data() + at, rest.data());
      at += comments.back().size() - 1;
      continue;
    }
    const auto end = rest.find_first_of("<>", 1);
    if (end == kNowhere || rest[end] != '>') continue;
    const std::string_view inside = rest.substr(0, end).substr(rest.starts_with("</") ? 2 : 1);
    const std::string_view name = inside.substr(0, inside.find_first_of(" \t\n/"));
    const bool has_lines = contains(inside, "\n") && !contains(inside, "=\"");
    if (!is_identifier(name) || contains(name, "_") || has_lines) continue;
    // Attributes say nothing that we read, and are often misquoted.
    const auto length = static_cast<std::size_t>(end_of(name) - rest.data());
    html.replace(at, length, rest.substr(0, length));
    html[at + end] = '>';
  }
  return html;
}

/// Text without Markdown's marks, HTML's entities or empty lines.
std::string unmarked(std::string_view markdown) {
  std::string text;
  while (!markdown.empty()) {
    if (markdown.starts_with("](.")) {  // A link to another doc.
      text += ']';
      skip_past(markdown, ")");
    } else {
      if (markdown[0] != '`' && markdown[0] != '\\') text += markdown[0];
      markdown.remove_prefix(1);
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

}  // namespace

std::string_view section_of(std::string_view doc, std::string_view title) {
  for (auto at = doc.starts_with("## ") ? 0 : doc.find("\n## "); at != kNowhere;) {
    const auto next = doc.find("\n## ", at + 1);
    std::string_view body = doc.substr(0, next).substr(at + 3);
    const bool found = unmarked(body.substr(0, body.find_first_of("<\n"))) == title;
    skip_past(body, "\n");
    if (found) return body;
    at = next;
  }
  return doc.substr(0, 0);
}

Markup::Markup(const Place& start, std::string_view text, const syntax::Grammar& html)
    : text_(text) {
  std::vector<std::string_view> comments;
  const std::string code = html_of(text, comments);
  const Parsed parsed(start, code, html);
  for (const syntax::Node node : parsed.root().walk()) {
    if (!node.is({"tag_name", "erroneous_end_tag_name"})) continue;
    const std::size_t open = code.rfind('<', node.range().begin);
    const std::size_t close = code.find('>', node.range().begin);
    tags_.push_back(
        {text.substr(open, close + 1 - open), lower(node.range().in(text)), code[open + 1] == '/'});
  }
  for (const std::string_view comment : comments) tags_.push_back({comment});
  std::ranges::sort(tags_, {}, [](const Tag& tag) { return begin_of(tag.source); });
}

std::vector<Markup::Tag> Markup::tags_in(std::string_view part) const {
  const auto from = [&](const char* at) {
    return std::ranges::lower_bound(tags_, at, {},
                                    [](const Tag& tag) { return end_of(tag.source) - 1; });
  };
  std::vector<Tag> tags;
  for (auto tag = from(part.data()); tag != tags_.end() && tag->source.data() < end_of(part);
       ++tag) {
    // A comment may reach beyond a line.
    const std::string_view within(std::max(tag->source.data(), part.data()),
                                  std::min(end_of(tag->source), end_of(part)));
    tags.push_back({within, tag->name, tag->closing});
  }
  return tags;
}

std::string Markup::plain(std::string_view part) const {
  std::string text;
  const char* at = part.data();
  bool footnote = false;  // Its digit would join the dtype before it.
  for (const Tag& tag : tags_in(part)) {
    if (!footnote) text.append(at, begin_of(tag.source));
    if (tag.name == "sup") footnote = !tag.closing;
    if (is_one_of(tag.name, {"li", "br", "p"})) text += '\n';
    at = end_of(tag.source);
  }
  if (!footnote) text.append(at, end_of(part));
  return unmarked(text);
}

std::vector<std::string_view> Markup::contents(std::string_view part, std::string_view name) const {
  std::vector<std::string_view> found;
  const char* start = nullptr;
  for (const Tag& tag : tags_in(part)) {
    if (tag.name != name) continue;
    if (tag.closing && start != nullptr) found.emplace_back(start, begin_of(tag.source));
    start = tag.closing ? nullptr : end_of(tag.source);
  }
  return found;
}

std::vector<Table> Markup::html_tables(std::string_view part) const {
  std::vector<Table> tables;
  const char* cell = nullptr;
  bool open = false, in_row = false;
  const auto end_cell = [&](const char* at) {
    if (cell != nullptr) tables.back().rows.back().push_back(plain({cell, at}));
    cell = nullptr;
  };
  for (const Tag& tag : tags_in(part)) {
    if (!is_one_of(tag.name, {"table", "tr", "td", "th"})) continue;
    if (tag.closing && is_one_of(tag.name, {"td", "th"})) continue;
    end_cell(begin_of(tag.source));
    const bool was_in_row = std::exchange(in_row, !tag.closing && tag.name != "table");
    if (tag.closing && tag.name == "tr") continue;
    if (tag.closing) {
      if (open) tables.back().source = {begin_of(tables.back().source), end_of(tag.source)};
      open = false;
      continue;
    }
    if (!open) tables.push_back({{begin_of(tag.source), end_of(part)}, true});
    open = true;
    if (tag.name == "table") continue;
    Table& table = tables.back();
    if (tag.name != "tr" && !was_in_row) {
      if (!table.rows.empty()) table.repaired.push_back(table.rows.size() - 1);
      table.repaired.push_back(table.rows.size());
    }
    if (tag.name == "tr" || !was_in_row) table.rows.emplace_back();
    if (tag.name != "tr") cell = end_of(tag.source);
  }
  end_cell(end_of(part));
  return tables;
}

std::vector<Table> Markup::markdown_tables(std::string_view part) const {
  std::vector<Table> tables;
  bool open = false;
  for (const std::string_view whole : split(part, '\n')) {
    const std::string_view line = trim(whole);
    const bool was_open = std::exchange(open, line.starts_with('|'));
    if (!open) continue;
    if (!was_open) tables.push_back({line});
    tables.back().source = {begin_of(tables.back().source), end_of(line)};
    auto& row = tables.back().rows.emplace_back();
    for (std::size_t start = 1, at = 1; start < line.size(); ++at) {
      if (at < line.size() && (line[at] != '|' || line[at - 1] == '\\')) continue;
      row.push_back(replaced(plain(line.substr(start, at - start)), "|", "/"));
      start = at + 1;
    }
  }
  return tables;
}

std::vector<Table> Markup::tables(std::string_view part) const {
  std::vector<Table> found = html_tables(part);
  for (Table& table : markdown_tables(part)) found.push_back(std::move(table));
  std::ranges::sort(found, {}, [](const Table& table) { return begin_of(table.source); });
  return found;
}

}  // namespace npuport::aclnn_doc
