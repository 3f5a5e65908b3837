#include "engine/weights.h"

namespace npuport::engine {

const Tensor& Weights::declare(std::string name, Shape shape, std::optional<at::ScalarType> dtype) {
  entries_.push_back({std::move(name), std::move(shape), dtype, {}});
  return entries_.back().tensor;
}

void Weights::assign(const Tensors& tensors) {
  check_count("weights", tensors, std::ssize(entries_),
              c10::str(entries_.front().name, " to ", entries_.back().name));
  Shapes shapes;
  for (size_t index = 0; index < tensors.size(); ++index) {
    const Entry& entry = entries_[index];
    shapes.check(c10::str("weight ", index, " (", entry.name, ")"), tensors[index], entry.shape,
                 entry.dtype);
  }
  // Detached, so that what the caller later does to its parameters' `data` cannot undo the checks.
  for (size_t index = 0; index < tensors.size(); ++index) {
    entries_[index].tensor = tensors[index].detach();
  }
  shapes_ = shapes;
}

std::vector<std::string> Weights::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const Entry& entry : entries_) names.push_back(entry.name);
  return names;
}

Shapes Weights::shapes() const {
  TORCH_CHECK(shapes_, "it has no weights yet; call set_weight first");
  return shapes_.value();
}

}  // namespace npuport::engine
