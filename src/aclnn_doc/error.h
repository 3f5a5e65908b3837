#pragma once

#include <stdexcept>
#include <string>

namespace npuport::aclnn_doc {

/// A line of a user's file, from 1.
struct Place {
  std::string file;
  int line = 1;

  std::string text() const { return file + ":" + std::to_string(line); }
};

/// A fault in an API doc, a def, a spec or a checkout. Its message is "FILE:LINE: cause".
class InputError : public std::runtime_error {
 public:
  InputError(const Place& place, const std::string& cause)
      : std::runtime_error(place.text() + ": " + cause) {}
};

}  // namespace npuport::aclnn_doc
