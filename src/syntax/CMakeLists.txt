include(${PROJECT_SOURCE_DIR}/cmake/TreeSitter.cmake)

npuport_library(npuport_syntax STATIC)
target_link_libraries(npuport_syntax PRIVATE tree_sitter)

npuport_tests(syntax npuport_syntax)
