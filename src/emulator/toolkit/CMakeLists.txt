npuport_require(chips emulator/runtime)
npuport_find_torch()

add_executable(npu-smi npu_smi.cpp)
npuport_own(npu-smi)
target_link_libraries(npu-smi PRIVATE ascendcl)
set_target_properties(npu-smi PROPERTIES INSTALL_RPATH "$ORIGIN/../lib64")
install(TARGETS npu-smi RUNTIME DESTINATION ${NPUPORT_TORCH_DIR}/toolkit/bin)

add_library(npuport_extensions SHARED extensions.cpp)
npuport_own(npuport_extensions)
target_link_libraries(npuport_extensions PRIVATE ascendcl npuport_base)
npuport_toolkit(npuport_extensions)

# What an extension with Ascend C kernels, such as vllm_ascend_C, is linked against.
npuport_toolkit_aliases(npuport_extensions
  ascend_dump ascendalog c_sec error_manager ge_common_base mmpa platform profapi register runtime unified_dlog)
