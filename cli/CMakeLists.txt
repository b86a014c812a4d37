folder_library(cli PUBLIC collect formats http query transport PRIVATE PkgConfig::ncursesw)

add_executable(pfleet main.c)
target_link_libraries(pfleet PRIVATE cli)
install(TARGETS pfleet)
