if(NOT PYBIND11_USE_CROSSCOMPILING)
  set(interpreter Interpreter)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS ${interpreter} Development.Module)
find_package(Threads REQUIRED)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
# Nothing hot is compiled here, and pybind11's templates build much faster this way.
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(_core PROPERTIES UNITY_BUILD ${DISCRIMINANT_UNITY} UNITY_BUILD_BATCH_SIZE 0
                                       UNITY_BUILD_FILENAME_PREFIX ${DISCRIMINANT_UNIT_PREFIX})
# The module has its own hidden copy of the core, so no other copy in the process can replace it.
target_sources(_core PRIVATE ${DISCRIMINANT_OBJECTS})
target_include_directories(_core PRIVATE ../include)
target_link_libraries(_core PRIVATE Threads::Threads)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  target_link_options(_core PRIVATE
                      LINKER:--gc-sections,--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
elseif(APPLE)
  target_link_options(_core PRIVATE LINKER:-dead_strip)
else()
  target_link_options(_core PRIVATE LINKER:--gc-sections)
endif()
install(TARGETS _core LIBRARY DESTINATION . COMPONENT library)
