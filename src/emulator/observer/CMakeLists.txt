npuport_require(chips emulator/runtime)
npuport_find_torch()

npuport_library(npuport_observer SHARED)
target_link_libraries(npuport_observer PRIVATE ascendcl npuport_chips npuport_base npuport::torch Python::Module)
# Reading torch's headers is most of the compile time, so it is done once.
set_target_properties(npuport_observer PROPERTIES UNITY_BUILD ON)
# In torch 2.10 the allocator's options are a static of an inline function, which we must share to change them.
npuport_beside_torch(npuport_observer "npuport_*; _ZZN3c10*getMutableKeys*; _ZGVZN3c10*getMutableKeys*")
npuport_toolkit(npuport_observer)
