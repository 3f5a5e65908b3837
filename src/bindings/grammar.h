#pragma once

#include <nanobind/nanobind.h>

#include "syntax/tree.h"

namespace npuport::bindings {

/// From the capsule that a grammar wheel's `language()` gives.
inline syntax::Grammar grammar(nanobind::handle capsule) {
  const void* language = PyCapsule_GetPointer(capsule.ptr(), "tree_sitter.Language");
  if (!language) throw nanobind::python_error();
  return syntax::Grammar(static_cast<const TSLanguage*>(language));
}

}  // namespace npuport::bindings
