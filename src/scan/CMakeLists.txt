npuport_require(chips syntax)
find_package(Threads REQUIRED)

npuport_library(npuport_scan STATIC)
target_link_libraries(npuport_scan PUBLIC npuport_chips npuport_syntax Threads::Threads)
# A rule is a few dozen lines, and would otherwise spend its compile time on these.
target_precompile_headers(npuport_scan PRIVATE
  <algorithm> <map> <optional> <set> <span> <string> <unordered_map> <vector>)

npuport_bindings(scan npuport_scan)
npuport_stub(scan chips diagnostics)
