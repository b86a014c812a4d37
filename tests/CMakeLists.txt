set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# unit_test(NAME LIBRARY...) builds unit/NAME_test.c.
function(unit_test name)
    add_executable(${name}_test unit/${name}_test.c)
    target_link_libraries(${name}_test PRIVATE ${ARGN})
    add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

unit_test(base base)
unit_test(render render)

add_executable(make_fleet workloads/make_fleet.c)
target_link_libraries(make_fleet PRIVATE store)
