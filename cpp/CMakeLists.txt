# The cmeel-eigen package installs under cmeel.prefix/ in site-packages.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND "/cmeel.prefix" OUTPUT_VARIABLE eigen_hints)
find_package(Eigen3 REQUIRED NO_MODULE HINTS ${eigen_hints})
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "Eigen 3.4 or later is needed; found ${Eigen3_VERSION}.")
endif()
find_package(Threads REQUIRED)

# The folders of src/. Each uses only those before it, which `make lint` checks.
set(layers kernels support statistics gaussian score solve fit metrics online validation report file c)

if(WIN32)
  set(other_system ${CMAKE_CURRENT_SOURCE_DIR}/src/support/system_posix.cpp)
  # The macros of windows.h must not reach the other files of a unit.
  set_source_files_properties(src/support/system_windows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  set(other_system ${CMAKE_CURRENT_SOURCE_DIR}/src/support/system_windows.cpp)
endif()

# Eigen vectorises the loops of these layers itself, or they have no hot loops. -O3 would only make
# them larger and slower to build.
set(o2_layers gaussian score solve online file c)

add_library(discriminant_objects OBJECT)
add_library(discriminant_o2 OBJECT)
foreach(layer IN LISTS layers)
  file(GLOB sources CONFIGURE_DEPENDS src/${layer}/*.cpp)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${layer})
  list(REMOVE_ITEM sources ${other_system})
  if(layer IN_LIST o2_layers)
    target_sources(discriminant_o2 PRIVATE ${sources})
  elseif(NOT layer STREQUAL "kernels")
    target_sources(discriminant_objects PRIVATE ${sources})
  endif()
endforeach()
set(objects)
foreach(part discriminant_o2 discriminant_objects)
  set_target_properties(${part} PROPERTIES UNITY_BUILD ${DISCRIMINANT_UNITY} UNITY_BUILD_MODE GROUP
                                           UNITY_BUILD_FILENAME_PREFIX ${DISCRIMINANT_UNIT_PREFIX})
  target_include_directories(${part} PRIVATE include src)
  target_compile_definitions(${part} PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY
                                             DISCRIMINANT_VERSION="${PROJECT_VERSION}")
  target_compile_options(${part} PRIVATE -ffunction-sections -fdata-sections -fno-math-errno)
  target_link_libraries(${part} PRIVATE Eigen3::Eigen)
  list(APPEND objects $<TARGET_OBJECTS:${part}>)
endforeach()
target_compile_options(discriminant_o2 PRIVATE $<$<CONFIG:Release>:-O2>)

# Compiles the one kernel source for an instruction set; further arguments are its flags.
macro(add_kernels name)
  add_library(discriminant_${name} OBJECT src/kernels/kernels.cpp)
  target_include_directories(discriminant_${name} PRIVATE include src)
  target_compile_definitions(
    discriminant_${name} PRIVATE DISCRIMINANT_KERNEL_TABLE=${name}_kernels
                                 DISCRIMINANT_CENTRE_BLOCK=${name}_centre_block
                                 DISCRIMINANT_BATCHED_KERNELS=${name}_batched_kernels
                                 DISCRIMINANT_KERNEL_NAME="${name}")
  target_compile_options(discriminant_${name} PRIVATE -ffp-contract=fast -fno-math-errno
                                                      -ffunction-sections -fdata-sections ${ARGN})
  list(APPEND objects $<TARGET_OBJECTS:discriminant_${name}>)
  list(APPEND kernels ${name})
endmacro()

set(kernels)
add_kernels(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" DISCRIMINANT_X86)
if(DISCRIMINANT_X86)
  set(spills)
  if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC aligns the stack to 16 bytes on Windows, yet spills wider vectors with aligned moves.
    set(spills -Wa,-muse-unaligned-vector-move)
    include(CheckCXXCompilerFlag)
    check_cxx_compiler_flag(${spills} DISCRIMINANT_UNALIGNED_MOVES)
    if(NOT DISCRIMINANT_UNALIGNED_MOVES)
      message(FATAL_ERROR "This MinGW would misalign AVX vectors; use one with binutils 2.38 or later.")
    endif()
  endif()
  add_kernels(avx2 -mavx2 -mfma -mf16c ${spills})
  target_compile_definitions(discriminant_objects PRIVATE DISCRIMINANT_X86_KERNELS)
  # Before 12.2, macOS can lose AVX-512's mask registers when a signal arrives.
  if(NOT APPLE)
    add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma ${spills})
    target_compile_definitions(discriminant_objects PRIVATE DISCRIMINANT_AVX512_KERNELS)
  endif()
endif()
set(DISCRIMINANT_KERNELS ${kernels} PARENT_SCOPE)
set(DISCRIMINANT_OBJECTS ${objects} PARENT_SCOPE)

include(cmake/library.cmake)
