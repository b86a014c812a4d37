install(FILES pfleet.bash
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME pfleet)
install(FILES _pfleet DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
