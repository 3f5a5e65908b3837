npuport_require(chips)
npuport_find_torch()

npuport_library(acltransformer_torch SHARED)
target_link_libraries(acltransformer_torch PRIVATE npuport_chips npuport::torch ${CMAKE_DL_LIBS})
npuport_beside_torch(acltransformer_torch "npuport_*")
# Reading torch's headers is most of the compile time, and ATen does the work.
set_target_properties(acltransformer_torch PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  INSTALL_RPATH "$ORIGIN/../../../../../torch/lib")
target_compile_options(acltransformer_torch PRIVATE -O1)
install(TARGETS acltransformer_torch LIBRARY DESTINATION ${NPUPORT_TORCH_DIR}/engine/lib)
