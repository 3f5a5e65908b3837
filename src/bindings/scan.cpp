#include "scan/scan.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace nb::literals;
using namespace npuport;
using namespace npuport::scan;

namespace {

/// Text out of a user's file, which need not be UTF-8.
nb::str shown(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

template <typename Items, typename Convert>
nb::list list_of(const Items& items, Convert convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

/// dict(a=..., b=...)
template <typename... Fields>
nb::object record(Fields&&... fields) {
  return nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(std::forward<Fields>(fields)...);
}

Lang lang_named(std::string_view name) {
  if (name != "en" && name != "zh") throw nb::value_error("the language must be 'en' or 'zh'");
  return name == "zh" ? Lang::zh : Lang::en;
}

syntax::Grammar grammar(const nb::dict& capsules, const char* name) {
  const void* language =
      PyCapsule_GetPointer(nb::object(capsules[name]).ptr(), "tree_sitter.Language");
  if (!language) throw nb::python_error();
  return syntax::Grammar(static_cast<const TSLanguage*>(language));
}

/// The fields that a blocker shares with its rule.
nb::object rule_fields(const Rule& rule, Lang lang) {
  constexpr const char* categories[] = {"operators", "weights",     "performance",  "memory",
                                        "boundary",  "concurrency", "configuration"};
  constexpr const char* impacts[] = {"high", "medium", "low"};
  return record("category"_a = categories[static_cast<int>(rule.category)],
                "impact"_a = impacts[static_cast<int>(rule.impact)], "effort"_a = rule.effort,
                "title"_a = rule.title.in(lang),
                "steps"_a = nb::tuple(list_of(split(rule.steps.in(lang), '\n'), shown)));
}

nb::list rules(std::string_view lang_name) {
  constexpr const char* kinds[] = {"blocker", "blocker", "advice", "guarded", "broken"};
  const Lang lang = lang_named(lang_name);
  return list_of(all_rules(), [&](const Rule* rule) {
    return record(rule_fields(*rule, lang), "name"_a = rule->name,
                  "kind"_a = kinds[static_cast<int>(rule->verdict)],
                  "problem"_a = rule->problem.in(lang), "before"_a = rule->before,
                  "after"_a = rule->after, "example_file"_a = rule->example_file,
                  "example_chip"_a = rule->example_chip);
  });
}

nb::object convert(const Inventory& inventory) {
  const auto language = [](const Inventory::LanguageShare& share) {
    return record("name"_a = share.name, "files"_a = share.files, "lines"_a = share.lines);
  };
  const auto entry_point = [](const Inventory::EntryPoint& entry) {
    return record("file"_a = entry.file, "kind"_a = entry.kind, "command"_a = shown(entry.command));
  };
  const auto dependency = [](const Inventory::Dependency& d) {
    return record("name"_a = shown(d.name), "version"_a = shown(d.version),
                  "declared_in"_a = shown(d.declared_in), "importers"_a = d.importers,
                  "verdict"_a = d.verdict, "replacement"_a = shown(d.replacement),
                  "note"_a = shown(d.note), "source"_a = shown(d.source),
                  "requirement"_a = shown(d.requirement));
  };
  const auto module = [](const Inventory::Module& m) {
    return record("file"_a = m.file, "lines"_a = m.lines, "summary"_a = shown(m.outline.summary),
                  "roles"_a = list_of(m.outline.roles, shown),
                  "classes"_a = list_of(m.outline.classes, shown),
                  "functions"_a = list_of(m.outline.functions, shown), "importers"_a = m.importers);
  };
  return record("languages"_a = list_of(inventory.languages, language),
                "entry_points"_a = list_of(inventory.entry_points, entry_point),
                "configs"_a = list_of(inventory.configs, shown),
                "dependencies"_a = list_of(inventory.dependencies, dependency),
                "modules"_a = list_of(inventory.modules, module));
}

nb::object convert(const ScanResult& result, Lang lang) {
  nb::list blockers, advice, guarded, broken;
  for (const Blocker& found : result.findings) {
    Finding finding = found.finding;
    finding.message = nb::cast<std::string>(shown(finding.message));
    if (found.verdict == Verdict::guarded || found.verdict == Verdict::broken) {
      (found.verdict == Verdict::guarded ? guarded : broken).append(std::move(finding));
      continue;
    }
    nb::list& list = found.verdict == Verdict::advice ? advice : blockers;
    list.append(record(
        rule_fields(*found.rule, lang), "id"_a = list.size() + 1, "finding"_a = std::move(finding),
        "state"_a = found.verdict == Verdict::adapted ? "adapted" : "open",
        "gpu_api"_a = shown(found.api), "npu_replacement"_a = shown(found.replacement),
        "before"_a = shown(found.before), "after"_a = shown(found.after),
        "may_change_results"_a = found.may_change_results));
  }

  const auto folder = [](std::string_view path) { return shown(path.empty() ? "." : path); };
  const auto ported_file = [](const auto& entry) {
    const auto& [text, lines] = entry.second;
    return nb::make_tuple(entry.first, nb::bytes(text.data(), text.size()), lines);
  };
  const auto reason = [](const auto& entry) {
    return nb::make_tuple(entry.first, shown(entry.second));
  };
  nb::dict adapters;
  for (const auto& [path, names] : result.adapters) adapters[folder(path)] = list_of(names, shown);

  return record("inventory"_a = convert(result.inventory), "blockers"_a = blockers,
                "advice"_a = advice, "guarded"_a = guarded, "broken"_a = broken,
                "unreadable"_a = list_of(result.unreadable, reason),
                "ported_files"_a = list_of(result.ported_files, ported_file),
                "compat_folders"_a = list_of(result.compat_folders, folder),
                "adapters"_a = adapters, "needs_headers"_a = result.needs_headers);
}

nb::object scan_sources(const std::vector<std::pair<std::string_view, nb::bytes>>& texts,
                        const std::vector<std::string_view>& other_files, const nb::dict& capsules,
                        const chips::Chip& chip, std::string_view lang,
                        std::vector<Finding> findings) {
  std::vector<Source> sources;
  sources.reserve(texts.size() + other_files.size());
  for (const auto& [path, text] : texts) sources.push_back({path, {text.c_str(), text.size()}});
  for (const std::string_view path : other_files) sources.push_back({path, ""});

  const Grammars grammars{grammar(capsules, "bash"), grammar(capsules, "json"),
                          grammar(capsules, "python"), grammar(capsules, "toml"),
                          grammar(capsules, "yaml")};
  Options options{.target = {chip}, .lang = lang_named(lang), .run_findings = std::move(findings)};
  for (const nb::handle name : nb::module_::import_("sys").attr("stdlib_module_names")) {
    options.standard_modules.insert(nb::cast<std::string>(name));
  }

  const ScanResult result = [&] {
    const nb::gil_scoped_release unlocked;
    return scan::scan_project(sources, grammars, options);
  }();
  return convert(result, options.lang);
}

}  // namespace

NB_MODULE(scan, m) {
  nb::module_::import_("npuport._native.chips");
  m.def(
      "language_of",
      [](std::string_view path) {
        const Language language = language_of(path);
        return language == Language::other ? "" : name_of(language);
      },
      "path"_a);
  m.def("scan_project", &scan_sources, "sources"_a, "other_files"_a, nb::kw_only(), "grammars"_a,
        "chip"_a, "lang"_a, "findings"_a);
  m.def("rules", &rules, "lang"_a);
}
