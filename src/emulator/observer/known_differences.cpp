// Each was read in the operator's adapter in Ascend/op-plugin, or in its derivatives.yaml.
// The last rows are where the emulator's own operators follow upstream's tests against torch.
#include "emulator/observer/known_differences.h"

#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "emulator/observer/python_stack.h"
#include "emulator/runtime/observer.h"
#include "emulator/runtime/options.h"

namespace npuport::observer {
namespace {

bool called_directly(Values /*inputs*/, bool is_direct) { return is_direct; }

bool asks_for_erf(Values inputs, bool /*is_direct*/) { return inputs[1].toStringView() == "none"; }

/// The other kernel, aclnnGeluV2, takes the form as an argument.
bool launched_plain_gelu(Values /*outputs*/) {
  return runtime::compiles_just_in_time() || runtime::latest_launch() == "aclnnGelu" ||
         runtime::latest_launch() == "Gelu";
}

bool has_other_indices(Values outputs) {
  if (outputs.size() < 2) return false;
  const at::Tensor& indices = outputs[1].toTensor();
  return indices.scalar_type() != at::kLong || indices.sizes() != outputs[0].toTensor().sizes();
}

/// torch computes an adaptive pool's indices even in the function that then drops them.
bool hands_out_other_indices(Values outputs) {
  return has_other_indices(outputs) && !is_within_function("_adaptive_max_pool1d") &&
         !is_within_function("_adaptive_max_pool2d") && !is_within_function("_adaptive_max_pool3d");
}

bool target_wants_gradient(Values inputs, bool /*is_direct*/) {
  return c10::GradMode::is_enabled() && inputs[1].toTensor().requires_grad();
}

/// In autograd's own call a scale of 1 means that nothing was dropped.
bool has_scale_of_one(Values inputs, bool /*is_direct*/) {
  return inputs[2].toDouble() == 1 && torch::autograd::get_current_node() == nullptr;
}

bool has_strided_output(Values inputs, bool /*is_direct*/) {
  return inputs.back().isTensor() && !inputs.back().toTensor().is_contiguous();
}

bool has_strided_batch_of_factors(Values inputs, bool /*is_direct*/) {
  if (!inputs.back().isTensor()) return false;  // It is not the overload with `out`.
  return std::ranges::any_of(inputs.slice(inputs.size() - 2), [](const c10::IValue& value) {
    const at::Tensor& factor = value.toTensor();
    return factor.dim() > 2 && !factor.is_contiguous();
  });
}

bool has_packed_mask(Values outputs) { return outputs[1].toTensor().scalar_type() != at::kBool; }

bool normalises_by_running_statistics(Values inputs, bool is_direct) {
  const auto training = std::ranges::find_if(inputs, &c10::IValue::isBool);
  return is_direct && training != inputs.end() && !training->toBool();
}

bool called_under_jit_compile(Values /*inputs*/, bool is_direct) {
  return is_direct && runtime::compiles_just_in_time();
}

bool has_statistics(Values outputs) { return outputs[1].toTensor().numel() > 0; }

bool has_flat_statistics(Values outputs) {
  return outputs[1].toTensor().dim() != outputs[0].toTensor().dim();
}

bool has_rounded_maximum_norm(Values inputs, bool /*is_direct*/) {
  return std::isinf(inputs[3].toDouble()) &&
         c10::isReducedFloatingType(inputs[4].toTensor().scalar_type());
}

/// A collective's average divides so too, and an integer is then what the program asked for.
bool divides_integers(Values inputs, bool is_direct) {
  const bool has_rounding_mode = inputs.size() > 2;
  return is_direct && !has_rounding_mode &&
         c10::isIntegralType(inputs[0].toTensor().scalar_type(), /*includeBool=*/false);
}

/// The kernel for a tensor divisor raises, as torch does.
bool launched_division_by_number(Values /*outputs*/) {
  return runtime::latest_launch() == "aclnnInplaceDivs";
}

bool has_unequal_batches(Values inputs, bool is_direct) {
  const at::Tensor &left = inputs[0].toTensor(), &right = inputs[1].toTensor();
  return is_direct && left.dim() == 3 && right.dim() == 3 && left.size(0) != right.size(0);
}

/// The rate stands between the number of layers and whether it trains.
bool drops_between_layers(Values inputs, bool /*is_direct*/) {
  const auto* rate = std::ranges::find_if(inputs, &c10::IValue::isDouble);
  return rate != inputs.end() && rate->toDouble() > 0 && std::prev(rate)->toInt() > 1 &&
         std::next(rate)->toBool();
}

bool returned(Values /*outputs*/) { return true; }

constexpr std::string_view kOtherResult = "other-result";

constexpr auto kKnownDifferences = std::to_array<KnownDifference>({
    {"aten::gelu", asks_for_erf, launched_plain_gelu, "gelu-form", "observed"},
    {"aten::lstm", drops_between_layers, nullptr, "ignored-dropout", "observed"},
    {"aten::gru", drops_between_layers, nullptr, "ignored-dropout", "observed"},
    {"aten::max_pool1d_with_indices", called_directly, has_other_indices, kOtherResult,
     "pool-mask"},
    {"aten::max_pool2d_with_indices", called_directly, has_other_indices, kOtherResult,
     "pool-mask"},
    {"aten::max_pool3d_with_indices", called_directly, has_other_indices, kOtherResult,
     "pool-indices"},
    {"aten::adaptive_max_pool1d", called_directly, hands_out_other_indices, kOtherResult,
     "pool-mask"},
    {"aten::adaptive_max_pool2d", called_directly, hands_out_other_indices, kOtherResult,
     "pool-mask"},
    {"aten::adaptive_max_pool3d", called_directly, hands_out_other_indices, kOtherResult,
     "pool-indices"},
    {"aten::binary_cross_entropy_with_logits", target_wants_gradient, nullptr, kOtherResult,
     "target-gradient"},
    {"aten::native_dropout", called_directly, has_packed_mask, kOtherResult, "packed-mask"},
    {"aten::native_dropout_backward", has_scale_of_one, nullptr, kOtherResult, "ignored-mask"},
    {"aten::native_batch_norm", normalises_by_running_statistics, has_statistics, kOtherResult,
     "batch-statistics"},
    {"aten::_native_batch_norm_legit", normalises_by_running_statistics, has_statistics,
     kOtherResult, "batch-statistics"},
    {"aten::native_batch_norm", called_under_jit_compile, returned, kOtherResult, "variance"},
    {"aten::_native_batch_norm_legit", called_under_jit_compile, returned, kOtherResult,
     "variance"},
    {"aten::native_layer_norm", called_under_jit_compile, returned, kOtherResult, "variance"},
    {"aten::native_layer_norm", called_directly, has_flat_statistics, kOtherResult,
     "flat-statistics"},
    {"aten::narrow_copy", has_strided_output, nullptr, kOtherResult, "strided-output"},
    {"aten::lu_unpack", has_strided_batch_of_factors, nullptr, kOtherResult, "strided-output"},
    {"aten::linalg_lu", has_strided_batch_of_factors, nullptr, kOtherResult, "strided-output"},
    {"aten::_cdist_backward", has_rounded_maximum_norm, returned, kOtherResult, "rounded-distance"},
    {"aten::div_", divides_integers, launched_division_by_number, kOtherResult, "integer-division"},
    {"aten::divide_", divides_integers, launched_division_by_number, kOtherResult,
     "integer-division"},
    {"aten::true_divide_", divides_integers, launched_division_by_number, kOtherResult,
     "integer-division"},
    {"aten::bmm", has_unequal_batches, returned, kOtherResult, "broadcast-batch"},
});

}  // namespace

const KnownDifference* find_known_difference(std::string_view name, Values inputs, bool is_direct) {
  const auto* found = std::ranges::find_if(kKnownDifferences, [&](const KnownDifference& known) {
    return known.name == name && known.may_apply(inputs, is_direct);
  });
  return found != kKnownDifferences.end() ? found : nullptr;
}

}  // namespace npuport::observer
