#include "scan/blocker.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace npuport::scan {
namespace {

/// A longer statement is shown only where it matters, and a longer excerpt is cut.
constexpr int most_lines_shown = 8;
constexpr std::uint32_t most_bytes_shown = 2000;

void add_once(std::string& list, std::string_view separator, std::string_view item) {
  if (!contains(concat({separator, list, separator}), concat({separator, item, separator}))) {
    if (!item.empty() && list.size() < most_bytes_shown) append(list, separator, item);
  }
}

std::string dedented(std::string_view text, std::string_view indent) {
  std::string result;
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with(indent)) line.remove_prefix(indent.size());
    if (line.ends_with('\r')) line.remove_suffix(1);
    append(result, "\n", line);
  }
  return result;
}

Range shown_range(std::span<const Match* const> matches, const syntax::Lines& lines) {
  const Range statement = matches.front()->statement;
  Range range = statement;
  if (lines.last_line_of(statement) - lines.line_of(statement.begin) >= most_lines_shown) {
    range = matches.front()->at;
    const auto include = [&](Range other) {
      range = {std::min(range.begin, other.begin), std::max(range.end, other.end)};
    };
    for (const Match* match : matches) {
      include(match->at);
      for (const syntax::Edit& edit : match->fix) include(edit.range);
    }
  }
  range = lines.around(range);
  if (range.size() <= most_bytes_shown) return range;
  const std::uint32_t begin = std::max(range.begin + 80, matches.front()->at.begin) - 80;
  return {begin, std::min(range.end, begin + most_bytes_shown)};
}

/// `edits` are sorted by their start.
std::string edited(std::string_view text, Range range, const Edits& edits) {
  Edits within;
  auto edit = std::ranges::partition_point(
      edits, [&](const auto& e) { return e.range.begin < range.begin; });
  for (; edit != edits.end() && edit->range.begin <= range.end; ++edit) {
    if (!range.contains(edit->range)) continue;
    within.push_back({{edit->range.begin - range.begin, edit->range.end - range.begin},
                      edit->text,
                      edit->order});
  }
  return syntax::apply(range.in(text), within).text;
}

}  // namespace

std::vector<Blocker> describe(Source source, std::span<const Match> matches, Edits edits) {
  std::map<std::tuple<Range, std::string_view, Verdict>, std::vector<const Match*>> groups;
  for (const Match& match : matches) {
    groups[{match.statement, match.rule->name, match.verdict.value_or(Verdict::open)}].push_back(
        &match);
  }
  std::ranges::stable_sort(edits, {}, [](const syntax::Edit& edit) { return edit.range.begin; });
  const syntax::Lines lines(source.text);

  std::vector<Blocker> blockers;
  for (const auto& [key, group] : groups) {
    const auto& [statement, name, verdict] = key;
    Blocker blocker{.rule = group.front()->rule, .verdict = verdict};
    std::string api, replacement, notes;
    for (const Match* match : group) {
      add_once(api, ", ", match->api);
      add_once(replacement, ", ", match->replacement);
      add_once(notes, " ", match->note);
      blocker.may_change_results |= match->may_change_results && verdict == Verdict::adapted;
    }

    blocker.finding = {.rule = std::string(name),
                       .location = {std::string(source.path), lines.line_of(statement.begin),
                                    lines.last_line_of(statement)},
                       .fields = {{"api", api}, {"replacement", replacement}, {"note", notes}},
                       .own_severity = severity_of(verdict)};
    if (verdict == Verdict::guarded) blocker.finding.fields.emplace("case", "guarded");

    const Range shown = shown_range(group, lines);
    const std::string_view indent = lines.indent_at(shown.begin);
    blocker.before = dedented(shown.in(source.text), indent);
    if (verdict == Verdict::adapted)
      blocker.after = dedented(edited(source.text, shown, edits), indent);
    if (blocker.after == blocker.before) blocker.after.clear();
    blockers.push_back(std::move(blocker));
  }
  return blockers;
}

}  // namespace npuport::scan
