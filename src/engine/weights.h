#pragma once

#include <deque>
#include <string>

#include "engine/shapes.h"

namespace npuport::engine {

/// A model's weights, in the order in which its blocks declare them.
class Weights {
 public:
  /// The tensor is undefined until assign(). The reference lasts as long as this object.
  const Tensor& declare(std::string name, Shape shape, std::optional<at::ScalarType> dtype = {});

  /// Keeps the tensors, and shares their memory. If one is wrong, it throws and keeps none.
  void assign(const Tensors& tensors);

  [[nodiscard]] std::vector<std::string> names() const;
  /// What the weights settle, to check inputs against. Throws before assign().
  [[nodiscard]] Shapes shapes() const;

 private:
  struct Entry {
    std::string name;
    Shape shape;
    std::optional<at::ScalarType> dtype;
    Tensor tensor;
  };

  std::deque<Entry> entries_;
  std::optional<Shapes> shapes_;
};

/// Declares weights under a module's path: `scope["mlp"]("weight", shape)` is "mlp.weight".
struct Scope {
  Weights& weights;
  std::string path;

  Scope operator[](const std::string& module) const { return {weights, path + module + "."}; }
  Scope operator[](int64_t index) const { return (*this)[std::to_string(index)]; }
  const Tensor& operator()(const char* name, Shape shape,
                           std::optional<at::ScalarType> dtype = {}) const {
    return weights.declare(path + name, std::move(shape), dtype);
  }
};

}  // namespace npuport::engine
