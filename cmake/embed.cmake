# bastion_embed(TARGET NAME FILE...) gives the target `const char NAME[]`: the files' text, joined.
# CMake itself converts them, so a cross build has no program to run.
function(bastion_embed target name)
    set(bytes "")
    foreach(file ${ARGN})
        file(READ ${file} hex HEX)
        string(REGEX REPLACE "(..)" "'\\\\x\\1'," more "${hex}")
        string(APPEND bytes "${more}\n")
    endforeach()
    set(source ${PROJECT_BINARY_DIR}/generated/${name}.c)
    file(CONFIGURE OUTPUT ${source} CONTENT "const char @name@[] = {\n@bytes@0};\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
    target_sources(${target} PRIVATE ${source})
endfunction()
