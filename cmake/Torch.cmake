# npuport_find_torch(): defines the target npuport::torch, for NPUPORT_TORCH or the torch that torch_choice.py names.
# It sets NPUPORT_TORCH_DIR, where everything that is built for that release of torch is installed.
# Torch's own CMake package is of no use here: with a CUDA build it demands a CUDA toolkit.
function(npuport_find_torch)
  get_property(root GLOBAL PROPERTY npuport_torch)
  if(NOT root)
    set(root ${NPUPORT_TORCH})
    if(NOT root)
      execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/torch_choice.py
        OUTPUT_VARIABLE root COMMAND_ERROR_IS_FATAL ANY)
    endif()
    if(NOT root)
      message(FATAL_ERROR "This part of npuport is built against torch, which ${Python_EXECUTABLE} does not have.")
    endif()
    set_property(GLOBAL PROPERTY npuport_torch ${root})
  endif()
  file(STRINGS ${root}/version.py version REGEX "^__version__ *=")
  string(REGEX MATCH "([0-9]+)\\.([0-9]+)" version "${version}")
  set(NPUPORT_TORCH_DIR ${NPUPORT_NATIVE_DIR}/torch${CMAKE_MATCH_1}_${CMAKE_MATCH_2} PARENT_SCOPE)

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
