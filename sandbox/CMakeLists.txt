folder_library(sandbox PUBLIC symbols PRIVATE PkgConfig::libxxhash)
