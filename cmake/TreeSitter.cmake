# Defines the library tree_sitter: the C runtime, from the source that its makers publish for Python.
# Grammars are not compiled in; they are wheels, handed over at run time.

set(tree_sitter_version 0.27.0)
set(tree_sitter_sha256 5ac47f29033af9c01b034f79f0234cde40d73a36976bce05256b3dbf05a2db4b)
set(tree_sitter_dir ${PROJECT_BINARY_DIR}/tree-sitter-${tree_sitter_version})

if(NOT EXISTS ${tree_sitter_dir}/unpacked)
  file(WRITE ${tree_sitter_dir}/pin.txt "tree-sitter==${tree_sitter_version} --hash=sha256:${tree_sitter_sha256}\n")
  execute_process(
    COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --no-binary :all: --no-build-isolation
      --require-hashes --requirement pin.txt --dest .
    WORKING_DIRECTORY ${tree_sitter_dir} COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB archive ${tree_sitter_dir}/*.tar.gz)
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${tree_sitter_dir}/unpacked)
endif()
file(GLOB runtime ${tree_sitter_dir}/unpacked/*/tree_sitter/core/lib)

add_library(tree_sitter STATIC ${runtime}/src/lib.c)
target_include_directories(tree_sitter SYSTEM PUBLIC ${runtime}/include PRIVATE ${runtime}/src)
target_compile_features(tree_sitter PRIVATE c_std_11)
target_compile_definitions(tree_sitter PRIVATE _POSIX_C_SOURCE=200112L _DEFAULT_SOURCE PUBLIC TREE_SITTER_HIDE_SYMBOLS)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # As tree-sitter's own build does, around a bug in GCC.
  target_compile_options(tree_sitter PRIVATE --param=early-inlining-insns=9)
endif()
