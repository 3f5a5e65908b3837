#include "scan/python/imports.h"

#include <algorithm>

#include "scan/analysis/code.h"

namespace npuport::scan {
namespace {

bool is_import(Node statement) {
  return statement.is({"import_statement", "import_from_statement", "future_import_statement"});
}

/// Whether the import is of torch.cuda, and the fixes replace every use of it.
bool is_left_unused(const PythonFile& file, const Import& import) {
  if (!is_under(import.meaning, "torch.cuda") || import.statement.parent() != file.tree.root()) {
    return false;
  }
  bool was_used = false;
  for (const Reference& reference : file.references) {
    if (reference.import != &import) continue;
    was_used = true;
    const auto replaces = [&](const Match& match) {
      return std::ranges::any_of(match.fix, [&](const syntax::Edit& edit) {
        return edit.range.contains(reference.root.range());
      });
    };
    if (std::ranges::none_of(file.matches, replaces)) return false;
  }
  return was_used;
}

/// `import a` and `import a.b` both become `from npu_ops import a`.
bool repeats_earlier(const PythonFile& file, const Redirect& redirect) {
  return std::any_of(file.redirects.data(), &redirect, [&](const Redirect& earlier) {
    return earlier.import->meaning == redirect.import->meaning &&
           earlier.import->local == redirect.import->local &&
           earlier.import->statement.parent() == redirect.import->statement.parent();
  });
}

/// One import statement, and what becomes of its names.
class StatementPlan {
 public:
  StatementPlan(const PythonFile& file, Node statement) : file_(file), statement_(statement) {}

  void keep(const Import& import) { kept_.push_back(import.item); }
  void drop() { changed_ = true; }
  void redirect(const Redirect& redirect) {
    const std::string_view local = redirect.import->local;
    const std::string item =
        redirect.name == local ? std::string(local) : concat({redirect.name, " as ", local});
    respelt_ |= item != redirect.import->item.text();
    append(names_[redirect.module], ", ", item);
    ++redirected_;
    changed_ = true;
  }

  void add_to(RuntimeNeeds& needs) const {
    if (!changed_) return;
    const Range range = statement_.range();
    const bool own_line = file_.lines.starts_line(range.begin);
    if (kept_.empty() && names_.empty()) {
      const Range line = file_.lines.around(range);
      const Node after = statement_.next();
      if (own_line && (!after || after.range().begin > line.end)) {
        const auto next = std::min(file_.text.find('\n', line.end), file_.text.size() - 1) + 1;
        needs.removals.push_back({{line.begin, static_cast<std::uint32_t>(next)}});
      }
      return;
    }

    const Node module = statement_["module_name"];
    if (module && !respelt_ && names_.size() == 1 && redirected_ == statement_.child_count() - 1) {
      // Only the module changes, so the list keeps its layout and its comments.
      const std::string_view rest = Range{module.range().end, range.end}.in(file_.text);
      needs.rewrites.push_back({range, "", names_.begin()->first,
                                std::string(trim(rest.substr(rest.find("import") + 6)))});
      return;
    }

    std::string lead;
    for (const Node item : kept_) append(lead, ", ", item.text());
    if (!lead.empty()) {
      lead = module ? concat({"from ", module.text(), " import ", lead}) : "import " + lead;
    }
    if (names_.empty()) needs.removals.push_back({range, lead});
    const std::string separator =
        own_line ? concat({file_.lines.line_end(), file_.lines.indent_at(range.begin)}) : "; ";
    Range place = range;
    for (const auto& [runtime_module, names] : names_) {
      const bool is_first = place == range && lead.empty();
      needs.rewrites.push_back({place, is_first ? "" : lead + separator, runtime_module, names});
      place = {range.end, range.end};
      lead.clear();
    }
  }

