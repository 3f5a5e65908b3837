npuport_library(npuport_base STATIC)

npuport_tests(base npuport_base)
