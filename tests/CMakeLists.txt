set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# program(NAME SOURCE LIBRARY...)
function(program name source)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# unit_test(NAME LIBRARY...) builds unit/NAME_test.c.
function(unit_test name)
    program(${name}_test unit/${name}_test.c ${ARGN})
    add_test(NAME ${name} COMMAND ${name}_test --seed R02S00000000000000000000000000000001)
endfunction()

# fuzzer(NAME LIBRARY...) builds fuzz/NAME.c; without PFLEET_FUZZ, only far enough to check it.
add_custom_target(fuzzers)
function(fuzzer name)
    if(PFLEET_FUZZ)
        program(fuzz_${name} fuzz/${name}.c ${ARGN} -fsanitize=fuzzer)
        add_dependencies(fuzzers fuzz_${name})
    else()
        add_library(fuzz_${name} OBJECT fuzz/${name}.c)
        target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
    endif()
endfunction()

add_library(scratch STATIC support/scratch.c)
target_link_libraries(scratch PUBLIC base)
add_library(store_fixture STATIC
    support/any_store.c
    support/store_fixture.c
    support/store_history.c
    support/store_model.c
    support/store_model_random.c)
target_link_libraries(store_fixture PUBLIC query scratch PRIVATE clickhouse)

unit_test(access transport scratch PkgConfig::libxxhash)
target_sources(access_test PRIVATE ${PROJECT_SOURCE_DIR}/aggregator/access.c)
unit_test(analysis synthetic_fleet)
unit_test(base scratch)
unit_test(batch fuzz_scene)
unit_test(capture_plan captures)
program(clickhouse_test unit/clickhouse_test.c store_fixture clickhouse) # e2e/full runs it
unit_test(counting perf)
unit_test(damage store_fixture PkgConfig::sqlite3)
unit_test(event perf scratch)
unit_test(fleet_time base)
target_sources(fleet_time_test PRIVATE ${PROJECT_SOURCE_DIR}/aggregator/fleet_time.c)
unit_test(histogram collector render store_fixture)
unit_test(history store_fixture)
target_sources(history_test PRIVATE ${PROJECT_SOURCE_DIR}/cli/top/history.c)
unit_test(idle perf)
unit_test(meanings store_fixture)
unit_test(query store_fixture)
unit_test(rates store_fixture)
unit_test(remote transport)
target_sources(remote_test PRIVATE
    ${PROJECT_SOURCE_DIR}/cli/interrupt.c ${PROJECT_SOURCE_DIR}/cli/remote.c)
unit_test(render render)
unit_test(retention store_fixture PkgConfig::sqlite3)
unit_test(route uplink)
unit_test(captures store_fixture PkgConfig::sqlite3)
unit_test(selectors store_fixture render)
unit_test(server store_fixture transport PkgConfig::libzmq)
target_sources(server_test PRIVATE support/server_fixture.c)
unit_test(spool store_fixture uplink)
unit_test(store store_fixture PkgConfig::sqlite3)
unit_test(store_model store_fixture)
unit_test(supplied store_fixture PkgConfig::sqlite3)
unit_test(symbols collector scratch)
unit_test(unwind symbols ${CMAKE_DL_LIBS})
unit_test(waits collector)
unit_test(writer server scratch)
unit_test(scheduler server)
unit_test(sender_limits server store_fixture)
add_dependencies(server_test pfleet-aggregator)
target_compile_definitions(server_test PRIVATE AGGREGATOR_PATH="$<TARGET_FILE:pfleet-aggregator>")

add_library(fuzz_scene STATIC support/fuzz_scene.c)
target_link_libraries(fuzz_scene PUBLIC store_fixture PRIVATE render)
fuzzer(batch fuzz_scene)
fuzzer(blob fuzz_scene PkgConfig::sqlite3 PkgConfig::libxxhash)
fuzzer(events perf)
fuzzer(import import)
fuzzer(query fuzz_scene)
fuzzer(record perf unwind)
fuzzer(spool fuzz_scene uplink)
fuzzer(symbols fuzz_scene PkgConfig::libzstd)
fuzzer(unwind symbols)

program(chaos_agent chaos/agent.c uplink)
program(send_jit_names workloads/send_jit_names.c transport)
program(make_fleet workloads/make_fleet.c store)
program(replay_wire support/replay_wire.c transport PkgConfig::libzmq)
program(stolen bench/stolen.c base)
program(tables bench/tables.c base PkgConfig::libxxhash)

add_library(synthetic_fleet STATIC support/synthetic_fleet.c)
target_link_libraries(synthetic_fleet PUBLIC analysis store_fixture)
program(error_rates workloads/error_rates.c synthetic_fleet)
program(make_periods workloads/make_periods.c store)
program(make_peers workloads/make_peers.c synthetic_fleet)
program(make_batches workloads/make_batches.c store_fixture)

add_library(fleet_load STATIC
    bench/load.c
    bench/load/code.c
    bench/load/sketch.c
    bench/load/stacks.c
    bench/load_command.c)
target_link_libraries(fleet_load PUBLIC messages PRIVATE m)
program(cpu_used bench/cpu_used.c base)
program(fleet_baseline bench/fleet_baseline.c fleet_load PkgConfig::sqlite3)
program(fleet_fill bench/fleet_fill.c fleet_load store)
program(fleet_send bench/fleet_send.c fleet_load transport PkgConfig::libzmq)
target_sources(fleet_send PRIVATE bench/senders.c)
program(fleet_shape bench/fleet_shape.c fleet_load)
