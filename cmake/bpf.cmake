# Compiles bpf/ and embeds it in a skeleton header, so that the target needs no compiler.
find_program(BPF_CLANG NAMES clang-22 clang REQUIRED)
find_program(BPF_STRIP NAMES llvm-strip-22 llvm-strip REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin /sbin REQUIRED)

if(CMAKE_C_BYTE_ORDER STREQUAL BIG_ENDIAN)
    set(bpf_target bpfeb)
else()
    set(bpf_target bpfel)
endif()

# The programs use only the kernel's stable headers, which the C compiler knows where to find.
set(bpf_headers ${BPF_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM bpf_headers PREPEND -idirafter)
file(GLOB bpf_sources CONFIGURE_DEPENDS bpf/*.[ch] include/bastion/*.h)
set(bpf_object ${PROJECT_BINARY_DIR}/generated/bastion.bpf.o)
set(BPF_SKELETON ${PROJECT_BINARY_DIR}/generated/bastion.skel.h)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)

set(bpf_parts "")
foreach(name bastion xdp)
    set(part ${PROJECT_BINARY_DIR}/generated/${name}.part.o)
    list(APPEND bpf_parts ${part})
    add_custom_command(OUTPUT ${part}
        COMMAND ${BPF_CLANG} -target ${bpf_target} -mcpu=v2 -std=gnu23 -O2 -g -fno-strict-aliasing
            -fno-stack-protector -Wall -Wextra -Wno-missing-field-initializers
            "$<$<BOOL:${BASTION_WERROR}>:-Werror>" -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.
            -I${PROJECT_SOURCE_DIR}/include ${bpf_headers}
            -c ${PROJECT_SOURCE_DIR}/bpf/${name}.bpf.c -o ${part}
        COMMAND ${BPF_STRIP} --strip-debug ${part}
        DEPENDS ${bpf_sources}
        COMMENT "Building bpf/${name}.bpf.c"
        COMMAND_EXPAND_LISTS VERBATIM)
endforeach()

add_custom_command(OUTPUT ${BPF_SKELETON} BYPRODUCTS ${bpf_object}
    COMMAND ${BPFTOOL} gen object ${bpf_object} ${bpf_parts}
    COMMAND ${BPFTOOL} gen skeleton ${bpf_object} name bastion_bpf > ${BPF_SKELETON}
    DEPENDS ${bpf_parts}
    COMMENT "Linking the BPF programs"
    VERBATIM)
add_custom_target(bpf_skeleton DEPENDS ${BPF_SKELETON})
