add_library(base STATIC
    arena.c
    clock.c
    compress.c
    config.c
    error.c
    files.c
    flat_map.c
    log.c
    options.c
    program.c
    service.c
    string_table.c
    text.c
    tuple_table.c
    units.c)
target_link_libraries(base
    PUBLIC PkgConfig::glib-2.0 Threads::Threads m
    PRIVATE PkgConfig::libsystemd PkgConfig::libxxhash PkgConfig::libzstd)
