# npuport_find_torch(): defines the target npuport::torch, for the torch wheel of the building Python, and sets
# NPUPORT_TORCH_VERSION. Torch's own CMake package is of no use here: with a CUDA build it demands a CUDA toolkit.
function(npuport_find_torch)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "from importlib import metadata, util; \
print(util.find_spec('torch').submodule_search_locations[0], metadata.version('torch'), sep=';', end='')"
    OUTPUT_VARIABLE found RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "This part of npuport is built against torch, which ${Python_EXECUTABLE} does not have.")
  endif()
  list(POP_FRONT found root version)
  set(NPUPORT_TORCH_VERSION ${version} PARENT_SCOPE)

  if(NOT TARGET npuport::torch)
    add_library(npuport::torch INTERFACE IMPORTED GLOBAL)
    target_include_directories(npuport::torch INTERFACE ${root}/include ${root}/include/torch/csrc/api/include)
    target_link_libraries(npuport::torch INTERFACE ${root}/lib/libtorch_cpu.so ${root}/lib/libc10.so)
    # The wheel was built so, and some of its classes are laid out differently without it.
    target_compile_definitions(npuport::torch INTERFACE NDEBUG)
  endif()
endfunction()

# npuport_beside_torch(TARGET PATTERN): exports only the symbols that match. torch's headers would export their
# inline functions, and torch could then bind to our copies.
function(npuport_beside_torch target pattern)
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: ${pattern}; local: *; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
endfunction()
