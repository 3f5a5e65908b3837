npuport_require(base)

npuport_library(npuport_chips STATIC)
target_link_libraries(npuport_chips PUBLIC npuport_base)

file(GLOB_RECURSE tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/*.tsv)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DDATA=${PROJECT_SOURCE_DIR}/data -DOUTPUT=embedded.cpp
    -P ${PROJECT_SOURCE_DIR}/cmake/EmbedTables.cmake
  DEPENDS ${tables} ${PROJECT_SOURCE_DIR}/cmake/EmbedTables.cmake)
target_sources(npuport_chips PRIVATE embedded.cpp)
# An object of its own, so that a test can link other tables in its place.
set_source_files_properties(embedded.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

npuport_bindings(chips npuport_chips)
npuport_stub(chips diagnostics)
npuport_tests(chips npuport_chips)
npuport_tests(new_rows npuport_chips)
if(TARGET new_rows_tests)
  target_compile_definitions(new_rows_tests PRIVATE NPUPORT_DATA="${PROJECT_SOURCE_DIR}/data")
endif()
