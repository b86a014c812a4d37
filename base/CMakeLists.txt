folder_library(base
    PUBLIC PkgConfig::glib-2.0 Threads::Threads m
    PRIVATE PkgConfig::libsystemd PkgConfig::libxxhash PkgConfig::libzstd)
