#include "emulator/collectives/transport.h"

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>

#include <cstring>
#include <iostream>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

namespace npuport::collectives {
namespace {

at::Tensor view_of(Bytes bytes, at::ScalarType type) {
  const auto count = static_cast<int64_t>(bytes.size() / at::elementSize(type));
  return at::from_blob(bytes.data(), {count}, at::TensorOptions(at::kCPU).dtype(type));
}

c10d::ReduceOp gloo_operation(Reduction reduction) {
  using Op = c10d::ReduceOp;
  constexpr std::array operations = {Op::SUM, Op::PRODUCT, Op::MAX, Op::MIN};
  return operations.at(static_cast<size_t>(reduction));
}

}  // namespace

Transport::Transport(const c10::intrusive_ptr<c10d::Store>& store, int rank, int size,
                     const std::string& address, std::chrono::milliseconds timeout)
    : rank_(rank) {
  auto options = c10d::ProcessGroupGloo::Options::create(timeout);
  options->devices = {c10d::ProcessGroupGloo::createDeviceForHostname(address)};
  options->threads = 1;
  // The Gloo of torch 2.10 announces its connections there, amid the program's own output.
  std::cout.setstate(std::ios::failbit);
  const auto restore = c10::make_scope_exit([] { std::cout.clear(); });
  gloo_ = c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, size, options);
}

Transport::~Transport() = default;

void Transport::exchange(std::span<const Message> sends, std::span<const Message> receives,
                         int tag) const {
  std::vector<int> lost;
  std::string cause;
  // One lost peer must not stop us from serving the others, or they would blame us.
  const auto attempt = [&](int peer, const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      if (std::ranges::find(lost, peer) == lost.end()) lost.push_back(peer);
      cause = error.what();
    }
  };
  std::vector<std::pair<int, c10::intrusive_ptr<c10d::Work>>> works;
  const auto post = [&](std::span<const Message> messages, auto direction) {
    for (const auto& [peer, bytes] : messages) {
      if (peer == rank_ || bytes.empty()) continue;
      std::vector tensors{view_of(bytes, at::kByte)};
      attempt(peer, [&] { works.emplace_back(peer, ((*gloo_).*direction)(tensors, peer, tag)); });
    }
  };
  post(receives, &c10d::Backend::recv);
  post(sends, &c10d::Backend::send);

  const auto from = std::ranges::find(sends, rank_, &Message::peer);
  const auto to = std::ranges::find(receives, rank_, &Message::peer);
  if (from != sends.end() && to != receives.end() && !to->bytes.empty()) {
    std::memmove(to->bytes.data(), from->bytes.data(), to->bytes.size());
  }
  for (const auto& [peer, work] : works) attempt(peer, [&] { work->wait(); });
  if (!lost.empty()) throw Lost(std::move(lost), cause);
}

void Transport::all_reduce(Bytes values, const ElementType& type, Reduction reduction) const {
  const auto reduce = [&](const at::Tensor& tensor) {
    std::vector tensors{tensor};
    c10d::AllreduceOptions options;
    options.reduceOp = gloo_operation(reduction);
    try {
      gloo_->allreduce(tensors, options)->wait();
    } catch (const std::exception& error) {
      throw Lost({}, error.what());
    }
    return tensor;
  };
  // Gloo has neither int16 nor uint64.
  if (type.reduced_as == at::kShort) {
    const at::Tensor tensor = view_of(values, at::kShort);
    tensor.copy_(reduce(tensor.to(at::kInt)));
  } else if (type.reduced_as == at::kUInt64) {
    // With the top bit flipped, signed order is unsigned order.
    const bool compares = reduction == Reduction::max || reduction == Reduction::min;
    const int64_t flip = compares ? std::numeric_limits<int64_t>::min() : 0;
    reduce(view_of(values, at::kLong).bitwise_xor_(flip)).bitwise_xor_(flip);
  } else {
    reduce(view_of(values, type.reduced_as));
  }
}

}  // namespace npuport::collectives
