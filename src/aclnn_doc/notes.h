// The notes around an API doc's tables, which say how one chip differs from the others.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aclnn_doc/markup.h"

namespace npuport::aclnn_doc {

/// A sentence that names dtypes.
struct DtypeStatement {
  enum class Verb : std::uint8_t {
    unread,    ///< It has a condition, or a form that we do not know.
    excludes,  ///< "x does not support A".
    only,      ///< "x supports only A", or "x's dtype supports A, B".
    supports,  ///< "x supports A", which may or may not be all.
    adds,      ///< "x also supports A".
  };

  Verb verb = Verb::unread;
  std::vector<std::string> names;  ///< Its ASCII words but the dtypes: the parameters it is about.
  std::vector<std::string> dtypes;
  std::string text;
};

/// An item of a list outside the tables. One that names products takes in those nested in it.
struct Note {
  /// Absent if it names no product, and empty if it names only products that we have no chip for.
  std::optional<std::vector<std::string>> chips;
  bool tagged = false;  ///< Whether its products are in <term>.
  std::vector<DtypeStatement> statements;
};

/// The chips whose products this text names, in the order of data/chips.tsv.
std::vector<std::string> chips_in(std::string_view text);

/// The dtypes that a text names in capitals, as in "BF16" and "ge::DT_FLOAT", each once.
std::vector<std::string> dtypes_in(std::string_view text);

std::vector<DtypeStatement> read_statements(std::string_view prose);

/// The notes of `part` that name dtypes. `skipped` is the table of parameters, if it lies there.
std::vector<Note> read_notes(const Markup& markup, std::string_view part, std::string_view skipped);

/// Each line of `part` outside `skipped`, as plain text.
std::vector<std::string> read_prose(const Markup& markup, std::string_view part,
                                    std::string_view skipped);

}  // namespace npuport::aclnn_doc
