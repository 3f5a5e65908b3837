npuport_require(chips syntax)

npuport_library(npuport_aclnn_doc STATIC)
target_link_libraries(npuport_aclnn_doc PUBLIC npuport_chips npuport_syntax)
target_compile_options(npuport_aclnn_doc PRIVATE -O1)

npuport_bindings(aclnn_doc npuport_aclnn_doc)
npuport_stub(aclnn_doc)
