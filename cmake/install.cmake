# What is installed beside the two programs.
set(BASTION_UNIT_DIR lib/systemd/system CACHE STRING "Where the systemd unit goes; empty for none")
set(BASTION_ZSH_DIR share/zsh/site-functions CACHE STRING "Where the zsh completion goes")

install(FILES packaging/man/bastiond.8 packaging/man/bastionctl.8
    DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
# bash looks for a file that has the command's name.
file(CREATE_LINK bastionctl ${PROJECT_BINARY_DIR}/generated/bastiond SYMBOLIC)
set(bash_dir ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/completions/bastion.bash RENAME bastionctl DESTINATION ${bash_dir})
install(FILES ${PROJECT_BINARY_DIR}/generated/bastiond DESTINATION ${bash_dir})
install(FILES packaging/completions/bastion.zsh RENAME _bastion DESTINATION ${BASTION_ZSH_DIR})

if(BASTION_UNIT_DIR)
    configure_file(packaging/systemd/bastion.service.in bastion.service @ONLY)
    configure_file(packaging/systemd/lift.in lift @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/bastion.service DESTINATION ${BASTION_UNIT_DIR})
    install(PROGRAMS ${PROJECT_BINARY_DIR}/lift DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/bastion)
endif()
