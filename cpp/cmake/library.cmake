# The library that consumers link, static or shared by BUILD_SHARED_LIBS, and its package.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(discriminant ${objects})
add_library(discriminant::discriminant ALIAS discriminant)
set_target_properties(discriminant PROPERTIES LINKER_LANGUAGE CXX SOVERSION 0)
set_target_properties(discriminant PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
target_include_directories(discriminant PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(discriminant INTERFACE $<BUILD_INTERFACE:cxx_std_17>)
# Plain flags, so that a consumer needs neither the Threads package nor a C++ compiler.
target_link_libraries(discriminant PRIVATE ${CMAKE_THREAD_LIBS_INIT})
if(NOT BUILD_SHARED_LIBS)
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  target_link_libraries(discriminant PRIVATE ${runtime})
elseif(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  # nodelete: a helper thread may outlive the last call for a moment.
  target_link_options(discriminant PRIVATE LINKER:--gc-sections,-z,nodelete,-z,now
                      LINKER:--version-script,${CMAKE_CURRENT_LIST_DIR}/exports.map)
elseif(MINGW)
  # GCC has no visibility on Windows, so the map alone chooses what is exported.
  target_link_options(discriminant PRIVATE LINKER:--gc-sections,--export-all-symbols
                      LINKER:--version-script,${CMAKE_CURRENT_LIST_DIR}/exports.map)
elseif(APPLE)
  target_link_options(discriminant PRIVATE LINKER:-dead_strip)
endif()

install(TARGETS discriminant EXPORT discriminant LIBRARY NAMELINK_COMPONENT links
        COMPONENT library ARCHIVE COMPONENT library RUNTIME COMPONENT library)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT library)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/discriminant)
install(EXPORT discriminant NAMESPACE discriminant:: FILE discriminant-targets.cmake
        DESTINATION ${package} COMPONENT library)
write_basic_package_version_file(discriminant-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/discriminant-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/discriminant-config-version.cmake
        DESTINATION ${package} COMPONENT library)

# The paths in the pkg-config file are relative, so that it can be moved with the library.
file(RELATIVE_PATH pc_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(NOT BUILD_SHARED_LIBS)
  list(TRANSFORM runtime PREPEND -l)
  string(JOIN " " pc_flags ${runtime} ${CMAKE_THREAD_LIBS_INIT})
elseif(SKBUILD AND NOT WIN32)
  # A wheel lies off the loader's path, and cannot hold the link that -l looks for.
  set(pc_flags "-Wl,-rpath,\${libdir}")
  if(APPLE)
    set_property(TARGET discriminant PROPERTY SOVERSION)
  else()
    file(GENERATE OUTPUT script/libdiscriminant.so
         CONTENT "INPUT($<TARGET_SONAME_FILE_NAME:discriminant>)\n")
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/script/libdiscriminant.so TYPE LIB COMPONENT library)
  endif()
endif()
configure_file(cmake/discriminant.pc.in discriminant.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/discriminant.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)
