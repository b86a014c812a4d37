folder_library(agent PUBLIC collect transport PRIVATE PkgConfig::libxxhash)

add_executable(pfleet-agent main.c)
target_link_libraries(pfleet-agent PRIVATE agent)
install(TARGETS pfleet-agent)
