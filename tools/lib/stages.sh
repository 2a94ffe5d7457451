# shellcheck shell=bash
# The stages of tools/test. Each gets what it needs, and stops at its first failing command.
# shellcheck disable=SC2154  # root and build come from common.sh

sandbox=$root/tests/lab/sandbox
run_ctest=$root/tools/lib/run-ctest
requirements=$root/tools/lib/requirements.txt
venv=$BASTION_CACHE/venv-$(cat "$requirements" "$root/.python-version" | cksum | cut -d ' ' -f 1)

provide_venv() {
    [[ ! -e $venv/complete ]] || return 0
    require_python
    "$python" -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --requirement "$requirements"
    touch "$venv/complete"
}

provide_compiler() {
    "$root/tools/deps"
    provide <<<'pc:cmocka libcmocka-dev libcmocka-devel'
}

provide_e2e() {
    provide_lab
    provide <<'END'
nginx                         nginx
redis-server                  redis-server
docker-compose                docker-compose
podman                        podman
crun                          crun
catatonit                     catatonit
promtool                      prometheus
/usr/lib/podman/netavark      netavark
/usr/lib/podman/aardvark-dns  aardvark-dns
/usr/lib/cni/bridge           containernetworking-plugins
END
    provide_venv
}

# tests/lab/fetch asks apt for its mirror, which it knows only once it has lists.
borrow() {
    [[ ! -d $BASTION_CACHE/$1 ]] || return 0
    provide <<'END'
debian-keyring  debian-archive-keyring
depmod          kmod
END
    apt-get update -qq
    "$root/tests/lab/fetch" "$1"
}

# provide_vm KERNEL
provide_vm() {
    provide_lab
    provide <<'END'
qemu-system-x86_64  qemu-system-x86
cpio                cpio
modprobe            kmod
xz                  xz-utils
END
    borrow "linux-$1"
}

# files FIND_TEST...: the project's matching files, each ended by a null byte.
files() {
    find . \( -name .git -o -name '.*_cache' -o -path './build*' \) -prune -o -type f \
        \( "$@" \) -printf '%P\0' | sort -z
}

stage_build() {
    provide_compiler
    configure "$build" -DBASTION_TESTS=ON
    compile "$build" all
}

stage_format() {
    provide <<<'clang-format-22 clang-format-22'
    files -name '*.[ch]' | xargs -0 clang-format-22 --dry-run --Werror
}

stage_tidy() {
    provide <<<'clang-tidy-22 clang-tidy-22'
    local each=(xargs -0 --no-run-if-empty --max-procs "$(nproc)" -I {} clang-tidy-22 --quiet {})
    # As errors, the compiler's warnings would ignore NOLINT; .clang-tidy makes them fail anyway.
    local lenient=(--extra-arg=-Wno-error --extra-arg=-Wno-unknown-warning-option)
    local status=0
    {
        files -name '*.c' ! -name '*.bpf.c' |
            "${each[@]}" -p "$build" "${lenient[@]}" || status=1
        files -name '*.bpf.c' |
            "${each[@]}" -- -target bpf -std=gnu23 -O2 -Iinclude -Ibpf "-I/usr/include/$(uname -m)-linux-gnu" ||
            status=1
        exit "$status"
    } 2>&1 | sed -u '/^[0-9]* warnings\? generated\.$/d'
}

stage_shell() {
    provide <<<'shellcheck shellcheck ShellCheck'
    # shellcheck disable=SC2016  # awk expands the field
    files -name '*sh' -o -name '*.in' -o ! -name '*.*' |
        xargs -0 awk '/^(#!.*[\/ ](ba|da)?sh|# shellcheck shell=)/ { print FILENAME } { nextfile }' |
        xargs -d '\n' shellcheck --external-sources
}

stage_python() {
    provide_venv
    local status=0
    "$venv/bin/ruff" check --no-cache . || status=1
    files -name '*.py' | xargs -0 "$venv/bin/ruff" format --no-cache --diff || status=1
    "$venv/bin/mypy" --cache-dir "$build/mypy" || status=1
    return "$status"
}

stage_unit() {
    "$run_ctest" "$build" unit
}

stage_bpf() {
    provide <<<'ip iproute2 iproute'
    "$sandbox" "$run_ctest" "$build" bpf
}

build_sanitized() {
    provide_compiler
    configure "$build/sanitize" -DBASTION_TESTS=ON -DBASTION_SANITIZE=ON
    compile "$build/sanitize" "$@"
}

stage_sanitize() {
    build_sanitized all
    "$run_ctest" "$build/sanitize" unit
}

stage_fuzz() {
    provide_compiler
    provide <<<'libfuzzer libclang-rt-22-dev compiler-rt'
    configure "$build/fuzz" -DCMAKE_C_COMPILER=clang-22 -DBASTION_TESTS=ON -DBASTION_SANITIZE=ON \
        -DBASTION_FUZZ=ON
    compile "$build/fuzz" fuzzers
    "$run_ctest" "$build/fuzz" fuzz
}

