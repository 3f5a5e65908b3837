#include "emulator/collectives/descriptor.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"

namespace npuport::collectives {
namespace {

using Header = Descriptor::Header;

constexpr std::array kind_names = {"all-reduce", "reduce",  "reduce-scatter", "broadcast",
                                   "all-gather", "scatter", "all-to-all",     "barrier",
                                   "send",       "receive"};

/// What the ranks disagree on, or nothing.
std::string subject_of_disagreement(std::span<const Descriptor> descriptors) {
  const auto differ = [&](auto field) {
    return std::ranges::any_of(descriptors, [&](const Descriptor& descriptor) {
      return descriptor.header.*field != descriptors.front().header.*field;
    });
  };
  const bool is_transfer = descriptors.front().header.kind == Kind::send &&
                           descriptors.back().header.kind == Kind::receive;
  if (differ(&Header::kind) && !is_transfer) return "which collective to run";
  if (differ(&Header::type)) return "the dtype";
  if (differ(&Header::reduction)) return "the reduction";
  if (differ(&Header::root)) return "the root";
  if (differ(&Header::uneven)) return "whether the parts are of one size";
  if (!descriptors.front().header.uneven) return differ(&Header::count) ? "the count" : "";
  for (size_t from = 0; from < descriptors.size(); ++from) {
    for (size_t to = 0; to < descriptors.size(); ++to) {
      const uint64_t sent = descriptors[from].sends[to];
      const uint64_t expected = descriptors[to].receives[from];
      if (sent == expected) continue;
      return c10::str("the count (rank ", descriptors[from].header.world_rank, " sends ", sent,
                      " elements to rank ", descriptors[to].header.world_rank, ", which expects ",
                      expected, ")");
    }
  }
  return {};
}

}  // namespace

void Descriptor::set_place(const runtime::Place& place) {
  // The end of a long path says more than its start.
  const size_t room = sizeof header.file - 1;
  place.file.copy(header.file, room, place.file.size() - std::min(room, place.file.size()));
  header.line = place.line;
}

std::string Descriptor::place() const {
  return header.line == 0 ? "an unknown line" : c10::str(header.file, ":", header.line);
}

std::string Descriptor::text() const {
  std::string text = c10::str("rank ", header.world_rank, " ");
  if (header.kind == Kind::change_of_device) {
    return text + c10::str("passes a tensor on npu:", header.device, " at ", place());
  }
  text += c10::str("calls ", kind_names.at(static_cast<size_t>(header.kind)));
  if (header.kind != Kind::barrier) {
    if (header.reduction != Reduction::none) text += c10::str(" (", name_of(header.reduction), ")");
    text += c10::str(" on ", header.count, " ", element_type(header.type).name);
  }
  if (header.root >= 0) text += c10::str(" with root ", header.root);
  return text + " at " + place();
}

std::vector<std::byte> Descriptor::pack(size_t ranks) const {
  std::vector<std::byte> bytes(sizeof header + 2 * ranks * sizeof(uint64_t));
  std::memcpy(bytes.data(), &header, sizeof header);
  if (header.uneven) {
    const auto rest = std::ranges::copy(std::as_bytes(std::span(sends)), &bytes[sizeof header]).out;
    std::ranges::copy(std::as_bytes(std::span(receives)), rest);
  }
  return bytes;
}

Descriptor Descriptor::unpack(std::span<const std::byte> bytes, size_t ranks) {
  Descriptor descriptor{
      .header{}, .sends = std::vector<uint64_t>(ranks), .receives = descriptor.sends};
  const size_t length = ranks * sizeof(uint64_t);
  std::memcpy(&descriptor.header, bytes.data(), sizeof(Header));
  std::memcpy(descriptor.sends.data(), &bytes[sizeof(Header)], length);
  std::memcpy(descriptor.receives.data(), &bytes[sizeof(Header) + length], length);
  return descriptor;
}

std::optional<Fault> disagreement(std::span<const Descriptor> descriptors) {
  const std::string subject = subject_of_disagreement(descriptors);
  if (subject.empty()) return std::nullopt;
  std::string calls;
  for (const Descriptor& descriptor : descriptors)
    calls += (calls.empty() ? "" : "; ") + descriptor.text();
  if (std::ranges::any_of(descriptors, [](const Descriptor& descriptor) {
        return descriptor.header.kind == Kind::change_of_device;
      })) {
    return Fault{
        "wrong-device",
        "A tensor is not on the device that its rank has used with this group: " + calls + "."};
  }
  return Fault{"collective-mismatch",
               concat({"The ranks disagree on ", subject, ": ", calls, "."})};
}

void raise(const Fault& fault, const runtime::Place& place) {
  runtime::report_at(place, fault.rule, fault.message);
  throw runtime::Error(runtime::Status::invalid_argument, fault.message);
}

}  // namespace npuport::collectives
