set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# program(NAME SOURCE LIBRARY...)
function(program name source)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# Static libraries give a program only what it uses, so every test may link them all.
file(GLOB fixtures CONFIGURE_DEPENDS support/*.c)
list(FILTER fixtures EXCLUDE REGEX "/replay_wire\\.c$")
add_library(support STATIC ${fixtures})
target_link_libraries(support
    PUBLIC agent aggregator cli ${CMAKE_DL_LIBS}
           PkgConfig::libxxhash PkgConfig::libzmq PkgConfig::libzstd PkgConfig::sqlite3)
target_compile_definitions(support PRIVATE AGGREGATOR_PATH="$<TARGET_FILE:pfleet-aggregator>")

file(GLOB sources CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    program(${name} ${source} support)
    if(NOT name STREQUAL clickhouse_test) # it needs a server, which e2e/full starts
        add_test(NAME ${name} COMMAND ${name} --seed R02S00000000000000000000000000000001)
    endif()
endforeach()
add_dependencies(server_test pfleet-aggregator)

# Without PFLEET_FUZZ, fuzzers are only compiled.
add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    if(PFLEET_FUZZ)
        program(fuzz_${name} ${source} support -fsanitize=fuzzer)
        add_dependencies(fuzzers fuzz_${name})
    else()
        add_library(fuzz_${name} OBJECT ${source})
        target_link_libraries(fuzz_${name} PRIVATE support)
    endif()
endforeach()

program(chaos_agent chaos/agent.c support)
program(replay_wire support/replay_wire.c support)
foreach(name error_rates make_batches make_fleet make_peers make_periods send_jit_names)
    program(${name} workloads/${name}.c support)
endforeach()

add_library(fleet_load STATIC
    bench/load.c
    bench/load/code.c
    bench/load/sketch.c
    bench/load/stacks.c
    bench/load_command.c
    bench/senders.c)
target_link_libraries(fleet_load PUBLIC support)
foreach(name cpu_used fleet_baseline fleet_fill fleet_send fleet_shape stolen tables)
    program(${name} bench/${name}.c fleet_load)
endforeach()
