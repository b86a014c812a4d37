folder_library(formats PUBLIC query PkgConfig::jansson PRIVATE symbols PkgConfig::zlib)
