set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

find_library(CMOCKA cmocka REQUIRED)

# Each unit/test_NAME.c is a cmocka program; pytest runs them all.
file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
add_custom_target(unit_tests)
foreach(file ${units})
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_link_libraries(${name} PRIVATE kt_read ${CMOCKA})
  add_dependencies(unit_tests ${name})
endforeach()
target_sources(test_interleave PRIVATE ${PROJECT_SOURCE_DIR}/src/core/interleave.c)

add_executable(forge tools/forge.c)
target_link_libraries(forge PRIVATE kt_common)
add_executable(trim tools/trim.c)
target_link_libraries(trim PRIVATE kt_common)
add_executable(locate tools/locate.c)
target_link_libraries(locate PRIVATE kt_read)

kt_add_folders(${CMAKE_CURRENT_SOURCE_DIR} programs/* fuzz)
