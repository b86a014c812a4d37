folder_library(query PUBLIC store PRIVATE transport)
