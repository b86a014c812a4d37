find_library(IBERTY iberty REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$")
    set(architecture x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(architecture arm64)
else()
    message(FATAL_ERROR "pfleet runs on x86-64 and arm64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

add_library(perf STATIC
    perf/catalog.c
    perf/cgroupfs.c
    perf/child.c
    perf/cpus.c
    perf/event.c
    perf/event_set.c
    perf/event_syntax.c
    perf/event_terms.c
    perf/family.c
    perf/fields.c
    perf/filter.c
    perf/generic_events.c
    perf/idle.c
    perf/namespaces.c
    perf/off_cpu.c
    perf/open_event.c
    perf/period.c
    perf/pmu.c
    perf/probes.c
    perf/reading.c
    perf/record.c
    perf/rings.c
    perf/target.c
    perf/tracepoints.c
    perf/tuner.c
    perf/vendor_events.c
    perf/watch.c)
target_link_libraries(perf PUBLIC messages PRIVATE symbols PkgConfig::libtraceevent ${CMAKE_DL_LIBS})

add_library(unwind STATIC
    unwind/arch_${architecture}.c
    unwind/cfi_entry.c
    unwind/cfi_program.c
    unwind/cfi_table.c
    unwind/expression.c
    unwind/unwind.c)
target_link_libraries(unwind PUBLIC base)

add_library(symbols STATIC
    symbols/code_file.c
    symbols/confined_open.c
    symbols/elf_layout.c
    symbols/function_lookup.c
    symbols/helper/debug_info.c
    symbols/helper/demangle.c
    symbols/helper/elf_file.c
    symbols/helper/elf_symbols.c
    symbols/helper/function_search.c
    symbols/helper/go_symbols.c
    symbols/helper/jit_map.c
    symbols/helper/module.c
    symbols/helper/plt_symbols.c
    symbols/helper/sandbox.c
    symbols/helper/serve.c
    symbols/helper_client.c
    symbols/jit_file.c
    symbols/kernel_symbols.c
    symbols/live_ranges.c
    symbols/range_table.c
    symbols/symbol_table.c
    symbols/symbolizer.c)
target_link_libraries(symbols
    PUBLIC unwind messages PkgConfig::libdw
    PRIVATE PkgConfig::liblzma PkgConfig::libxxhash PkgConfig::zlib ${IBERTY})

# Lists the system calls that a kernel header names; none if this architecture lacks the header.
function(list_syscalls header file)
    execute_process(
        COMMAND ${CMAKE_C_COMPILER} -E -dM -include ${header} -x c /dev/null
        OUTPUT_VARIABLE macros ERROR_QUIET)
    string(REGEX MATCHALL "#define __NR_[a-z0-9_]+ [^\n]+" syscalls "${macros}")
    list(FILTER syscalls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall) ")
    list(TRANSFORM syscalls REPLACE "#define __NR_([^ ]+) (.*)" "[\\2] = \"\\1\",")
    list(JOIN syscalls "\n" syscalls)
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/generated/agent/${file} CONTENT "${syscalls}\n")
endfunction()
list_syscalls(asm/unistd.h syscalls.inc)
list_syscalls(asm/unistd_32.h syscalls_32.inc)

add_library(collector STATIC
    collector/binaries.c
    collector/blame.c
    collector/carry.c
    collector/cgroups.c
    collector/collector.c
    collector/file_notices.c
    collector/histograms.c
    collector/joiners.c
    collector/mapped_file.c
    collector/mappings.c
    collector/meter.c
    collector/naming.c
    collector/options.c
    collector/pairs.c
    collector/processes.c
    collector/publisher.c
    collector/sampled_events.c
    collector/sampler.c
    collector/syscalls.c
    collector/taps.c
    collector/threads.c
    collector/tracker.c
    collector/waits.c
    collector/window.c)
target_link_libraries(collector PUBLIC perf symbols PRIVATE PkgConfig::libxxhash)

add_library(uplink STATIC drops.c outgoing.c route.c skew.c spool.c uplink.c)
target_link_libraries(uplink PUBLIC transport PRIVATE PkgConfig::libxxhash)

add_library(captures STATIC capture.c capture_plan.c capture_policy.c captures.c)
target_link_libraries(captures PUBLIC collector uplink)

add_executable(pfleet-agent main.c options.c privileges.c)
target_link_libraries(pfleet-agent PRIVATE captures)
install(TARGETS pfleet-agent)
