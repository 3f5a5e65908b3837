// A run's findings. Each is recorded at the line of the user's program that is running, once per
// line. Their rules are defined in base/rules/.
#pragma once

#include "base/diagnostic.h"
#include "emulator/runtime/runtime.h"

#pragma GCC visibility push(default)
namespace npuport::runtime {

/// Records something that the user should know, and goes on.
void report(std::string_view rule, const Fields& fields = {});
void report_at(const Place& place, std::string_view rule, const Fields& fields);

/// Records that the chip rejects a call, then throws Error. Under --keep-going it returns instead.
void reject(Status status, std::string_view rule, const Fields& fields = {});

/// Records a finding that the run cannot go on from, and throws Error.
[[noreturn]] void fail_at(const Place& place, Status status, std::string_view rule,
                          const Fields& fields = {});

}  // namespace npuport::runtime
#pragma GCC visibility pop
