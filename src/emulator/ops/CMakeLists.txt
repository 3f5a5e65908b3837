npuport_require(chips emulator/runtime)
npuport_find_torch()

npuport_library(opapi SHARED)
target_link_libraries(opapi PRIVATE ascendcl npuport_chips npuport::torch)

# An operator's body is a few calls into ATen, where all the time goes, so optimising it would only
# lengthen the install. It names every argument of the C interface, whether it needs it or not.
target_compile_options(opapi PRIVATE -Og -Wno-unused-parameter)
target_precompile_headers(opapi PRIVATE <ATen/ATen.h>)

# ATen's headers would export their inline functions, and torch could then bind to our copies.
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: acl*; local: *; };\n")
target_link_options(opapi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)

file(STRINGS names.txt names REGEX "^aclnn")
list(TRANSFORM names REPLACE ".+" "NOT_EMULATED(\\0)\n")
string(JOIN "" names ${names})
file(CONFIGURE OUTPUT names.inc CONTENT "${names}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS names.txt)
target_include_directories(opapi PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# torch_npu looks for some of our functions in these libraries, and a look-up there reaches ours.
file(CONFIGURE OUTPUT empty.c CONTENT "")
foreach(library IN ITEMS nnopbase acl_op_compiler)
  add_library(${library} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  target_link_libraries(${library} PRIVATE -Wl,--no-as-needed opapi)
  npuport_toolkit(${library})
endforeach()

npuport_toolkit(opapi)
set_property(TARGET opapi APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../../../../torch/lib")

npuport_tests(ops opapi ascendcl)
