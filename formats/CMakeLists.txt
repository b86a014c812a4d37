folder_library(formats PUBLIC query PkgConfig::jansson PRIVATE cli symbols PkgConfig::zlib)
