# shellcheck shell=bash
# Installs packages, but only for what the machine lacks. Needs common.sh.

# A requirement is a command, `pc:` and a pkg-config module, or one of the special cases here.
have() {
    case $1 in
    pc:*) pkg-config --exists "${1#pc:}" ;;
    # Ubuntu's is a wrapper, which fails without the running kernel's tools.
    bpftool) bpftool version ;;
    libc-headers) [[ -e /usr/include/stdio.h ]] ;;
    static-busybox) command -v busybox && ! ldd "$(command -v busybox)" ;;
    libfuzzer) compgen -G "$(clang-22 --print-runtime-dir)/libclang_rt.fuzzer*" ;;
    # Fedora's have no version in their names.
    clang-22 | llvm-strip-22) command -v "$1" || { command -v dnf && command -v "${1%-22}"; } ;;
    debian-keyring) [[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] ;;
    *) command -v "$1" ;;
    esac
} &>/dev/null

# Debian's packages enable and start their services through these helpers. Standing in for them
# on dpkg's PATH prevents that, and changes no setting of the machine.
make_inert_service_helpers() {
    local helper
    for helper in invoke-rc.d update-rc.d deb-systemd-invoke; do
        ln -s /bin/true "$1/$helper"
    done
    # A unit that "was not enabled" is recorded as disabled, so it stays so over upgrades.
    cat >"$1/deb-systemd-helper" <<'END'
#!/bin/sh
case " $* " in *" was-enabled "*) exit 1 ;; esac
exec /usr/bin/deb-systemd-helper "$@"
END
    chmod +x "$1/deb-systemd-helper"
}

apt_install() (
    helpers=$(mktemp -d)
    trap 'rm -rf "$helpers"' EXIT
    make_inert_service_helpers "$helpers"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get install -qq --yes --no-remove \
        --no-install-recommends -o DPkg::Lock::Timeout=300 \
        -o DPkg::Path="$helpers:/usr/sbin:/usr/bin:/sbin:/bin" "$@" >/dev/null
)

# Reads lines of `REQUIREMENT APT_PACKAGE [DNF_PACKAGE]`, and installs for those that are unmet.
provide() {
    local requirement apt dnf unmet=() for_apt=() for_dnf=()
    while read -r requirement apt dnf; do
        have "$requirement" && continue
        unmet+=("$requirement")
        for_apt+=("$apt")
        for_dnf+=(${dnf:+"$dnf"})
    done
    ((${#unmet[@]})) || return 0

    require_root "to install ${unmet[*]}"
    if have apt-get; then
        say "installing ${for_apt[*]}"
        apt_install "${for_apt[@]}"
    elif have dnf && ((${#for_dnf[@]} == ${#unmet[@]})); then
        say "installing ${for_dnf[*]}"
        dnf install --quiet --assumeyes --setopt=install_weak_deps=False "${for_dnf[@]}"
    else
        die "install these, then try again: ${unmet[*]}"
    fi
    for requirement in "${unmet[@]}"; do
        have "$requirement" || die "$requirement is still missing"
    done
}

# shellcheck disable=SC2154  # python comes from common.sh
require_python() {
    have "$python" || die "install Python ${python#python}"
}

# What tests/lab needs to run an engine.
provide_lab() {
    provide <<'END'
dockerd         docker.io
static-busybox  busybox-static
ip              iproute2
iptables        iptables
nft             nftables
END
    require_python
}
