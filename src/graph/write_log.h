#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace npuport::graph {

/// The bytes of a storage that one tensor views.
class Region {
 public:
  struct Run {
    int64_t begin;
    int64_t end;
  };

  /// A view in more pieces than this is known by its bounds alone.
  static constexpr int64_t kMaxRuns = 1 << 16;

  /// `offset` and `strides` count elements.
  Region(int64_t element_size, int64_t offset, std::span<const int64_t> sizes,
         std::span<const int64_t> strides);

  std::span<const Run> runs() const { return runs_; }
  /// Whether the runs hold nothing but the view.
  bool exact() const { return exact_; }

 private:
  std::vector<Run> runs_;
  bool exact_ = true;
};

/// Which value each byte of one storage holds. A value is one output of one operator.
class WriteLog {
 public:
  void write(const Region& region, int value);

  /// The values that a reader of `region` sees, in rising order. Where a region is not exact this
  /// may name too many, but never too few.
  std::vector<int> read(const Region& region) const;

 private:
  struct Segment {
    int64_t end;
    std::vector<int> values;  ///< More than one only after a write that was not exact.
  };

  /// Makes `position` the start of a segment, and gives that segment.
  std::map<int64_t, Segment>::iterator cut(int64_t position);

  /// By their first byte, with no gap between them.
  std::map<int64_t, Segment> segments_{{0, {INT64_MAX, {}}}};
};

}  // namespace npuport::graph
