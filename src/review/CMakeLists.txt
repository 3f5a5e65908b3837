npuport_require(chips syntax)
find_package(Threads REQUIRED)

npuport_library(npuport_review STATIC)
target_link_libraries(npuport_review PUBLIC npuport_chips npuport_syntax Threads::Threads)
# A rule is a few dozen lines, and would otherwise spend its compile time on these.
target_precompile_headers(npuport_review PRIVATE
  <algorithm> <map> <optional> <set> <span> <string> <unordered_map> <vector>)

npuport_bindings(review npuport_review)
