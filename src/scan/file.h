#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "scan/project.h"
#include "syntax/edit.h"
#include "syntax/lines.h"

namespace npuport::scan {

using syntax::Edits;
using syntax::Node;
using syntax::Range;

/// How an ignore comment starts.
constexpr std::string_view ignore_mark = "npuport: ignore";

/// What a rule has to say about one place.
struct Report {
  std::string api;                 ///< The GPU API, as the user would name it.
  std::string replacement;         ///< What takes its place on an NPU.
  std::string note;                ///< What is particular to this place, in the scan's language.
  Edits fix;                       ///< With one, the finding is adapted.
  std::optional<Verdict> verdict;  ///< Where it is not the rule's own.
  bool may_change_results = false;
  bool needs_cuda = false;  ///< Whether it runs code that exists for CUDA alone.
};

/// A report as it was filed, with its verdict settled.
struct Match : Report {
  const Rule* rule = nullptr;
  Range at;
  Range statement;

  bool is(Verdict wanted) const { return verdict == wanted; }
  /// Drops the fix: the project has dealt with this place, for the given reason.
  void guard(std::string reason);
};

/// Leaves open each match whose fix cannot be made beside the earlier ones.
void drop_clashing_fixes(std::span<Match> matches, Lang lang);

/// A file under review, in any language: what rules read, and where they report.
class File {
 public:
  File(const Project& project, Source source);
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  const Project& project;
  const std::string_view path;
  const std::string_view text;
  const syntax::Lines lines;

  std::vector<Requirement> requirements;
  std::vector<Match> matches;
  /// The rules that an `ignore-file` comment in the notebook around this code covers.
  std::vector<const Rule*> ignored_rules;

  const chips::Target& target() const { return project.options.target; }
  std::string translate(Text words) const { return std::string(words.in(project.options.lang)); }
  /// The rule that is running.
  const Rule& rule() const { return *rule_; }

  /// Files a finding of the running rule, and returns whether it was adapted. It is dropped if an
  /// earlier fix replaced `at`, and guarded if its statement has an ignore comment.
  bool report(Range at, Range statement, Report report);
  /// Hides `range` from later rules, as a fix that replaced it would.
  void suppress(Range range) { suppressed_[range.begin] = range.end; }

  /// Whether anything in the file looks like an ignore comment.
  bool has_ignore_marks() const { return !line_marks_.empty() || !file_marks_.empty(); }
  /// Says that `range` is a string or the like, so that nothing in it is a comment.
  void take_as_text(Range range);
  /// Whether a comment covers the whole file for this rule.
  bool ignores_everywhere(const Rule& rule) const;

 protected:
  ~File() = default;

  /// Runs each rule that has this check, or a check for any file.
  template <typename Kind>
  void run_rules(void (*Rule::*check)(Kind&)) {
    for (const Rule* rule : all_rules()) {
      rule_ = rule;
      if (rule->*check) (rule->*check)(static_cast<Kind&>(*this));
      if (rule->any) rule->any(*this);
    }
  }

 private:
  bool is_suppressed(Range range) const;
  bool is_ignored(Range statement) const;

  const Rule* rule_ = nullptr;
  std::map<std::uint32_t, std::uint32_t> suppressed_;  // From each range's start to its end.
  // By offset, what follows `npuport: ignore` and `npuport: ignore-file` on their lines.
  std::map<std::uint32_t, std::string_view> line_marks_;
  std::map<std::uint32_t, std::string_view> file_marks_;
};

}  // namespace npuport::scan
