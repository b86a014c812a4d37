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

add_library(store_fixture STATIC
    support/store_fixture.c
    support/store_model.c
    support/store_model_random.c)
target_link_libraries(store_fixture PUBLIC query)
unit_test(batch store_fixture)
unit_test(query store_fixture)
unit_test(server store_fixture transport)
unit_test(store store_fixture PkgConfig::sqlite3)
unit_test(store_model store_fixture)
add_dependencies(server_test pfleet-aggregator)
target_compile_definitions(server_test PRIVATE AGGREGATOR_PATH="$<TARGET_FILE:pfleet-aggregator>")
