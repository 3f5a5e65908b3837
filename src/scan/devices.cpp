#include "scan/devices.h"

#include "base/text.h"

namespace npuport::scan {

bool is_cuda_device(std::string_view text) {
  return text == "cuda" || (text.starts_with("cuda:") && is_digits(text.substr(5)));
}

bool is_nccl_backend(std::string_view text) {
  return is_one_of(text, {"nccl", "NCCL"}) || (contains(text, "cuda:nccl") && !contains(text, " "));
}

bool names_a_device(std::string_view name) {
  return has_word(name, {"device", "devices", "dev"}) || contains(name, "map_location");
}

bool names_a_device_index(std::string_view name) {
  const std::string lowered = lower(name);
  if (is_one_of(after_last(lowered, '_'), {"rank", "gpu", "gpuid"})) return true;
  return has_word(name, {"gpu", "device", "cuda"}) && has_word(name, {"id", "ids", "idx", "index"});
}

}  // namespace npuport::scan