# Its configuration is copied too, since that finds the modules that lie beside it.
run_eslint() {
    local home
    home=$BASTION_CACHE/eslint-$(cat tools/lib/eslint/* | cksum | cut -d ' ' -f 1)
    have npm || die "install Node.js 26"
    if [[ ! -e $home/complete ]]; then
        install -D --mode 644 --target-directory "$home" tools/lib/eslint/*
        npm install --prefix "$home" --cache "$home/downloads" --engine-strict --ignore-scripts \
            --include dev --no-audit --no-fund --loglevel error
        touch "$home/complete"
    fi
    "$home/node_modules/.bin/eslint" --config "$home/eslint.config.js" --max-warnings 0 "$@"
}

stage_graph() {
    provide <<'END'
chromium  chromium
dot       graphviz
ip        iproute2
END
    provide_venv
    run_eslint src/graph/page
    "$sandbox" "$venv/bin/python" -m pytest --basetemp "$build/graph" tests/graph
}

# The guest's console is a terminal, and colour would hide its skips from the summary.
e2e=("$sandbox" "$venv/bin/python" -m pytest --color=no tests/e2e)

stage_e2e-quick() {
    provide_e2e
    "${e2e[@]}" -m quick
}

stage_e2e-20.10() {
    provide_e2e
    "${e2e[@]}" --engine 20.10 --starts 60 --kills 30 "$@"
}

# The files in which the engine's own behaviour matters. e2e-28 runs the rest.
stage_brief-20.10() {
    local names=(closed_while_down containers discovery dns engine_lifecycle first_packet forwarding
        heirs host_network images inner_links published_ports restarts)
    stage_e2e-20.10 -k "$(printf 'test_%s.py or ' "${names[@]}")quick"
}

# Reports go to files, so that one fails the stage even if no test minded how the program ended.
stage_e2e-28() {
    provide_e2e
    borrow docker-28
    build_sanitized bastiond bastionctl
    local reports=$build/sanitize/reports status=0
    rm -rf "$reports"
    mkdir -m 1777 "$reports"
    BASTION_BUILD=$build/sanitize ASAN_OPTIONS=log_path=$reports/asan \
        UBSAN_OPTIONS=log_path=$reports/ubsan:print_stacktrace=1 \
        "${e2e[@]}" --engine 28 --starts 30 --kills 10 || status=$?
    if grep --recursive '' "$reports"; then
        die "a sanitizer made the report above"
    fi
    return "$status"
}

bpf_in_vm() {
    provide_vm "$1"
    tests/lab/vm "$1" "$sandbox" "$run_ctest" "$build" bpf
}

# e2e_in_vm KERNEL MARKS [PYTEST_OPTION...]
e2e_in_vm() {
    provide_e2e
    provide_vm "$1"
    tests/lab/vm "$1" "${e2e[@]}" -m "${@:2}"
}

stage_bpf-6.1() { bpf_in_vm 6.1; }
stage_bpf-6.12() { bpf_in_vm 6.12; }
stage_e2e-6.1() { e2e_in_vm 6.1 vm; }
stage_e2e-6.12() { e2e_in_vm 6.12 'vm and not vm_only'; }
# It differs from 6.1 in having tcx.
stage_brief-6.12() { e2e_in_vm 6.12 vm -k test_repair.py; }

# ship_tests NAME...: runs tests/ship/test_NAME.py.
ship_tests() {
    provide_venv
    local names=("${@/#/tests/ship/test_}")
    "$venv/bin/python" -m pytest --basetemp "$build/ship-$1" "${names[@]/%/.py}"
}

stage_pack() {
    rm -rf "$build/packages"
    local format
    for format in deb rpm appliance; do
        tools/package "$format" "$build/packages"
    done
}

stage_packages() {
    provide <<'END'
lintian  lintian
rpmlint  rpmlint
mandoc   mandoc
zsh      zsh
END
    ship_tests packages manuals
}

stage_portability() {
    provide_compiler
    provide <<'END'
git                    git
aarch64-linux-gnu-gcc  gcc-aarch64-linux-gnu
qemu-aarch64           qemu-user
musl-gcc               musl-tools
END
    borrow sysroot-arm64
    ship_tests builds
}

provide_debian() {
    provide_vm 6.12
    provide <<'END'
debootstrap  debootstrap
mkfs.ext4    e2fsprogs
END
    borrow debian-12
}

# All that the stages in QEMU need, since apt can't serve two at once.
stage_qemu-setup() {
    provide_e2e
    provide_vm 6.1
    provide_debian
}

stage_systemd() {
    provide_debian
    ship_tests systemd
}

stage_appliance() {
    provide_vm 6.1
    provide <<<'mkfs.ext4 e2fsprogs'
    ship_tests appliance
}

stage_demo() {
    tools/demo --build "$build"
}

# Shows that every side and measure works. It is too short to say anything about speed.
stage_bench() {
    tools/bench --build "$build" --rounds 2 --duration 0.02 --containers 10 --idle 1
}
