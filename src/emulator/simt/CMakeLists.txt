npuport_require(chips emulator/runtime)

# What a port's C++ links to on the emulator. Its kernels run in the port's own headers
# (python/npuport/runtime/include/host), since a port must also run where npuport is not installed.
npuport_library(npuport_simt SHARED)
target_link_libraries(npuport_simt PRIVATE ascendcl npuport_chips)
npuport_toolkit(npuport_simt)
