#include "scan/file.h"

#include <algorithm>
#include <set>

namespace npuport::scan {

void Hit::guard(std::string reason) {
  verdict = Verdict::guarded;
  note = std::move(reason);
  fix.clear();
}

void withdraw_clashing_fixes(std::span<Hit> hits, Lang lang) {
  // No two of these overlap, so a new range can clash only with its neighbours.
  std::set<Range> taken;
  const auto clashes = [&](const syntax::Edit& edit) {
    const auto next = taken.lower_bound(edit.range);
    return (next != taken.end() && next->begin < edit.range.end) ||
           (next != taken.begin() && std::prev(next)->end > edit.range.begin);
  };
  for (Hit& hit : hits) {
    if (std::ranges::any_of(hit.fix, clashes)) {
      hit.fix.clear();
      hit.verdict = Verdict::open;
      hit.note = Text{"Its rewrite would overlap another.", "其改写会与另一处改写重叠。"}.in(lang);
    }
    for (const syntax::Edit& edit : hit.fix) taken.insert(edit.range);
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
  if (is_settled(at)) return false;
  Hit& hit = hits.emplace_back(Hit{std::move(report), rule_, at, statement});
  if (!hit.verdict) hit.verdict = hit.fix.empty() ? rule_->verdict : Verdict::adapted;

  if (is_ignored(statement)) {
    hit.guard(say({"An ignore comment covers it.", "已由忽略注释排除。"}));
  } else if (!hit.is(Verdict::broken) && project.layout.has_npu_sibling(path)) {
    hit.guard(say({"The file has an NPU counterpart.", "该文件已有对应的 NPU 版本。"}));
  }
  for (const syntax::Edit& edit : hit.fix) {
    if (edit.range.size() > 0) settle(edit.range);
  }
  return hit.is(Verdict::adapted);
}

bool File::is_settled(Range range) const {
  const auto after = settled_.upper_bound(range.begin);
  return after != settled_.begin() && std::prev(after)->second >= range.end;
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
