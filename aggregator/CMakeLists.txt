add_library(store STATIC
    store/cgroup_path.c
    store/merged_tree.c
    store/origin.c
    store/sqlite/backup.c
    store/sqlite/blob.c
    store/sqlite/catalogue.c
    store/sqlite/chunks.c
    store/sqlite/counters.c
    store/sqlite/database.c
    store/sqlite/dictionary.c
    store/sqlite/forest.c
    store/sqlite/ingest.c
    store/sqlite/lexicon.c
    store/sqlite/packing.c
    store/sqlite/readings.c
    store/sqlite/rows.c
    store/sqlite/scan.c
    store/sqlite/schema.c
    store/sqlite/slice.c
    store/sqlite/sql.c
    store/sqlite/stacks.c
    store/sqlite/store.c
    store/sqlite/survey.c
    store/sqlite/tree_view.c)
target_link_libraries(store PUBLIC messages PRIVATE PkgConfig::sqlite3)

add_library(query STATIC
    query/answer.c
    query/counters.c
    query/events.c
    query/hosts.c
    query/no_data.c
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
    intake.c
    pager.c
    quota.c
    server.c
    ticket.c
    upkeep.c
    workers.c
    writer.c)
target_link_libraries(server PUBLIC order query transport)

add_executable(pfleet-aggregator main.c options.c)
target_link_libraries(pfleet-aggregator PRIVATE server PkgConfig::libxxhash)
install(TARGETS pfleet-aggregator)
