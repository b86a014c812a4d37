file(GLOB static_files CONFIGURE_DEPENDS web/static/*)
set(assets ${PROJECT_BINARY_DIR}/generated/cli/web/assets.inc)
add_custom_command(
    OUTPUT ${assets}
    COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${CMAKE_CURRENT_SOURCE_DIR}/web/static -DOUTPUT=${assets}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/web/assets.cmake
    DEPENDS web/assets.cmake ${static_files})

add_library(render STATIC
    render/answer.c
    render/call_tree.c
    render/canvas.c
    render/counters.c
    render/distribution.c
    render/events.c
    render/flame.c
    render/flame_layout.c
    render/flame_page.c
    render/flame_svg.c
    render/folded.c
    render/captures.c
    render/heatmap.c
    render/histograms.c
    render/hosts.c
    render/json.c
    render/json_stream.c
    render/kmem.c
    render/meaning.c
    render/pprof.c
    render/profile.c
    render/profile_group.c
    render/reply_check.c
    render/svg.c
    render/syscalls.c
    render/table.c
    render/tally.c
    render/time_axis.c
    render/timechart.c
    render/timechart_layout.c
    render/tree_walk.c
    tally.c
    web/assets.c
    ${assets})
target_link_libraries(render PUBLIC perf PkgConfig::jansson PRIVATE PkgConfig::zlib)

add_library(analysis STATIC
    analysis/diff.c
    analysis/drift.c
    analysis/evidence.c
    analysis/match.c
    analysis/outliers.c
    analysis/peers.c
    analysis/roster.c
    analysis/sides.c
    analysis/significance.c
    analysis/strata.c
    analysis/survey.c
    analysis/tenure.c
    render/diff.c
    render/outliers.c)
target_link_libraries(analysis PUBLIC render m)

add_library(import STATIC
    import/assembler.c
    import/database.c
    import/folded.c
    import/import.c
    import/input.c
    import/naming.c
    import/parts.c
    import/perf_chain.c
    import/perf_data.c
    import/perf_line.c
    import/perf_script.c
    import/pprof.c
    import/pprof_fields.c
    import/pprof_tables.c
    import/reader.c
    import/stage.c)
target_link_libraries(import PUBLIC store PRIVATE perf symbols PkgConfig::zlib m)

add_executable(pfleet
    capture.c
    capture_flags.c
    capture_leg.c
    capture_summary.c
    checkup.c
    code/annotation.c
    code/binary.c
    code/objdump.c
    code/subject.c
    commands/annotate.c
    commands/backup.c
    commands/delete.c
    commands/diff.c
    commands/doctor.c
    commands/export.c
    commands/flame.c
    commands/captures.c
    commands/heatmap.c
    commands/hist.c
    commands/hosts.c
    commands/import.c
    commands/key.c
    commands/kmem.c
    commands/list.c
    commands/outliers.c
    commands/record.c
    commands/report.c
    commands/stat.c
    commands/timechart.c
    commands/symbols.c
    commands/top.c
    commands/trace.c
    commands/web.c
    comparison.c
    comparison_ask.c
    comparison_tables.c
    destination.c
    histogram_view.c
    interrupt.c
    local_stat.c
    main.c
    output.c
    progress.c
    recording.c
    remote.c
    render/annotation.c
    selection.c
    source.c
    target_selectors.c
    top/draw.c
    top/feed.c
    top/history.c
    top/keys.c
    top/listing.c
    top/machine.c
    top/page.c
    top/terminal.c
    top/top.c
    top/worker.c
    view.c
    web/api.c
    web/guard.c
    web/http.c
    web/metrics.c
    web/server.c
    web/subquery.c)
target_link_libraries(pfleet PRIVATE analysis collector import order query render store transport)
target_link_libraries(pfleet PRIVATE PkgConfig::libmicrohttpd PkgConfig::ncursesw)
install(TARGETS pfleet)
