folder_library(client PUBLIC query transport PRIVATE collect)
