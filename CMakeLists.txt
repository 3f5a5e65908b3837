cmake_minimum_required(VERSION 3.25)
project(npuport LANGUAGES C CXX)

set(NPUPORT_PARTS "" CACHE STRING "Folders of src/ to build, with what they need; empty for all")
set(NPUPORT_TORCH "" CACHE PATH "The folder of the torch to build for; empty for the environment's")
set(NPUPORT_TORCH_RELEASES "" CACHE STRING "Releases of torch to download and build for instead, or `none`")
option(NPUPORT_TORCH_PARTS_ONLY "Build only what is installed once for each release of torch" OFF)
option(NPUPORT_TESTS "Add the C++ tests (needs GoogleTest), built by the target `tests`" OFF)
option(NPUPORT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(NPUPORT_UNITY "Compile files in batches, which is quicker from nothing" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# We share a process with torch, so nothing is exported unless it is marked.
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Users compile npuport when they install it, and -O3 buys it nothing but a longer wait.
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

if(NPUPORT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # Coverage for tools/fuzz, whose runtime lacks UBSan's checks of C++ types.
    add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=vptr,function)
  endif()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

if(NPUPORT_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  add_custom_target(tests)
endif()

include(cmake/Parts.cmake)
include(cmake/Torch.cmake)

if(NPUPORT_TORCH_RELEASES)
  separate_arguments(NPUPORT_TORCH_RELEASES)
  list(REMOVE_ITEM NPUPORT_TORCH_RELEASES none)
  include(cmake/TorchReleases.cmake)
  set(NPUPORT_PARTS opgen scan)
elseif(NOT NPUPORT_PARTS)
  file(GLOB_RECURSE NPUPORT_PARTS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/CMakeLists.txt)
  list(TRANSFORM NPUPORT_PARTS REPLACE "/CMakeLists.txt$" "")
  if(NPUPORT_TORCH_PARTS_ONLY)
    list(FILTER NPUPORT_PARTS INCLUDE REGEX "^(emulator/|engine|graph)")
  endif()
endif()
npuport_require(${NPUPORT_PARTS})

# Python reads a .pth file only at the top of site-packages.
if(SKBUILD)
  install(FILES python/npuport/emulator/npuport.pth DESTINATION .)
endif()
