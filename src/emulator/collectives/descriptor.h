// What a rank means to do. Ranks show each other their descriptors before any data moves, so that a
// disagreement is an error here, where on a cluster it is a hang or a wrong number.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "emulator/collectives/types.h"
#include "emulator/runtime/findings.h"

namespace npuport::collectives {

enum class Kind : int32_t {
  all_reduce,
  reduce,
  reduce_scatter,
  broadcast,
  all_gather,
  scatter,
  all_to_all,
  barrier,
  send,
  receive,
  /// The rank is about to use a communicator on another device. See watch.cpp.
  change_of_device,
  /// An aclnn operator that communicates. The header names it.
  fused_operator,
};

struct Descriptor {
  /// It travels as bytes.
  struct Header {
    Kind kind;
    TypeCode type{};
    Reduction reduction = Reduction::none;
    int32_t root = -1;
    /// The elements that the rank gives or, if it gives none, takes.
    uint64_t count = 0;
    /// Whether the ranks' counts may differ.
    bool uneven = false;
    int32_t device = 0;
    /// The rank in the whole job, which is how users know it.
    int32_t world_rank = 0;
    int32_t line = 0;
    char file[400] = {};
    std::array<char, 48> operator_name{};
  } header;
  /// In an uneven call, the elements that go to each rank, and those that come from each.
  std::vector<uint64_t> sends, receives;

  void set_place(const runtime::Place& place);
  /// "train.py:12", or nothing.
  [[nodiscard]] std::string place() const;

  /// Every descriptor of a communicator of `ranks` packs to the same length.
  [[nodiscard]] std::vector<std::byte> pack(size_t ranks) const;
  static Descriptor unpack(std::span<const std::byte> bytes, size_t ranks);
};

/// The lists that say what each of these ranks is doing, for a diagnostic.
Fields fields_of(std::span<const Descriptor> descriptors);

/// What is wrong with the descriptors of all ranks, or with those of a sender and its receiver.
/// It is the same for whoever asks.
std::optional<Diagnostic> disagreement(std::span<const Descriptor> descriptors);

/// Records the fault at `place`, and throws it.
[[noreturn]] void raise(const Diagnostic& fault, const runtime::Place& place);

}  // namespace npuport::collectives
