folder_library(formats PUBLIC query PkgConfig::jansson PRIVATE cli collect PkgConfig::zlib)
