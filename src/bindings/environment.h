#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "scan/project.h"

namespace npuport::bindings {

/// Copies a ProjectEnvironment (python/npuport/requirements) into the scan's options.
/// `environment` must outlive them.
inline void set_environment(scan::Options& options, nanobind::handle environment) {
  namespace nb = nanobind;
  using scan::Requirement;
  using Words = std::tuple<std::string, std::string, std::string>;
  const auto requirement = [](const Words& words, Requirement::Use use) {
    return Requirement{std::get<0>(words), std::get<1>(words), std::get<2>(words), use};
  };
  const auto version = [&](const char* name) -> std::optional<chips::Version> {
    const nb::object value = environment.attr("releases").attr(name);
    if (value.is_none()) return std::nullopt;
    return chips::Version::parse(nb::str(value).c_str());
  };

  options.target.torch = version("torch").value_or(options.target.torch);
  options.environment.source_torch = version("source");
  options.environment.newest_numpy = version("numpy");
  for (const nb::handle entry : environment.attr("for_scan")()) {
    const auto [file, line, use, words] =
        nb::cast<std::tuple<std::string, int, std::string, Words>>(entry);
    options.environment.requirements[file].emplace_back(
        line, requirement(words, use == "needed"  ? Requirement::Use::needed
                                 : use == "conda" ? Requirement::Use::conda
                                                  : Requirement::Use::optional));
  }
  options.environment.parse = [=](std::string_view word) -> std::optional<Requirement> {
    const nb::gil_scoped_acquire locked;
    const auto words = nb::cast<std::optional<Words>>(
        environment.attr("parse_argument")(nb::bytes(word.data(), word.size())));
    if (!words) return std::nullopt;
    return requirement(*words, Requirement::Use::optional);
  };
}

}  // namespace npuport::bindings
