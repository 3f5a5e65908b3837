#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "chips/chip.h"

namespace npuport::runtime {

/// The machine that this process sees, from the variables that `npuport run` sets.
struct Settings {
  chips::Chip chip;
  std::vector<int> visible_devices;  ///< Physical numbers, in the program's order.
  uint64_t memory = 0;               ///< A device's bytes.
  bool keep_going = false;
  std::string records;  ///< The folder for findings and counters; empty for none.
};

/// Read at first use, so a program may still choose its visible devices after importing torch.
const Settings& settings();

}  // namespace npuport::runtime
