add_library(store STATIC
    store/cgroup_path.c
    store/disk.c
    store/engine.c
    store/filter.c
    store/merged_prune.c
    store/merged_tree.c
    store/notices.c
    store/overlap.c
    store/plan.c
    store/reported_time.c
    store/sqlite/backup.c
    store/sqlite/database.c
    store/sqlite/format/blob.c
    store/sqlite/format/captures.c
    store/sqlite/format/chunks.c
    store/sqlite/format/climb.c
    store/sqlite/format/columns.c
    store/sqlite/format/levels.c
    store/sqlite/format/packing.c
    store/sqlite/format/readings.c
    store/sqlite/format/reported.c
    store/sqlite/format/supplied.c
    store/sqlite/format/todo.c
    store/sqlite/format/tree.c
    store/sqlite/format/window.c
    store/sqlite/format/window_order.c
    store/sqlite/read/catalogue.c
    store/sqlite/read/counters.c
    store/sqlite/read/grouper.c
    store/sqlite/read/holdings.c
    store/sqlite/read/lexicon.c
    store/sqlite/read/pieces.c
    store/sqlite/read/ranges.c
    store/sqlite/read/renames.c
    store/sqlite/read/replay.c
    store/sqlite/read/replay_batch.c
    store/sqlite/read/replay_ids.c
    store/sqlite/read/rows.c
    store/sqlite/read/scan.c
    store/sqlite/read/slice.c
    store/sqlite/read/stacks.c
    store/sqlite/read/survey.c
    store/sqlite/read/tallies.c
    store/sqlite/read/times.c
    store/sqlite/read/tree_view.c
    store/sqlite/revoked_keys.c
    store/sqlite/schema.c
    store/sqlite/sql.c
    store/sqlite/store.c
    store/sqlite/upkeep/blob_sum.c
    store/sqlite/upkeep/chore.c
    store/sqlite/upkeep/digest.c
    store/sqlite/upkeep/draft.c
    store/sqlite/upkeep/horizons.c
    store/sqlite/upkeep/rollup.c
    store/sqlite/upkeep/sweep.c
    store/sqlite/write/delete.c
    store/sqlite/write/dictionary.c
    store/sqlite/write/forest.c
    store/sqlite/write/hosts.c
    store/sqlite/write/ingest.c
    store/sqlite/write/planting.c
    store/sqlite/write/receipts.c
    store/sqlite/write/repair.c
    store/sqlite/write/room.c
    store/sqlite/write/symbols.c
    store/sqlite/write/tree_writer.c
    store/sums.c
    store/time_ranges.c)
target_link_libraries(store PUBLIC messages PRIVATE PkgConfig::libxxhash PkgConfig::libzstd PkgConfig::sqlite3)

# Its loops over columns are what queries mostly do, and they gain much from vectors.
target_compile_options(store PRIVATE $<$<AND:$<CONFIG:RelWithDebInfo>,$<NOT:$<BOOL:${PFLEET_SANITIZE}>>>:-O3>)

# Apart from the rest, so that only the aggregator links libcurl.
add_library(clickhouse STATIC
    store/clickhouse/batch_rows.c
    store/clickhouse/catalogue.c
    store/clickhouse/classes.c
    store/clickhouse/cluster.c
    store/clickhouse/counters.c
    store/clickhouse/delete.c
    store/clickhouse/dimension.c
    store/clickhouse/expiry.c
    store/clickhouse/facts.c
    store/clickhouse/holdings.c
    store/clickhouse/http.c
    store/clickhouse/ingest.c
    store/clickhouse/manifest.c
    store/clickhouse/outbox.c
    store/clickhouse/reported.c
    store/clickhouse/revoked_keys.c
    store/clickhouse/rollup.c
    store/clickhouse/rows.c
    store/clickhouse/scan.c
    store/clickhouse/schema.c
    store/clickhouse/slice.c
    store/clickhouse/sql.c
    store/clickhouse/stacks.c
    store/clickhouse/store.c
    store/clickhouse/survey.c
    store/clickhouse/symbols.c
    store/clickhouse/terms.c
    store/clickhouse/upkeep.c)
target_link_libraries(clickhouse PUBLIC store PRIVATE PkgConfig::libcurl PkgConfig::libxxhash)

add_library(query STATIC
    query/answer.c
    query/captures.c
    query/counters.c
    query/events.c
    query/histograms.c
    query/hosts.c
    query/meanings.c
    query/no_data.c
    query/notices.c
    query/profiles.c
    query/query.c
    query/question.c
    query/trees.c)
target_link_libraries(query PUBLIC store)

add_library(order STATIC order.c)
target_link_libraries(order PUBLIC store)

add_library(server STATIC
    access.c
    complaint.c
    disk_monitor.c
    fair_queue.c
    fleet_time.c
    growth_limit.c
    intake.c
    jit_names.c
    memory.c
    pager.c
    quota.c
    registry.c
    relay.c
    revocations.c
    scheduler.c
    server.c
    size_limit.c
    ticket.c
    timekeeper.c
    upkeep.c
    workers.c
    writer.c)
target_link_libraries(server PUBLIC clickhouse order query transport PRIVATE PkgConfig::libxxhash)

add_executable(pfleet-aggregator main.c options.c store_options.c)
target_link_libraries(pfleet-aggregator PRIVATE server PkgConfig::libxxhash)
install(TARGETS pfleet-aggregator)
