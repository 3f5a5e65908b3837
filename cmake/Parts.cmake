# A part is a folder of src/ with a CMakeLists.txt, written with the functions below.
# What a part installs forms the install component that is named as its folder.

set(NPUPORT_NATIVE_DIR npuport/_native)

# npuport_require(PART...): adds each part to the build, once. These calls are the arrows of docs/architecture.md.
function(npuport_require)
  foreach(part IN LISTS ARGN)
    get_property(added GLOBAL PROPERTY npuport_added_parts)
    if(NOT part IN_LIST added)
      set_property(GLOBAL APPEND PROPERTY npuport_added_parts ${part})
      cmake_path(GET part FILENAME CMAKE_INSTALL_DEFAULT_COMPONENT_NAME)
      add_subdirectory(${PROJECT_SOURCE_DIR}/src/${part} ${PROJECT_BINARY_DIR}/src/${part})
    endif()
  endforeach()
endfunction()

# npuport_own(TARGET): gives a target of our own code the include root and the warnings.
function(npuport_own target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  if(NPUPORT_UNITY)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  endif()
endfunction()

# npuport_library(TARGET STATIC|SHARED|OBJECT): a library of every .cpp file in and below the calling folder.
function(npuport_library target kind)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} ${kind} ${sources})
  npuport_own(${target})
endfunction()

# npuport_bindings(NAME LIBRARY...): makes src/bindings/NAME.cpp the module npuport._native.NAME.
# That of a part which links torch is installed in NPUPORT_TORCH_DIR.
function(npuport_bindings name)
  if("npuport::torch" IN_LIST ARGN)
    set(NPUPORT_NATIVE_DIR ${NPUPORT_TORCH_DIR})
  elseif(NPUPORT_TORCH_PARTS_ONLY)
    return()
  endif()
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(${name}_module NB_DOMAIN npuport NB_SUPPRESS_WARNINGS
    ${PROJECT_SOURCE_DIR}/src/bindings/${name}.cpp)
  set_target_properties(${name}_module PROPERTIES OUTPUT_NAME ${name})
  npuport_own(${name}_module)
  target_link_libraries(${name}_module PRIVATE ${ARGN})
  install(TARGETS ${name}_module LIBRARY DESTINATION ${NPUPORT_NATIVE_DIR})
endfunction()

# npuport_stub(NAME IMPORTED...): generates the module's .pyi file. IMPORTED are the modules that it loads.
function(npuport_stub name)
  if(NPUPORT_SANITIZE OR NPUPORT_TORCH_PARTS_ONLY)
    return()
  endif()
  # The stub generator imports the module from a package that holds just what it needs. Python runs
  # without site-packages, where an installed npuport would come first.
  set(root ${PROJECT_BINARY_DIR}/stubs)
  set(folder ${root}/${NPUPORT_NATIVE_DIR})
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/npuport/errors.py ${root}/npuport/errors.py SYMBOLIC)
  file(CONFIGURE OUTPUT ${root}/npuport/__init__.py CONTENT "")
  file(CONFIGURE OUTPUT ${root}/python CONTENT "#!/bin/sh\nexec \"@Python_EXECUTABLE@\" -S \"$@\"\n" @ONLY)
  file(CHMOD ${root}/python PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(Python_EXECUTABLE ${root}/python)
  set_target_properties(${name}_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
  list(TRANSFORM ARGN APPEND _module OUTPUT_VARIABLE imported)
  nanobind_add_stub(${name}_stub MODULE npuport._native.${name} OUTPUT ${folder}/${name}.pyi
    PYTHON_PATH ${root} DEPENDS ${name}_module ${imported})

  install(FILES ${folder}/${name}.pyi DESTINATION ${NPUPORT_NATIVE_DIR})
  # An editable install leaves the package's Python in the source tree, where mypy reads it.
  if(SKBUILD_STATE STREQUAL "editable")
    install(FILES ${folder}/${name}.pyi DESTINATION ${PROJECT_SOURCE_DIR}/python/${NPUPORT_NATIVE_DIR})
  endif()
endfunction()

# npuport_tests(NAME LIBRARY...): makes the files of tests/cpp/NAME the program NAME_tests.
function(npuport_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/cpp/${name}/*.cpp)
  if(NPUPORT_TESTS AND sources)
    add_executable(${name}_tests EXCLUDE_FROM_ALL ${sources})
    set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    npuport_own(${name}_tests)
    target_compile_options(${name}_tests PRIVATE -O0)
    target_link_libraries(${name}_tests PRIVATE GTest::gmock_main ${ARGN})
    add_dependencies(tests ${name}_tests)
    add_test(NAME ${name} COMMAND ${name}_tests)
  endif()
endfunction()
