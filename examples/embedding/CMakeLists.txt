cmake_minimum_required(VERSION 3.21)
project(embedding_examples C CXX)

# Either an installed package, or a checkout named by DISCRIMINANT_SOURCE.
if(DISCRIMINANT_SOURCE)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}) # Windows finds a DLL beside the program
  add_subdirectory(${DISCRIMINANT_SOURCE} discriminant)
else()
  find_package(discriminant CONFIG REQUIRED)
  get_target_property(library discriminant::discriminant LOCATION)
  if(library MATCHES "dll$")
    file(COPY ${library} DESTINATION ${CMAKE_BINARY_DIR})
  endif()
endif()

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE discriminant::discriminant)

add_executable(adapt adapt.cpp)
target_link_libraries(adapt PRIVATE discriminant::discriminant)

add_executable(tune tune.cpp)
target_link_libraries(tune PRIVATE discriminant::discriminant)
