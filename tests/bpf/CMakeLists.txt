# tests/bpf/NAME_test.c is a program that links the folder's other files.
set(relay_object ${CMAKE_CURRENT_BINARY_DIR}/relay.bpf.o)
add_custom_command(OUTPUT ${relay_object}
    COMMAND ${BPF_CLANG} -target ${bpf_target} -mcpu=v2 -std=gnu23 -O2 -g -fno-stack-protector -Wall ${bpf_headers}
        -c ${CMAKE_CURRENT_SOURCE_DIR}/relay.bpf.c -o ${relay_object}
    COMMAND ${BPF_STRIP} --strip-debug ${relay_object}
    DEPENDS relay.bpf.c
    COMMAND_EXPAND_LISTS VERBATIM)

file(GLOB support CONFIGURE_DEPENDS *.c)
list(FILTER support EXCLUDE REGEX "(_test|\\.bpf)\\.c$")
add_library(bpf_test_support STATIC ${support} ${relay_object})
target_include_directories(bpf_test_support PUBLIC ..)
target_compile_definitions(bpf_test_support PRIVATE RELAY_OBJECT="${relay_object}")
target_link_libraries(bpf_test_support PUBLIC bastion_datapath bastion_policy PkgConfig::CMOCKA)

file(GLOB tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(bpf_${name} ${source})
    set_target_properties(bpf_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(bpf_${name} PRIVATE bpf_test_support)
    add_test(NAME bpf_${name} COMMAND bpf_${name})
    set_tests_properties(bpf_${name} PROPERTIES LABELS bpf)
endforeach()
