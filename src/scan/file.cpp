#include "scan/file.h"

#include <algorithm>
#include <set>

namespace npuport::scan {
namespace {

/// `rest` is what follows the mark: a list of rules in brackets, or anything else for all rules.
bool covers(std::string_view rest, const Rule& rule) {
  if (!rest.starts_with('[')) return true;
  return std::ranges::any_of(split(before_first(rest.substr(1), ']'), ','),
                             [&](std::string_view name) { return trim(name) == rule.name; });
}

}  // namespace

void Match::guard(std::string reason) {
  verdict = Verdict::guarded;
  note = std::move(reason);
  fix.clear();
}

void drop_clashing_fixes(std::span<Match> matches, Lang lang) {
  // No two of these overlap, so a new range can clash only with its neighbours.
  std::set<Range> taken;
  const auto clashes = [&](const syntax::Edit& edit) {
    const auto next = taken.lower_bound(edit.range);
    return (next != taken.end() && next->begin < edit.range.end) ||
           (next != taken.begin() && std::prev(next)->end > edit.range.begin);
  };
  for (Match& match : matches) {
    if (std::ranges::any_of(match.fix, clashes)) {
      match.fix.clear();
      match.verdict = Verdict::open;
      match.note =
          Text{"Its rewrite would overlap another.", "其改写会与另一处改写重叠。"}.in(lang);
    }
    for (const syntax::Edit& edit : match.fix) taken.insert(edit.range);
  }
}

File::File(const Project& project, Source source)
    : project(project), path(source.path), text(source.text), lines(text) {
  for (auto at = text.find(ignore_mark); at != std::string_view::npos;
       at = text.find(ignore_mark, at + 1)) {
    const std::uint32_t begin = at + ignore_mark.size();
    const std::string_view rest = Range{begin, lines.line(lines.line_of(begin)).end}.in(text);
    if (rest.starts_with("-file")) {
      file_marks_.emplace(at, rest.substr(5));
    } else {
      line_marks_.emplace(at, rest);
    }
  }
}

bool File::report(Range at, Range statement, Report report) {
  if (is_suppressed(at)) return false;
  Match& match = matches.emplace_back(Match{std::move(report), rule_, at, statement});
  if (!match.verdict) match.verdict = match.fix.empty() ? rule_->verdict : Verdict::adapted;

  if (is_ignored(statement)) {
    match.guard(translate({"An ignore comment covers it.", "已由忽略注释排除。"}));
  } else if (match.is(Verdict::open) && project.layout.has_npu_sibling(path)) {
    append(match.note, " ",
           translate({"By its name, the file has an NPU counterpart; exclude it if no NPU runs it.",
                      "从文件名看，该文件已有对应的 NPU 版本；若 NPU 不会运行它，请将其排除。"}));
  }
  for (const syntax::Edit& edit : match.fix) {
    if (edit.range.size() > 0) suppress(edit.range);
  }
  return match.is(Verdict::adapted);
}

bool File::is_suppressed(Range range) const {
  const auto after = suppressed_.upper_bound(range.begin);
  return after != suppressed_.begin() && std::prev(after)->second >= range.end;
}

void File::take_as_text(Range range) {
  for (auto* marks : {&line_marks_, &file_marks_})
    marks->erase(marks->lower_bound(range.begin), marks->lower_bound(range.end));
}

bool File::ignores_everywhere(const Rule& rule) const {
  return is_among(&rule, ignored_rules) || std::ranges::any_of(file_marks_, [&](const auto& mark) {
           return covers(mark.second, rule);
         });
}

bool File::is_ignored(Range statement) const {
  const Range range = lines.around(statement);
  return ignores_everywhere(*rule_) ||
         std::any_of(line_marks_.lower_bound(range.begin), line_marks_.lower_bound(range.end),
                     [&](const auto& mark) { return covers(mark.second, *rule_); });
}

}  // namespace npuport::scan