 private:
  const PythonFile& file_;
  Node statement_;
  std::vector<Node> kept_;
  std::map<std::string, std::string> names_;  // By runtime module.
  std::size_t redirected_ = 0;
  bool changed_ = false;
  bool respelt_ = false;
};

void rewrite_imports(const PythonFile& file, RuntimeNeeds& needs) {
  const auto& imports = file.names.imports();
  for (auto import = imports.begin(); import != imports.end();) {
    const Node statement = import->statement;
    StatementPlan plan(file, statement);
    for (; import != imports.end() && import->statement == statement; ++import) {
      const auto redirect = std::ranges::find(file.redirects, &*import, &Redirect::import);
      if (redirect != file.redirects.end()) {
        if (repeats_earlier(file, *redirect)) {
          plan.drop();
        } else {
          plan.redirect(*redirect);
        }
        if (is_under(redirect->module, "npu_ops"))
          needs.adapters.emplace(before_first(import->path, '.'));
      } else if (is_left_unused(file, *import)) {
        plan.drop();
      } else {
        plan.keep(*import);
      }
    }
    plan.add_to(needs);
  }
}

/// Notes whether the fixes need npu_compat imported, and returns where a runtime module is first
/// needed.
std::uint32_t find_uses(const PythonFile& file, RuntimeNeeds& needs) {
  std::uint32_t first = file.text.size();
  for (const Match& match : file.matches) {
    if (match.is(Verdict::adapted) && match.replacement == "import npu_compat")
      first = std::min(first, match.statement.begin);
    for (const syntax::Edit& edit : match.fix) {
      if (contains(edit.text, "npu_compat.")) first = std::min(first, match.statement.begin);
    }
  }
  const bool is_imported = std::ranges::any_of(file.names.imports(), [&](const Import& import) {
    return import.local == "npu_compat" && import.statement.parent() == file.tree.root() &&
           import.statement.range().end <= first;
  });
  needs.imports_compat = first < file.text.size() && !is_imported;
  if (!needs.imports_compat) first = file.text.size();
  for (const auto& rewrite : needs.rewrites) first = std::min(first, rewrite.range.begin);
  return first;
}

/// New lines go after the last import that precedes `first_use`, or else before the first code.
void place_header(const PythonFile& file, std::uint32_t first_use, RuntimeNeeds& needs) {
  Node first_code;
  needs.at_line_start = true;
  for (const Node statement : file.tree.root().children()) {
    const bool is_docstring = !statement.previous() && statement.child(0).is("string");
    if (!first_code && !is_docstring) first_code = statement;
    const Range line = file.lines.around(statement.range());
    if (line.end > first_use) break;

    const bool is_removed = std::ranges::any_of(needs.removals, [&](const syntax::Edit& edit) {
      return edit.text.empty() && edit.range.contains(statement.range());
    });
    if (!is_import(statement) || is_removed ||
        (statement.next() && line.end > statement.next().range().begin))
      continue;
    needs.offset = line.end;
    needs.at_line_start = false;
  }
  if (needs.at_line_start) needs.offset = file.lines.around(first_code.range()).begin;

  for (const Import& import : file.names.imports()) {
    if (import.local == import.meaning && import.statement.parent() == file.tree.root() &&
        import.statement.range().end <= needs.offset) {
      needs.bound.emplace(import.local);
    }
  }
}

int depth_below(std::string_view folder, std::string_view home) {
  int depth = 0;
  for (; folder != home; folder = folder_of(folder)) ++depth;
  return depth;
}

/// Whether a folder of this name is by custom no part of what a project installs.
bool is_auxiliary(std::string_view folder) {
  return is_one_of(after_last(folder, '/'),
                   {"test", "tests", "example", "examples", "demo", "demos", "doc", "docs", "bin",
                    "benchmark", "benchmarks", "scripts", "tools", "notebooks"});
}

/// The outermost folder around `folder` that is installed though it has no __init__.py, or "".
std::string_view namespace_package(std::string_view folder, const Layout& layout) {
  const auto builds = [&](std::string_view root) {
    return layout.has_file(join_path(root, "pyproject.toml")) ||
           layout.has_file(join_path(root, "setup.py"));
  };
  for (; !folder.empty(); folder = folder_of(folder)) {
    const std::string_view above = folder_of(folder);
    if (after_last(above, '/') == "src" && builds(folder_of(above))) return folder;
    if (!builds(above)) continue;
    if (after_last(folder, '/') == "src") return folder;
    // Beside a regular package, a plain folder holds scripts.
    const bool has_package =
        std::ranges::any_of(layout.folders_holding("__init__"), [&](std::string_view package) {
          return package.starts_with(above) && !is_auxiliary(layout.top_package(package));
        });
    return has_package || is_auxiliary(folder) ? "" : folder;
  }
  return "";
}

/// The line that puts `home` on sys.path. A notebook has no __file__, and runs in its own folder.
std::string path_line(std::string_view path, std::string_view home, const RuntimeNeeds& needs) {
  const bool is_notebook = language_of(path) == Language::notebook;
  std::string target = is_notebook ? "" : "{__file__}/..";
  for (int up = depth_below(folder_of(path), home); up > 0; --up) append(target, "/", "..");

  std::string missing;
  for (const std::string_view module : {"os", "sys"}) {
    if (!needs.bound.contains(module)) append(missing, ", ", module);
  }
  return concat({missing.empty() ? "" : "import ", missing, missing.empty() ? "" : "; ",
                 "sys.path.append(os.path.abspath(", is_notebook ? "\"" : "f\"", target, "\"))"});
}

}  // namespace

RuntimeNeeds find_runtime_needs(const PythonFile& file) {
  RuntimeNeeds needs{.line_end = file.lines.line_end()};
  if (file.matches.empty()) return needs;
  rewrite_imports(file, needs);
  place_header(file, find_uses(file, needs), needs);
  return needs;
}

Loading find_loading(const PythonFile& file, const RuntimeNeeds& needs, bool is_script) {
  const Layout& layout = file.project.layout;
  const std::string_view folder = folder_of(file.path);
  Loading loading{.is_script = is_script};
  bool imports_own_package = false;
  Strings tops;

  for (const Import& import : file.names.imports()) {
    const std::string_view top = before_first(import.path, '.');
    const bool is_certain = import.statement.parent() == file.tree.root();
    if (top.empty()) {
      const int level = std::min(import.path.find_first_not_of('.'), import.path.size());
      if (is_certain) loading.relative_level = std::max(loading.relative_level, level);
      continue;
    }
    if (file.project.options.standard_modules.contains(top)) continue;
    tops.emplace(top);
    // A package of tests or examples shares the runtime modules of the package that it uses.
    if (is_certain && import.statement.range().end <= needs.offset &&
        is_auxiliary(layout.top_package(folder)) && !is_auxiliary(top) &&
        !layout.holds_module(folder, top)) {
      for (const std::string& used : {std::string(top), join_path("src", top)}) {
        if (layout.top_package(used) == used) loading.own_package = used;
      }
    }
    for (std::string_view above = folder; !above.empty(); above = folder_of(above)) {
      const bool is_top = layout.top_package(folder_of(above)).empty();
      if (!is_top || after_last(above, '/') != top || layout.holds_module(folder, top)) continue;
      imports_own_package = true;
      if (is_certain && import.statement.range().end <= needs.offset) loading.own_package = above;
    }
  }

  // A bare `import sibling` inside a package, or one that sys.path was prepared for.
  const bool edits_path = refers_to(file, "sys.path") || refers_to(file, "os.sys.path");
  const bool acts_loose = !imports_own_package && loading.relative_level == 0;
  for (const std::string& top : tops) {
    if (acts_loose && layout.holds_module(folder, top) && top != stem_of(file.path)) {
      loading.import_roots.emplace_back(folder);
    } else if (edits_path && !layout.is_own_module(top, file.path)) {
      for (const std::string_view root : layout.folders_holding(top)) {
        loading.import_roots.emplace_back(root);
      }
    }
  }
  return loading;
}

RuntimeLink link_runtime(std::string_view path, const RuntimeNeeds& needs, const Loading& loading,
                         const Layout& layout, const Strings& import_roots) {
  const std::string_view folder = folder_of(path);
  const std::string_view package = layout.top_package(folder);

  // How far up a relative import can go: as far as the file's own go, and on through packages.
  std::string_view reach = folder;
  for (int level = 1; level < loading.relative_level; ++level) reach = folder_of(reach);
  const auto continues = [&](std::string_view above) {
    return !above.empty() && !import_roots.contains(above) &&
           (layout.is_package(above) ||
            (loading.relative_level > 0 && above.starts_with(package) && !package.empty()));
  };
  const bool can_be_relative =
      loading.relative_level > 0 || (continues(folder) && !loading.is_script);
  while (continues(folder_of(reach)) && reach != package) reach = folder_of(reach);

  std::string_view home = package.empty() ? namespace_package(folder, layout) : package;
  std::string prefix;  // What stands before the runtime module's name in a dotted import.
  const bool in_package = language_of(path) == Language::python;
  if (in_package && !loading.own_package.empty() && layout.is_package(loading.own_package)) {
    home = loading.own_package;
    prefix = concat({after_last(home, '/'), "."});
  } else if (in_package && can_be_relative && (loading.relative_level > 0 || reach == package)) {
    home = reach;
    prefix.assign(depth_below(folder, home) + 1, '.');
  }

  RuntimeLink link{.folder = std::string(home), .rewrites = needs.removals};
  for (const auto& [range, lead, runtime_module, names] : needs.rewrites) {
    link.rewrites.push_back(
        {range, concat({lead, "from ", prefix, runtime_module, " import ", names})});
  }

  std::string header;
  const bool beside_script = folder == home && (home.empty() || !in_package);
  if (needs.any() && prefix.empty() && !beside_script) header = path_line(path, home, needs);
  const std::string_view from =
      prefix.ends_with("..") || prefix == "." ? prefix : before_last(prefix, '.');
  if (needs.imports_compat) {
    append(header, needs.line_end,
           prefix.empty() ? "import npu_compat" : concat({"from ", from, " import npu_compat"}));
  }
  if (!header.empty()) {
    link.header =
        syntax::insert(needs.offset, needs.at_line_start ? concat({header, needs.line_end})
                                                         : concat({needs.line_end, header}));
  }
  return link;
}

}  // namespace npuport::scan
