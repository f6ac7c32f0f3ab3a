cmake_minimum_required(VERSION 3.21)
project(discriminant VERSION 0.3.0 LANGUAGES CXX)

option(DISCRIMINANT_PYTHON "Build the Python module" OFF)
option(DISCRIMINANT_TESTS "Build the C++ tests" OFF)
option(DISCRIMINANT_WERROR "Treat warnings as errors" $ENV{DISCRIMINANT_WERROR})
# Parsing and instantiating templates takes most of the build, and a folder's files share that work.
option(DISCRIMINANT_UNITY "Compile each folder as one unit" ON)
set(DISCRIMINANT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "The kernels use vector extensions; build with GCC or Clang, "
                      "on Windows with MinGW-w64's GCC.")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion $<$<BOOL:${DISCRIMINANT_WERROR}>:-Werror>)
if(DISCRIMINANT_SANITIZE)
  add_compile_options(-g1 -fsanitize=${DISCRIMINANT_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${DISCRIMINANT_SANITIZE})
endif()

if(SKBUILD AND MINGW)
  add_link_options(-static) # a wheel cannot count on MinGW's DLLs
endif()

# Clang's analyzer looks into the files that a unit includes only if it is named so.
set(DISCRIMINANT_UNIT_PREFIX UnifiedSource_)

add_subdirectory(cpp)
if(DISCRIMINANT_PYTHON)
  add_subdirectory(cpp/bindings)
endif()
if(DISCRIMINANT_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
