#include "scan/scan.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/environment.h"
#include "bindings/grammar.h"
#include "bindings/shared.h"
#include "scan/libraries.h"
#include "scan/statement.h"
#include "syntax/bounds.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace npuport;
using namespace npuport::scan;
using bindings::grammar;
using bindings::lang_named;

namespace {

/// Text out of a user's file, which need not be UTF-8.
nb::str shown(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

template <typename Texts>
std::vector<nb::str> all_shown(const Texts& texts) {
  std::vector<nb::str> list;
  list.reserve(texts.size());
  for (const std::string_view text : texts) list.push_back(shown(text));
  return list;
}

#define FIELD(Class, name) def_ro(#name, &Class::name)
#define TEXT(Class, name) def_prop_ro(#name, [](const Class& self) { return shown(self.name); })

using Capsules = nb::typed<nb::dict, nb::str, nb::object>;

void bind_inventory(nb::module_& m) {
  using Share = Inventory::LanguageShare;
  nb::class_<Share>(m, "Language").FIELD(Share, name).FIELD(Share, files).FIELD(Share, lines);

  using EntryPoint = Inventory::EntryPoint;
  nb::class_<EntryPoint>(m, "EntryPoint")
      .FIELD(EntryPoint, file)
      .FIELD(EntryPoint, kind)
      .TEXT(EntryPoint, command);

  using Dependency = Inventory::Dependency;
  nb::class_<Dependency>(m, "Dependency")
      .TEXT(Dependency, name)
      .TEXT(Dependency, version)
      .TEXT(Dependency, declared_in)
      .FIELD(Dependency, importers)
      .FIELD(Dependency, verdict)
      .TEXT(Dependency, replacement)
      .TEXT(Dependency, note)
      .TEXT(Dependency, source);

  using Module = Inventory::Module;
  nb::class_<Module>(m, "Module")
      .FIELD(Module, file)
      .FIELD(Module, lines)
      .FIELD(Module, importers)
      .def_prop_ro("summary", [](const Module& self) { return shown(self.outline.summary); })
      .def_prop_ro("roles", [](const Module& self) { return all_shown(self.outline.roles); })
      .def_prop_ro("classes", [](const Module& self) { return all_shown(self.outline.classes); })
      .def_prop_ro("functions",
                   [](const Module& self) { return all_shown(self.outline.functions); });

  const auto total = [](int Share::* count) {
    return [count](const Inventory& self) {
      std::int64_t sum = 0;
      for (const Share& share : self.languages) sum += share.*count;
      return sum;
    };
  };
  nb::class_<Inventory>(m, "Inventory")
      .def_prop_ro("files", total(&Share::files))
      .def_prop_ro("lines", total(&Share::lines))
      .FIELD(Inventory, languages)
      .FIELD(Inventory, entry_points)
      .FIELD(Inventory, configs)
      .FIELD(Inventory, dependencies)
      .FIELD(Inventory, modules);
}

Diagnostic readable_finding(const Blocker& blocker) {
  Diagnostic finding = blocker.finding;
  for (auto& [name, value] : finding.fields) {
    for (std::string& item : value.items) item = nb::cast<std::string>(shown(item));
  }
  return finding;
}

void bind_result(nb::module_& m) {
  static constexpr const char* verdicts[] = {"open", "adapted", "advice", "guarded", "broken"};
  nb::class_<Blocker>(m, "Blocker")
      .def_prop_ro("finding", &readable_finding)
      .def_prop_ro("verdict",
                   [](const Blocker& self) { return verdicts[static_cast<int>(self.verdict)]; })
      .TEXT(Blocker, before)
      .TEXT(Blocker, after)
      .FIELD(Blocker, may_change_results);

  using syntax::Rewritten;
  nb::class_<Rewritten>(m, "Rewritten")
      .def_prop_ro(
          "text",
          [](const Rewritten& self) { return nb::bytes(self.text.data(), self.text.size()); })
      .FIELD(Rewritten, original_lines);

  nb::class_<ScanResult>(m, "ScanResult")
      .FIELD(ScanResult, inventory)
      .FIELD(ScanResult, findings)
      .FIELD(ScanResult, ported_files)
      .FIELD(ScanResult, needs_headers)
      .def_prop_ro("compat_folders",
                   [](const ScanResult& self) { return all_shown(self.compat_folders); })
      .def_prop_ro("adapters",
                   [](const ScanResult& self) {
                     std::map<std::string_view, std::vector<nb::str>> adapters;
                     for (const auto& [folder, names] : self.adapters)
                       adapters[folder] = all_shown(names);
                     return adapters;
                   })
      .def_prop_ro("unreadable", [](const ScanResult& self) {
        std::map<std::string_view, std::pair<nb::str, bool>> reasons;
        for (const auto& [path, gap] : self.unreadable)
          reasons.emplace(path, std::pair(shown(gap.reason), gap.is_harmless));
        return reasons;
      });
}

/// `read` takes a language's name and a text, and must outlive the result.
ConfigReader config_reader(nb::handle read) {
  return [read](Language language, std::string_view text) {
    using Entry = std::tuple<std::string, std::string, std::string, std::uint32_t, std::uint32_t>;
    const nb::gil_scoped_acquire locked;
    const auto [entries, error] = nb::cast<std::pair<std::vector<Entry>, std::string>>(
        read(name_of(language), nb::bytes(text.data(), text.size())));
    ConfigValues values{.error = error};
    values.entries.reserve(entries.size());
    for (const auto& [key, value, path, begin, end] : entries)
      values.entries.push_back({key, value, path, {begin, end}});
    return values;
  };
}

ScanResult scan_sources(const std::vector<std::pair<std::string_view, nb::bytes>>& texts,
                        const std::vector<std::string_view>& other_files, const Capsules& capsules,
                        const chips::Chip& chip, std::string_view lang,
                        std::vector<Diagnostic> findings, nb::handle environment,
                        nb::handle read_config, const std::vector<std::string>& fixes, bool fuse) {
  std::vector<Source> sources;
  sources.reserve(texts.size() + other_files.size());
  for (const auto& [path, text] : texts) sources.push_back({path, {text.c_str(), text.size()}});
  for (const std::string_view path : other_files) sources.push_back({path, ""});

  Grammars grammars{grammar(capsules["bash"]), grammar(capsules["json"]),
                    grammar(capsules["python"]), grammar(capsules["toml"])};
  constexpr std::size_t many_files = 16;
  if (texts.size() >= many_files) grammars.python.unpack();
  Options options{.target = {chip}, .lang = lang_named(lang), .run_findings = std::move(findings)};
  bindings::set_environment(options, environment);
  options.fixes = {fixes.begin(), fixes.end()};
  options.fuse = fuse;
  options.read_config = config_reader(read_config);
  for (const nb::handle name : nb::module_::import_("sys").attr("stdlib_module_names")) {
    options.standard_modules.insert(nb::cast<std::string>(name));
  }

  const nb::gil_scoped_release unlocked;
  return scan::scan_project(sources, grammars, options);
}

}  // namespace

NB_MODULE(scan, m) {
  nb::module_::import_("npuport._native.chips");
  const std::vector<RuleInfo> rules = registry_entries();
  nb::module_::import_("npuport._native.diagnostics")
      .attr("_register_scan_rules")(nb::capsule(&rules));
  bind_inventory(m);
  bind_result(m);
  m.def(
      "language_of",
      [](std::string_view path, const nb::bytes& head) {
        const Language language = language_of(Source{path, {head.c_str(), head.size()}});
        return language == Language::other ? "" : name_of(language);
      },
      "path"_a, "head"_a = nb::bytes("", 0),
      "The language in which the scan reads a file that starts with `head`; empty if none.");
  m.def(
      "find_package",
      [](std::string_view name) {
        const chips::Row* row = find_package(name, {});
        return row ? row->key() : "";
      },
      "name"_a, "The name of a package's row in libraries.tsv; empty if it has none.");
  m.def("refuse_if_far_too_deep", &syntax::refuse_if_far_too_deep, "text"_a,
        "most"_a = syntax::far_too_many,
        "ValueError for a text that nests too deeply, or has an expression of over `most` tokens.");
  m.def(
      "scan_project", &scan_sources, "sources"_a, "other_files"_a, nb::kw_only(), "grammars"_a,
      "chip"_a, "lang"_a, "findings"_a, "environment"_a, "read_config"_a, "fixes"_a,
      "fuse"_a = false, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(),
      "Every text is UTF-8. The result holds views of the paths, so leave both lists as they are.");
  m.def(
      "statement_at",
      [](std::string_view source, int line, const Capsules& capsules) {
        const Statement found = statement_at(grammar(capsules["python"]), source, line);
        return std::tuple(found.line, found.end_line, found.text);
      },
      "source"_a, "line"_a, "grammars"_a);
}
