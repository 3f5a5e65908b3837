#include "scan/file.h"

#include <algorithm>
#include <set>

namespace npuport::scan {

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
  constexpr std::string_view mark = "npuport: ignore";
  for (auto at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) {
    const std::uint32_t begin = at + mark.size();
    ignore_comments_.push_back({begin, lines.line(lines.line_of(begin)).end});
  }
}

bool File::report(Range at, Range statement, Report report) {
  if (is_suppressed(at)) return false;
  Match& match = matches.emplace_back(Match{std::move(report), rule_, at, statement});
  if (!match.verdict) match.verdict = match.fix.empty() ? rule_->verdict : Verdict::adapted;

  if (is_ignored(statement)) {
    match.guard(translate({"An ignore comment covers it.", "已由忽略注释排除。"}));
  } else if (!match.is(Verdict::broken) && project.layout.has_npu_sibling(path)) {
    match.guard(translate({"The file has an NPU counterpart.", "该文件已有对应的 NPU 版本。"}));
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

bool File::is_ignored(Range statement) const {
  return std::ranges::any_of(ignore_comments_, [&](Range comment) {
    std::string_view rest = comment.in(text);
    if (rest.starts_with("-file")) {
      rest.remove_prefix(5);
    } else if (!lines.around(statement).contains(comment)) {
      return false;
    }
    if (!rest.starts_with('[')) return true;
    return std::ranges::any_of(split(before_first(rest.substr(1), ']'), ','),
                               [&](std::string_view name) { return trim(name) == rule_->name; });
  });
}

}  // namespace npuport::scan
