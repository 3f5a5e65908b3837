npuport_require(chips)
npuport_find_torch()

npuport_library(npuport_graph STATIC)
target_link_libraries(npuport_graph PUBLIC npuport::torch Python::Module)

npuport_bindings(graph npuport_graph)
npuport_tests(graph npuport_graph)
