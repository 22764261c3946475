# The files by which other builds find an install. None holds its prefix, so it can be moved.

# Installs <library>.pc. Further arguments are the packages that it requires.
function(kt_add_pkg_config library description)
  list(JOIN ARGN " " requires)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/package.pc.in
    ${PROJECT_BINARY_DIR}/generated/${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/generated/${library}.pc DESTINATION lib/pkgconfig)
endfunction()

# Installs the CMake package of every target that was installed with EXPORT kerntrace.
function(kt_add_cmake_package)
  include(CMakePackageConfigHelpers)
  set(version ${PROJECT_BINARY_DIR}/generated/kerntraceConfigVersion.cmake)
  write_basic_package_version_file(${version} COMPATIBILITY AnyNewerVersion)
  install(FILES ${version} DESTINATION lib/cmake/kerntrace)
  install(EXPORT kerntrace NAMESPACE kerntrace:: FILE kerntraceConfig.cmake
    DESTINATION lib/cmake/kerntrace)
endfunction()
