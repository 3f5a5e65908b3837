npuport_library(npuport_base STATIC)

npuport_bindings(diagnostics npuport_base)
npuport_stub(diagnostics)
npuport_tests(base npuport_base)
