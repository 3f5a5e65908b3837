#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace npuport::graph {

/// All that is kept of a tensor. A model has few distinct ones, so a trace holds each once.
struct TensorType {
  std::string dtype;  ///< As in Python, less "torch.": "float32".
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  std::string device;
};

/// A tensor that an operator took or gave.
struct TensorUse {
  int value;                 ///< New for an output. For an input, the latest of its sources, or -1.
  std::string slot;          ///< "args[1]", "kwargs['out']", "output[0]".
  int type;                  ///< An index into Trace::types.
  std::vector<int> sources;  ///< The values that an input reads; none if only its shape matters.
};

using Scalar = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>,
                            std::vector<double>, std::vector<bool>>;

/// Where the program stood: a call stack and the innermost module, as indices. -1 is none.
struct Site {
  int stack = -1;
  int module = -1;
};

/// One operator that ran. Those of the namespace "graph" stand for the tensors that come into the
/// trace (input, parameter, buffer, constant) or leave it (output).
struct Operator {
  std::string space;  ///< "aten"
  std::string name;   ///< "addmm.default"
  std::vector<TensorUse> inputs;
  std::vector<TensorUse> outputs;
  std::vector<std::pair<std::string, Scalar>> scalars;  ///< Those that differ from their default.
  Site site;
  bool backward = false;
  int composite = -1;  ///< The outermost composite that it is a part of, in Trace::composites.
};

struct Trace {
  std::vector<TensorType> types;
  std::vector<Operator> operators;  ///< In the order in which they ran.
  /// The calls, such as of `linear`, that torch computed by other operators. Which those are
  /// depends on the device. They have no outputs.
  std::vector<Operator> composites;
};

}  // namespace npuport::graph
