# Builds the parts that link torch once for each of NPUPORT_TORCH_RELEASES, as a wheel holds them.
include(ExternalProject)

set(NPUPORT_TORCH_DOWNLOADS ${PROJECT_SOURCE_DIR}/build/torch CACHE PATH "Where torch's headers and libraries are kept")

foreach(release IN LISTS NPUPORT_TORCH_RELEASES)
  set(folder ${NPUPORT_TORCH_DOWNLOADS}/${release})
  if(NOT EXISTS ${folder}/torch)
    # What we take from the wheel is the same for every Python.
    execute_process(
      COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --only-binary :all: --python-version 3.11
        --dest ${folder}/partial torch==${release}
      COMMAND_ERROR_IS_FATAL ANY)
    file(GLOB wheel ${folder}/partial/*.whl)
    file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${folder}/partial
      PATTERNS torch/include torch/lib/libtorch_cpu.so torch/lib/libc10.so torch/version.py)
    file(RENAME ${folder}/partial/torch ${folder}/torch)
    file(REMOVE_RECURSE ${folder}/partial)
  endif()

  set(build ${PROJECT_BINARY_DIR}/torch-${release})
  ExternalProject_Add(torch-${release}
    SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${build} BUILD_ALWAYS ON
    USES_TERMINAL_BUILD ON  # One at a time, since each takes every core.
    CMAKE_CACHE_ARGS
      -DCMAKE_BUILD_TYPE:STRING=${CMAKE_BUILD_TYPE} -DCMAKE_INSTALL_PREFIX:PATH=${build}/installed
      -DCMAKE_MAKE_PROGRAM:FILEPATH=${CMAKE_MAKE_PROGRAM} -DPython_EXECUTABLE:FILEPATH=${Python_EXECUTABLE}
      -DNPUPORT_TORCH:PATH=${folder}/torch -DNPUPORT_TORCH_PARTS_ONLY:BOOL=ON)
  install(DIRECTORY ${build}/installed/ DESTINATION . USE_SOURCE_PERMISSIONS)
endforeach()
