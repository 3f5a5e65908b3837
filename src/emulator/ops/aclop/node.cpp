#include "emulator/ops/aclop/node.h"

#include <c10/util/strides.h>

#include <algorithm>

#include "emulator/ops/aclop/format.h"
#include "emulator/ops/core/hidden.h"

namespace npuport::ops::aclop {
namespace {

constinit const Definition* first_definition = nullptr;

/// torch_npu often gives an output's elements in another shape than the result's, so only their
/// number is checked.
void write(In result, const TensorDescriptor& target) {
  require(result.numel() == c10::multiply_integers(target.sizes), "an output has the shape ",
          Ints(target.sizes), ", and the result ", result.sizes());
  const at::Tensor shaped = result.reshape(target.sizes);
  if (is_tiled(target.format)) return tile(shaped, target);
  const Output view{target.view()};
  view.copy_(view.overlaps(shaped) ? shaped.clone() : shaped);
}

}  // namespace

Node::Node(std::string_view name, std::span<const Port> inputs, std::span<const Port> outputs,
           const Attributes& attributes)
    : name_(name), outputs_(outputs), attributes_(attributes) {
  for (const Port& input : inputs) values_.push_back(input ? values_of(*input) : at::Tensor());
}

In Node::operator[](size_t index) const {
  static const at::Tensor absent;
  return index < values_.size() ? values_[index] : absent;
}

std::vector<int64_t> Node::ints(size_t index) const {
  const at::Tensor values = (*this)[index].to(at::kLong).contiguous();
  const auto* first = values.const_data_ptr<int64_t>();
  return {first, first + values.numel()};
}

const Attribute& Node::find(const char* attribute) {
  const auto found = attributes_.find(attribute);
  if (found == attributes_.end()) not_emulated(c10::str("without the attribute ", attribute));
  read_.insert(found->first);
  return found->second;
}

double Node::real(const char* attribute) {
  const auto* whole = std::get_if<int64_t>(&find(attribute));
  return whole != nullptr ? static_cast<double>(*whole) : get<double>(attribute);
}

void Node::implied(std::initializer_list<const char*> attributes) {
  read_.insert(attributes.begin(), attributes.end());
}

TensorDescriptor& Node::output(size_t index) const {
  require(index < outputs_.size() && outputs_[index], "the output ", index, " is missing");
  return *outputs_[index];
}

void Node::give_all(at::TensorList results) {
  if (outputs_.size() > results.size())
    not_emulated(c10::str("with ", outputs_.size(), " outputs"));
  for (const size_t i : each(outputs_)) {
    if (outputs_[i] && results[i].defined()) write(results[i], *outputs_[i]);
  }
}

void Node::give_resized(In result) { DynamicOutput{&output(0)} = result; }

bool Node::is_tiled_output() const { return is_tiled(output(0).format); }

void Node::finish() const {
  for (const auto& [attribute, value] : attributes_) {
    // A leading underscore marks a hint to the compiler, such as which engine to use.
    if (!attribute.starts_with('_') && !read_.contains(attribute)) {
      not_emulated("with the attribute " + attribute);
    }
  }
}

void Node::not_emulated(std::string_view which_case) const {
  runtime::not_emulated(c10::str("the aclop operator ", name_, " ", which_case));
}

Definition::Definition(std::string_view name, void (*body)(Node&)) noexcept
    : name(name), body(body), next(std::exchange(first_definition, this)) {}

const Definition* Definition::find(std::string_view name) {
  const Definition* definition = first_definition;
  while (definition != nullptr && definition->name != name) definition = definition->next;
  return definition;
}

void Definition::run(std::span<const Port> inputs, std::span<const Port> outputs,
                     const Attributes& attributes) const {
  // torch_npu passes inputs for an empty result that ATen would reject, such as none at all.
  const auto is_empty = [](const Port& port) {
    return port && c10::multiply_integers(port->sizes) == 0;
  };
  if (!outputs.empty() && std::ranges::all_of(outputs, is_empty)) return;
  const Hidden hidden;
  try {
    Node node(name, inputs, outputs, attributes);
    body(node);
    node.finish();
  } catch (const c10::NotImplementedError&) {
    runtime::not_emulated(c10::str("the aclop operator ", name, " with these dtypes"));
  } catch (const c10::Error& error) {
    throw runtime::Error(runtime::Status::operator_invalid_argument,
                         c10::str(name, ": ", error.what_without_backtrace()));
  }
}

}  // namespace npuport::ops::aclop
