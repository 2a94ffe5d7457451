pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# tests/unit/MODULE/NAME_test.c is a program that links bastion_MODULE and the folder's other files.
file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*/*_test.c)
foreach(source ${unit_tests})
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(module ${folder} NAME)
    get_filename_component(name ${source} NAME_WE)
    file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER support EXCLUDE REGEX "_test\\.c$")
    add_executable(${module}_${name} ${source} ${support})
    set_target_properties(${module}_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(${module}_${name} PRIVATE .)
    target_compile_definitions(${module}_${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(${module}_${name} PRIVATE bastion_${module} PkgConfig::CMOCKA)
    if(module STREQUAL control)
        add_dependencies(control_${name} bastionctl)
        target_compile_definitions(control_${name} PRIVATE BASTIONCTL="$<TARGET_FILE:bastionctl>")
    endif()
    if(module STREQUAL query)
        target_link_libraries(query_${name} PRIVATE bastion_manifest)
    endif()
    add_test(NAME ${module}_${name} COMMAND ${module}_${name})
    set_tests_properties(${module}_${name} PROPERTIES LABELS unit)
endforeach()

add_subdirectory(bpf)
add_subdirectory(graph)

# glibc counts what its thread cache holds as allocated.
set_tests_properties(platform_churn_test PROPERTIES
    ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
