# NAME_fuzz.c is a libFuzzer target that may call any module.
# Its seeds are in seeds/NAME.
set(BASTION_FUZZ_SECONDS 15 CACHE STRING "How long ctest runs each fuzzer")
set(more_policy_seeds ${PROJECT_SOURCE_DIR}/examples)

get_directory_property(modules DIRECTORY ${PROJECT_SOURCE_DIR} BUILDSYSTEM_TARGETS)
list(FILTER modules INCLUDE REGEX "^bastion_")
foreach(module ${modules})
    get_target_property(type ${module} TYPE)
    if(NOT type STREQUAL STATIC_LIBRARY)
        list(REMOVE_ITEM modules ${module})
    endif()
endforeach()

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.c)
foreach(source ${sources})
    get_filename_component(target ${source} NAME_WE)
    string(REGEX REPLACE "_fuzz$" "" name ${target})
    if(BASTION_FUZZ)
        add_executable(${target} ${source})
        target_link_options(${target} PRIVATE -fsanitize=fuzzer)
        add_dependencies(fuzzers ${target})
        # libFuzzer writes to its first folder alone, so the seeds stay as they are.
        file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
        file(GLOB seeds seeds/${name})
        add_test(NAME ${target} COMMAND ${target} -max_total_time=${BASTION_FUZZ_SECONDS}
            -timeout=10 -verbosity=0 ${name} ${seeds} ${more_${name}_seeds})
        set_tests_properties(${target} PROPERTIES LABELS fuzz)
    else()
        # Compiled all the same, so that an ordinary build notices when one goes stale.
        add_library(${target} OBJECT ${source})
    endif()
    target_include_directories(${target} PRIVATE ..)
    target_link_libraries(${target} PRIVATE ${modules})
endforeach()
