npuport_require(chips)
npuport_find_torch()

# npuport_toolkit(TARGET...): installs shared libraries where torch_npu looks for CANN's.
function(npuport_toolkit)
  npuport_find_torch()
  set_property(TARGET ${ARGN} APPEND PROPERTY INSTALL_RPATH "$ORIGIN" "$ORIGIN/../../../../../torch/lib")
  install(TARGETS ${ARGN} LIBRARY DESTINATION ${NPUPORT_TORCH_DIR}/toolkit/lib64)
endfunction()

# npuport_toolkit_aliases(TARGET NAME...): empty libraries, in which a look-up reaches TARGET.
function(npuport_toolkit_aliases target)
  file(CONFIGURE OUTPUT empty.c CONTENT "")
  foreach(library IN LISTS ARGN)
    add_library(${library} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
    target_link_libraries(${library} PRIVATE -Wl,--no-as-needed ${target})
    npuport_toolkit(${library})
  endforeach()
endfunction()

npuport_library(ascendcl SHARED)
target_link_libraries(ascendcl PRIVATE npuport_chips)
npuport_toolkit(ascendcl)

# The releases that the emulator says it is.
set(cann_version 9.0.0)
target_compile_definitions(ascendcl PRIVATE NPUPORT_CANN_VERSION="${cann_version}" NPUPORT_DRIVER_VERSION="25.5.0")
file(CONFIGURE OUTPUT ascend_toolkit_install.info
  CONTENT "package_name=Ascend-cann-toolkit\nversion=${cann_version}\narch=${CMAKE_SYSTEM_PROCESSOR}\nos=linux\n")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ascend_toolkit_install.info
  DESTINATION ${NPUPORT_TORCH_DIR}/toolkit/${CMAKE_SYSTEM_PROCESSOR}-linux)

# torch_npu will not load without these libraries. What it calls of them is in unsupported.cpp.
npuport_toolkit_aliases(ascendcl acl_tdt_channel ge_runner graph msprofiler)

# torch.profiler loads this one.
npuport_toolkit_aliases(ascendcl mspti)

# torch_npu counts devices through the driver, since it keeps the first count that the runtime gives.
npuport_toolkit_aliases(ascendcl ascend_hal)

# It also wants these folders, and a wheel cannot hold an empty one.
foreach(folder IN ITEMS compiler opp runtime)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/empty.c
    DESTINATION ${NPUPORT_TORCH_DIR}/toolkit/${folder} RENAME empty)
endforeach()

npuport_tests(runtime ascendcl)
