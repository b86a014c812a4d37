# Only a program that opens a ClickHouse store ends up depending on libcurl, thanks to --as-needed.
folder_library(store
    PUBLIC model
    PRIVATE transport PkgConfig::libcurl PkgConfig::libxxhash PkgConfig::libzstd PkgConfig::sqlite3)

# Queries spend most of their time in loops over columns, which gain much from vectorization.
if(CMAKE_BUILD_TYPE STREQUAL RelWithDebInfo AND NOT PFLEET_SANITIZE)
    target_compile_options(store PRIVATE -O3)
endif()
