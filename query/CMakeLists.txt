folder_library(query PUBLIC store PRIVATE cli transport)
