npuport_require(chips)
npuport_find_torch()

npuport_library(npuport_graph STATIC)
target_link_libraries(npuport_graph PUBLIC npuport::torch Python::Module)
# It alone calls the interpreter, which the C++ tests do not link.
set_source_files_properties(call_sites.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

npuport_bindings(graph npuport_graph npuport::torch)
npuport_stub(graph)
npuport_tests(graph npuport_graph)
