#include "emulator/ops/serving/exchange.h"

namespace npuport::ops {

std::vector<at::Tensor> exchanged(Group group, at::TensorList parts) {
  runtime::Ranks::Parcels parcels;
  for (In part : parts) {
    const at::Tensor dense = part.contiguous();
    const auto* bytes = static_cast<const std::byte*>(dense.const_data_ptr());
    parcels.emplace_back(bytes, bytes + dense.nbytes());
  }
  at::DimVector shape(parts[0].sizes());
  const int64_t row = c10::multiply_integers(parts[0].sizes().slice(1)) * parts[0].element_size();
  std::vector<at::Tensor> received;
  for (const auto& parcel : group.exchange(std::move(parcels))) {
    shape[0] = row == 0 ? parts[0].size(0) : std::ssize(parcel) / row;
    require(shape[0] * row == std::ssize(parcel), "rank ", received.size(),
            " of the group has rows of another width or dtype");
    const at::Tensor& part = received.emplace_back(at::empty(shape, parts[0].options()));
    std::ranges::copy(parcel, static_cast<std::byte*>(part.mutable_data_ptr()));
  }
  return received;
}

at::Tensor stacked_over(Group group, In own) {
  return at::stack(exchanged(group, std::vector(group.count, own)));
}

}  // namespace npuport::ops
