folder_library(model PUBLIC base proto)
