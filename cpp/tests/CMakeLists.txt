find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS test_*.cpp)
add_executable(core_tests main.cpp ${sources})
target_link_libraries(core_tests PRIVATE discriminant Threads::Threads)
target_compile_options(core_tests PRIVATE -O1)
set_target_properties(core_tests PROPERTIES UNITY_BUILD ${DISCRIMINANT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(core_tests PRIVATE ../src)
if(BUILD_SHARED_LIBS)
  target_sources(core_tests PRIVATE ../src/support/cpu_quota.cpp) # which the library hides
endif()
if(DISCRIMINANT_SANITIZE)
  target_compile_definitions(core_tests PRIVATE DISCRIMINANT_SANITIZED)
endif()

if(MINGW AND BUILD_SHARED_LIBS)
  # A program finds a DLL beside itself.
  set_target_properties(core_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:discriminant>)
  add_test(NAME exports COMMAND ${CMAKE_COMMAND} -DOBJDUMP=${CMAKE_OBJDUMP} -DDLL=$<TARGET_FILE:discriminant>
                                -DHEADER=${CMAKE_CURRENT_SOURCE_DIR}/../include/discriminant/discriminant.h
                                -P ${CMAKE_CURRENT_SOURCE_DIR}/dll_exports.cmake)
endif()

foreach(kernel IN LISTS DISCRIMINANT_KERNELS)
  add_test(NAME core_${kernel} COMMAND core_tests)
  set_tests_properties(core_${kernel} PROPERTIES ENVIRONMENT DISCRIMINANT_ISA=${kernel}
                                                 SKIP_RETURN_CODE 77)
  if(NOT DISCRIMINANT_SANITIZE)
    add_test(NAME symbols_${kernel}
             COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
                     -DOBJECT=$<TARGET_OBJECTS:discriminant_${kernel}>
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/no_shared_code.cmake)
  endif()
endforeach()

# What a device pays for the library: the C example, linked to only the code that it reaches.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_BUILD_TYPE STREQUAL "Release"
   AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(example ../../examples/embedding/classify.c)
  configure_file(${example} classify.cpp COPYONLY)
  add_executable(load_and_predict ${CMAKE_CURRENT_BINARY_DIR}/classify.cpp ${DISCRIMINANT_OBJECTS})
  target_include_directories(load_and_predict PRIVATE ../include)
  target_link_libraries(load_and_predict PRIVATE Threads::Threads)
  target_link_options(load_and_predict PRIVATE LINKER:--gc-sections,--strip-all)
  add_test(NAME size COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:load_and_predict>
                             -P ${CMAKE_CURRENT_SOURCE_DIR}/size.cmake)
endif()

if(DISCRIMINANT_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz_loader fuzz_loader.cpp)
  target_include_directories(fuzz_loader PRIVATE ../src)
  target_link_libraries(fuzz_loader PRIVATE discriminant)
  target_link_options(fuzz_loader PRIVATE -fsanitize=fuzzer)
endif()
