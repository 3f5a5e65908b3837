#include "emulator/collectives/descriptor.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace npuport::collectives {
namespace {

using Header = Descriptor::Header;

constexpr std::array kind_names = {"all-reduce", "reduce",  "reduce-scatter", "broadcast",
                                   "all-gather", "scatter", "all-to-all",     "barrier",
                                   "send",       "receive"};

/// What the ranks disagree on, or nothing.
Fields subject_of_disagreement(std::span<const Descriptor> descriptors) {
  const auto differ = [&](auto field) {
    return std::ranges::any_of(descriptors, [&](const Descriptor& descriptor) {
      return descriptor.header.*field != descriptors.front().header.*field;
    });
  };
  const bool is_transfer = descriptors.front().header.kind == Kind::send &&
                           descriptors.back().header.kind == Kind::receive;
  if ((differ(&Header::kind) && !is_transfer) || differ(&Header::operator_name)) {
    return {{"case", "collective"}};
  }
  if (differ(&Header::type)) return {{"case", "dtype"}};
  if (differ(&Header::reduction)) return {{"case", "reduction"}};
  if (differ(&Header::root)) return {{"case", "root"}};
  if (differ(&Header::uneven)) return {{"case", "uneven"}};
  if (!descriptors.front().header.uneven) {
    return differ(&Header::count) ? Fields{{"case", "count"}} : Fields{};
  }
  for (size_t from = 0; from < descriptors.size(); ++from) {
    for (size_t to = 0; to < descriptors.size(); ++to) {
      const uint64_t sent = descriptors[from].sends[to];
      const uint64_t expected = descriptors[to].receives[from];
      if (sent == expected) continue;
      return {{"case", "count"},
              {"sender", descriptors[from].header.world_rank},
              {"sent", std::to_string(sent)},
              {"receiver", descriptors[to].header.world_rank},
              {"expected", std::to_string(expected)}};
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
  return header.line == 0 ? "" : c10::str(header.file, ":", header.line);
}

Fields fields_of(std::span<const Descriptor> descriptors) {
  Fields fields;
  const auto add = [&](const char* name, std::string_view item) {
    fields[name].is_list = true;
    fields[name].items.emplace_back(item);
  };
  for (const Descriptor& descriptor : descriptors) {
    const Header& header = descriptor.header;
    const bool is_hccl = header.kind < Kind::change_of_device;
    const bool has_data = is_hccl && header.kind != Kind::barrier;
    add("ranks", std::to_string(header.world_rank));
    add("places", descriptor.place());
    add("devices", std::to_string(header.device));
    add("calls",
        is_hccl ? kind_names.at(static_cast<size_t>(header.kind)) : header.operator_name.data());
    add("reductions",
        has_data && header.reduction != Reduction::none ? name_of(header.reduction) : "");
    add("counts", has_data ? std::to_string(header.count) : "");
    add("dtypes", has_data ? element_type(header.type).name : "");
    add("roots", header.root >= 0 ? std::to_string(header.root) : "");
  }
  return fields;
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

std::optional<Diagnostic> disagreement(std::span<const Descriptor> descriptors) {
  Fields subject = subject_of_disagreement(descriptors);
  if (subject.empty()) return std::nullopt;
  const bool changes_device = std::ranges::any_of(descriptors, [](const Descriptor& descriptor) {
    return descriptor.header.kind == Kind::change_of_device;
  });
  if (changes_device) subject = {{"case", "changed"}};
  subject.merge(fields_of(descriptors));
  return Diagnostic{
      changes_device ? "wrong-device" : "collective-mismatch", {}, std::move(subject)};
}

void raise(const Diagnostic& fault, const runtime::Place& place) {
  runtime::fail_at(place, runtime::Status::invalid_argument, fault.rule, fault.fields);
}

}  // namespace npuport::collectives
