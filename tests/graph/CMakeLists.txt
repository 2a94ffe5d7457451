add_executable(scene_daemon scene_daemon.c ../unit/control/mock_daemon.c)
target_include_directories(scene_daemon PRIVATE ..)
target_link_libraries(scene_daemon PRIVATE bastion_control)
