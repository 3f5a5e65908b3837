#include "scan/analysis/conditions.h"

#include <algorithm>

#include "scan/libraries.h"

namespace npuport::scan {
namespace {

using Value = std::optional<bool>;

Value negated(Value value) { return value ? Value(!*value) : std::nullopt; }

/// Whether a name that comes from an import tells that the feature is there.
bool is_probe(std::string_view name, Feature feature) {
  const std::string_view last = after_last(name, '.');
  if (is_under(name, "npu_compat")) {
    return feature == Feature::accelerator && !is_one_of(last, {"DEVICE", "BACKEND", "get_device"});
  }
  if (has_word(last, {"no", "not", "disable", "disabled", "skip"})) return false;
  const bool is_npu = is_under(name, "torch_npu") || is_under(name, "torch.npu") ||
                      has_word(last, {"npu", "hccl"}) ||
                      (has_word(last, {"ascend"}) && has_word(last, {"available", "platform"}));
  const bool is_cuda = is_under(name, "torch.cuda") || has_word(last, {"cuda", "gpu", "nccl"});
  switch (feature) {
    case Feature::npu:
      return is_npu;
    case Feature::cuda:
      return is_cuda;
    case Feature::accelerator:
      return is_npu || is_cuda || is_under(name, "torch.accelerator");
    case Feature::library:
      return !is_cuda && (is_one_of(last, {"find_spec", "TYPE_CHECKING"}) ||
                          has_word(last, {"available", "has", "have", "installed"}));
  }
  return false;
}

/// Whether the string names the feature: a device, a backend, a module or a variable of its own.
bool is_label(std::string_view text, Feature feature) {
  const std::string type = lower(before_first(text, ':'));
  const bool is_npu = is_one_of(type, {"npu", "hccl", "torch_npu", "torch-npu", "is_npu"}) ||
                      text.starts_with("ASCEND_") || text.starts_with("Ascend");
  const bool is_cuda = is_one_of(type, {"cuda", "gpu", "is_cuda"});
  return feature == Feature::npu    ? is_npu
         : feature == Feature::cuda ? is_cuda || type == "nccl"
                                    : feature == Feature::accelerator && (is_npu || is_cuda);
}

class Evaluator {
 public:
  Evaluator(const PythonFile& file, Feature feature, bool is_present, bool follows_flow = true)
      : file_(file), feature_(feature), is_present_(is_present), follows_flow_(follows_flow) {}

  Answer answer(Node condition) {
    const Value value = evaluate(condition);
    return {is_tested_, value};
  }

 private:
  Value evaluate(Node node) {
    node = unwrap(node);
    if (!node || --budget_ < 0) return std::nullopt;
    if (node.is("not_operator")) return negated(evaluate(node.child(0)));
    if (node.is("boolean_operator")) {
      const bool deciding = operator_after(node.child(0)) == "or";
      const Value left = evaluate(node.child(0)), right = evaluate(node.last_child());
      if (left == deciding || right == deciding) return deciding;
      return left && right ? Value(!deciding) : std::nullopt;
    }
    if (node.is("comparison_operator")) return compare(node);
    if (node.is({"generator_expression", "list_comprehension"})) return evaluate(node["body"]);

    const Call* call = file_.call_at(node);
    if (is_test(call ? call->function : node) || (call && asks_by_label(*call))) return tested();
    if (call && is_one_of(call->function.text(), {"all", "any", "bool"}))
      return evaluate(call->positional(0));
    return follows_flow_ ? evaluate_flag(node) : std::nullopt;
  }

  Value tested() {
    is_tested_ = true;
    return is_present_;
  }

  bool is_test(Node node) const {
    const std::string name = file_.names.resolve(node);
    // What the project itself calls is_npu_available() is a guess, and must keep no code from a
    // port.
    const bool is_known = is_under(name, "torch_npu") || find_library(name, file_.target());
    if (feature_ == Feature::npu && !is_known && node.is("identifier")) return false;
    if (is_probe(name, feature_)) return feature_ != Feature::npu || is_known;
    // With no binding, it comes from a star import.
    if (node.is("identifier"))
      return file_.names.reaching(node).empty() && is_probe(node.text(), feature_);
    const std::string_view property = node["attribute"].text();
    return is_one_of(property, {"is_npu", "is_cuda"}) && is_label(property, feature_) &&
           file_.flow.steps(node).empty();
  }

  /// `hasattr(torch, "npu")`, `device.startswith("cuda")`, `is_installed("torch_npu")`
  bool asks_by_label(const Call& call) const {
    return has_label(call.positional(is_one_of(call.method, {"hasattr", "getattr"}) ? 1 : 0));
  }

