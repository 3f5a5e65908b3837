npuport_require(aclnn_doc chips syntax)

npuport_library(npuport_opgen STATIC)
target_link_libraries(npuport_opgen PUBLIC npuport_aclnn_doc npuport_chips npuport_syntax)
# Its inputs are small, so a quick install counts for more than quick code.
target_compile_options(npuport_opgen PRIVATE -O1)

npuport_bindings(opgen npuport_opgen)
npuport_stub(opgen aclnn_doc chips diagnostics)
