#include "graph/write_log.h"

#include <algorithm>
#include <utility>

namespace npuport::graph {

Region::Region(int64_t element_size, int64_t offset, std::span<const int64_t> sizes,
               std::span<const int64_t> strides) {
  // An empty tensor counts as one element, so that it too has a producer.
  std::vector<std::pair<int64_t, int64_t>> axes;  // Stride in bytes, and size.
  if (std::ranges::find(sizes, 0) == sizes.end()) {
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] > 1) axes.emplace_back(strides[i] * element_size, sizes[i]);
    }
  }
  std::ranges::sort(axes);

  // Axes that leave no gap lengthen the run; each of the others repeats it.
  int64_t length = element_size;
  auto axis = axes.begin();
  for (; axis != axes.end() && axis->first <= length; ++axis) {
    length += axis->first * (axis->second - 1);
  }
  const int64_t begin = offset * element_size;
  runs_ = {{begin, begin + length}};
  for (; axis != axes.end(); ++axis) {
    const auto [stride, size] = *axis;
    const size_t count = runs_.size();
    exact_ = exact_ && std::cmp_less_equal(count * size, kMaxRuns);
    if (!exact_) {
      runs_ = {{begin, runs_.back().end + (stride * (size - 1))}};
      continue;
    }
    for (int64_t step = stride; step < stride * size; step += stride) {
      for (size_t i = 0; i < count; ++i) {
        runs_.push_back({runs_[i].begin + step, runs_[i].end + step});
      }
    }
  }
}

std::map<int64_t, WriteLog::Segment>::iterator WriteLog::cut(int64_t position) {
  const auto holder = std::prev(segments_.upper_bound(position));
  if (holder->first == position) return holder;
  const auto rest = segments_.emplace_hint(std::next(holder), position, holder->second);
  holder->second.end = position;
  return rest;
}

void WriteLog::write(const Region& region, int value) {
  for (const auto [begin, end] : region.runs()) {
    const auto first = cut(begin);
    const auto last = cut(end);
    if (region.exact()) {
      first->second = {end, {value}};
      segments_.erase(std::next(first), last);
    } else {
      std::for_each(first, last, [&](auto& entry) { entry.second.values.push_back(value); });
    }
  }
}

std::vector<int> WriteLog::read(const Region& region) const {
  std::vector<int> values;
  for (const auto [begin, end] : region.runs()) {
    for (auto at = std::prev(segments_.upper_bound(begin));
         at != segments_.end() && at->first < end; ++at) {
      values.insert(values.end(), at->second.values.begin(), at->second.values.end());
    }
  }
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

}  // namespace npuport::graph
