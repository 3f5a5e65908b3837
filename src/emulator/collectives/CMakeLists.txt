npuport_require(chips emulator/runtime)
npuport_find_torch()

npuport_library(hccl SHARED)
target_link_libraries(hccl PRIVATE ascendcl npuport_chips npuport::torch)
# Reading torch's headers is most of the compile time, and Gloo does the work.
set_target_properties(hccl PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(hccl PRIVATE -Og)
npuport_beside_torch(hccl "Hccl*")

# torch's header for its Gloo group includes Gloo's own, which the wheel leaves out.
target_compile_definitions(hccl PRIVATE USE_C10D_GLOO)
target_include_directories(hccl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
foreach(header IN ITEMS algorithm common/error context rendezvous/store transport/device)
  file(CONFIGURE OUTPUT gloo/${header}.h CONTENT "#include \"emulator/collectives/gloo_names.h\"\n")
endforeach()

npuport_toolkit(hccl)
npuport_toolkit_aliases(hccl hcomm)
