folder_library(transport PUBLIC model PRIVATE PkgConfig::libzmq)
