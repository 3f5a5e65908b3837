#include "emulator/collectives/intent.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"

namespace npuport::collectives {
namespace {

using Header = Intent::Header;

constexpr std::array kind_names = {"all-reduce", "reduce",  "reduce-scatter", "broadcast",
                                   "all-gather", "scatter", "all-to-all",     "barrier",
                                   "send",       "receive"};

/// What the ranks disagree on, or nothing.
std::string subject_of_disagreement(std::span<const Intent> intents) {
  const auto differ = [&](auto field) {
    return std::ranges::any_of(intents, [&](const Intent& intent) {
      return intent.header.*field != intents.front().header.*field;
    });
  };
  const bool is_transfer =
      intents.front().header.kind == Kind::send && intents.back().header.kind == Kind::receive;
  if (differ(&Header::kind) && !is_transfer) return "which collective to run";
  if (differ(&Header::type)) return "the dtype";
  if (differ(&Header::reduction)) return "the reduction";
  if (differ(&Header::root)) return "the root";
  if (differ(&Header::uneven)) return "whether the parts are of one size";
  if (!intents.front().header.uneven) return differ(&Header::count) ? "the count" : "";
  for (size_t from = 0; from < intents.size(); ++from) {
    for (size_t to = 0; to < intents.size(); ++to) {
      const uint64_t sent = intents[from].sends[to];
      const uint64_t expected = intents[to].receives[from];
      if (sent == expected) continue;
      return c10::str("the count (rank ", intents[from].header.world_rank, " sends ", sent,
                      " elements to rank ", intents[to].header.world_rank, ", which expects ",
                      expected, ")");
    }
  }
  return {};
}

}  // namespace

void Intent::set_place(const runtime::Place& place) {
  // The end of a long path says more than its start.
  const size_t room = sizeof header.file - 1;
  place.file.copy(header.file, room, place.file.size() - std::min(room, place.file.size()));
  header.line = place.line;
}

std::string Intent::place() const {
  return header.line == 0 ? "an unknown line" : c10::str(header.file, ":", header.line);
}

std::string Intent::text() const {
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

std::vector<std::byte> Intent::pack(size_t ranks) const {
  std::vector<std::byte> bytes(sizeof header + 2 * ranks * sizeof(uint64_t));
  std::memcpy(bytes.data(), &header, sizeof header);
  if (header.uneven) {
    const auto rest = std::ranges::copy(std::as_bytes(std::span(sends)), &bytes[sizeof header]).out;
    std::ranges::copy(std::as_bytes(std::span(receives)), rest);
  }
  return bytes;
}

Intent Intent::unpack(std::span<const std::byte> bytes, size_t ranks) {
  Intent intent{.header{}, .sends = std::vector<uint64_t>(ranks), .receives = intent.sends};
  const size_t length = ranks * sizeof(uint64_t);
  std::memcpy(&intent.header, bytes.data(), sizeof(Header));
  std::memcpy(intent.sends.data(), &bytes[sizeof(Header)], length);
  std::memcpy(intent.receives.data(), &bytes[sizeof(Header) + length], length);
  return intent;
}

std::optional<Fault> disagreement(std::span<const Intent> intents) {
  const std::string subject = subject_of_disagreement(intents);
  if (subject.empty()) return std::nullopt;
  std::string calls;
  for (const Intent& intent : intents) calls += (calls.empty() ? "" : "; ") + intent.text();
  if (std::ranges::any_of(intents, [](const Intent& intent) {
        return intent.header.kind == Kind::change_of_device;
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
