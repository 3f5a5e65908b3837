npuport_require(chips)

# npuport_toolkit(TARGET...): installs shared libraries where torch_npu looks for CANN's.
function(npuport_toolkit)
  set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS ${ARGN} LIBRARY DESTINATION ${NPUPORT_NATIVE_DIR}/toolkit/lib64)
endfunction()

npuport_library(ascendcl SHARED)
target_link_libraries(ascendcl PRIVATE npuport_chips)
npuport_toolkit(ascendcl)

# torch_npu will not load without these libraries. What it calls of them is in unsupported.cpp,
# which a look-up in any of them reaches.
file(CONFIGURE OUTPUT empty.c CONTENT "")
foreach(library IN ITEMS acl_tdt_channel ge_runner graph hccl msprofiler)
  add_library(${library} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  target_link_libraries(${library} PRIVATE -Wl,--no-as-needed ascendcl)
  npuport_toolkit(${library})
endforeach()

# It also wants these folders, and a wheel cannot hold an empty one.
foreach(folder IN ITEMS compiler opp runtime)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/empty.c
    DESTINATION ${NPUPORT_NATIVE_DIR}/toolkit/${folder} RENAME empty)
endforeach()

# Python reads a .pth file only at the top of site-packages.
if(SKBUILD)
  install(FILES ${PROJECT_SOURCE_DIR}/python/npuport/emulator/npuport.pth DESTINATION .)
endif()

npuport_tests(runtime ascendcl)