  /// Whether `node` is a constant that names the feature, or a collection that has one.
  bool has_label(Node node) const {
    node = unwrap(node);
    if (node.is({"tuple", "list", "set"})) {
      bool has_one = false;
      for (const Node element : node.children()) {
        // Without the feature, `in ("cuda", "cpu")` may still hold.
        if (!is_present_ && literal(element) == "cpu") return false;
        has_one |= has_label(element);
      }
      return has_one;
    }
    if (const Call* call = file_.call_at(node)) {
      return is_one_of(call->name, {"torch.device", "npu_compat.get_device"}) &&
             has_label(call->positional(0));
    }
    if (node.is("string")) {
      const std::string_view body = string_body(node);
      return is_label(body.starts_with("{npu_compat.ACCELERATOR}") ? "npu" : body, feature_) &&
             (feature_ == Feature::accelerator || !body.starts_with('{'));
    }
    // An enum's member, `Backend.HCCL`, or a constant of the file's.
    const std::string_view member = node["attribute"].text();
    if (is_one_of(member, {"NPU", "HCCL", "CUDA", "GPU", "NCCL"}))
      return is_label(member, feature_);
    if (member == "ACCELERATOR") return is_probe(file_.names.resolve(node), feature_);
    if (!follows_flow_ || !node.is("identifier")) return false;
    const std::vector<Node> values = file_.flow.steps(node);
    return values.size() == 1 && values[0].is("string") && has_label(values[0]);
  }

  Value compare(Node comparison) {
    if (comparison.child_count() != 2) return std::nullopt;
    const Node left = comparison.child(0), right = comparison.last_child();
    const std::string_view sign = operator_after(left);
    const bool is_equal = is_one_of(sign, {"==", "is", "in"});
    const bool is_unequal = is_one_of(sign, {"!=", "is not", "not in"});
    if ((is_equal || is_unequal) && (has_label(left) || has_label(right)))
      return is_equal ? tested() : negated(tested());

    // A probe against a constant: `find_spec(name) is not None`, `device_count() > 0`.
    const Value probe = evaluate(left);
    const bool is_nothing = right.is({"none", "false"}) || right.text() == "0";
    if (is_equal || is_unequal)
      return is_nothing || right.is("true") ? (is_equal == is_nothing ? negated(probe) : probe)
                                            : std::nullopt;
    if (sign == ">" || sign == ">=") return is_nothing || probe == false ? probe : std::nullopt;
    return std::nullopt;
  }

  /// A variable, or a function of the file's: every value that it can have must say the same.
  Value evaluate_flag(Node node) {
    Value agreed;
    for (const Node source : file_.flow.steps(node)) {
      if (source.is({"false", "none"})) continue;  // What it is until a test says otherwise.
      if (source.is("identifier") && !is_variable_use(source)) return std::nullopt;
      const Value value = !source.is("true")        ? evaluate(source)
                          : is_set_by_probe(source) ? tested()
                                                    : std::nullopt;
      if (!value || (agreed && agreed != value)) return std::nullopt;
      agreed = value;
    }
    return agreed;
  }

  /// Whether `True` is reached only after an import, or a test, that shows the feature.
  bool is_set_by_probe(Node truth) {
    for (Node inner = truth, outer = truth.parent(); outer; inner = outer, outer = outer.parent()) {
      if (inner.field() == "consequence" && evaluate(outer["condition"]) == is_present_)
        return true;
      if (!outer.is("try_statement") || inner.is({"except_clause", "finally_clause"})) continue;
      if (imports_feature(outer["body"])) return true;
    }
    return false;
  }

  bool imports_feature(Node block) const {
    if (feature_ == Feature::library) {
      for (const Node node : block.walk()) {
        if (is_one_of(name_of(node["function"]), {"import_module", "__import__"})) return true;
      }
    }
    return std::ranges::any_of(file_.names.imports(), [&](const Import& import) {
      return block.contains(import.statement) &&
             (feature_ == Feature::library || is_probe(import.path, feature_));
    });
  }

  const PythonFile& file_;
  Feature feature_;
  bool is_present_;
  bool follows_flow_;
  bool is_tested_ = false;
  int budget_ = 128;  // Of nodes to look at. It also ends a flag that depends on itself.
};

}  // namespace

Answer evaluate_with(const PythonFile& file, Node condition, Feature feature) {
  return Evaluator(file, feature, /*is_present=*/true).answer(condition);
}

Answer evaluate_without(const PythonFile& file, Node condition, Feature feature) {
  return Evaluator(file, feature, /*is_present=*/false).answer(condition);
}

bool needs_cuda_in_itself(const PythonFile& file, Node condition) {
  Evaluator evaluator(file, Feature::cuda, /*is_present=*/false, /*follows_flow=*/false);
  return evaluator.answer(condition).value == false;
}

bool uses_npu(const PythonFile& file) {
  const auto is_npu = [](std::string_view name) { return is_probe(name, Feature::npu); };
  return std::ranges::any_of(file.names.imports(), is_npu, &Import::path) ||
         std::ranges::any_of(file.references, is_npu, &Reference::name);
}

}  // namespace npuport::scan
