# shellcheck shell=bash
# The formats of tools/package. Each builds under $work, and leaves its package in $work/result.
# shellcheck disable=SC2154  # root and work come from tools/package

version=$(sed -n 's/^project(bastion VERSION \([0-9.]*\) .*/\1/p' "$root/CMakeLists.txt")
maintainer=$(sed -n 's/^Maintainer: //p' "$root/packaging/debian/control")
appliance_prefix=/opt/bastion
appliance_limit=1500000 # bytes, for the two programs together

# Shows a command's output only if it fails.
quietly() {
    "$@" >"$work/log" 2>&1 && return
    cat "$work/log" >&2
    die "$1 failed"
}

# Packaging tools write into the tree that they build, so they get a copy.
copy_sources() {
    mkdir "$1"
    tar --create --directory "$root" CMakeLists.txt CHANGELOG.md LICENSE README.md bpf cmake docs \
        examples include packaging src | tar --extract --directory "$1" --no-same-owner
    chmod -R u=rwX,go=rX "$1"
}

release_date() {
    LC_ALL=C date --utc --date "@$SOURCE_DATE_EPOCH" "$1"
}

make_deb() {
    provide <<'END'
dh                 debhelper
dpkg-buildpackage  dpkg-dev
END
    local tree=$work/bastion-$version
    copy_sources "$tree"
    cp -r "$tree/packaging/debian" "$tree"
    cat >"$tree/debian/changelog" <<END
bastion ($version) unstable; urgency=medium

  * Version $version. CHANGELOG.md lists the changes.

 -- $maintainer  $(release_date --rfc-email)
END
    # tools/deps has seen to the build's needs, by what works and not by package name.
    quietly env --chdir "$tree" DEB_BUILD_OPTIONS="noautodbgsym parallel=$(nproc)" \
        dpkg-buildpackage --build=binary --no-sign --no-check-builddeps
    mv "$work"/*.deb "$work/result"
}

make_rpm() {
    provide <<<'rpmbuild rpm rpm-build'
    copy_sources "$work/bastion-$version"
    mkdir "$work/SOURCES"
    tar --create --gzip --file "$work/SOURCES/bastion-$version.tar.gz" --directory "$work" \
        "bastion-$version"
    cat "$root/packaging/rpm/bastion.spec" - >"$work/bastion.spec" <<END
* $(release_date '+%a %b %d %Y') $maintainer - $version-1
- Version $version. CHANGELOG.md lists the changes.
END
    quietly rpmbuild -bb --nodeps --define "_topdir $work" --define "bastion_version $version" \
        --define '_buildhost localhost' "$work/bastion.spec"
    mv "$work"/RPMS/*/*.rpm "$work/result"
}

# copy_licence LIBRARY DIR: what the machine's package of that library says about it.
copy_licence() {
    local package
    if have dpkg-query; then
        # dpkg may know the file by its path from before /lib moved into /usr.
        package=$(dpkg-query --search "*$(realpath "$1" | sed 's|^/usr||')" | sed -n '1s/:.*//p')
        cp "/usr/share/doc/$package/copyright" "$2/$package"
    else
        package=$(rpm --query --file --queryformat '%{NAME}' "$1")
        rpm --query --queryformat '%{SOURCERPM}: %{LICENSE}\n' "$package" >"$2/$package"
    fi
}

make_appliance() {
    local tree=$work/root$appliance_prefix loader flags size library
    loader=$(readelf --program-headers /bin/sh | sed -n 's/.*interpreter: \(.*\)]/\1/p')
    # With a loader of their own, the programs run on any root, whatever its C library.
    # Unlike the newer RUNPATH, an RPATH also holds for the libraries' own dependencies.
    flags=-Wl,--dynamic-linker=$appliance_prefix/lib/${loader##*/}
    flags+=,--disable-new-dtags,-rpath,$appliance_prefix/lib
    quietly cmake -S "$root" -B "$work/build" -DBASTION_WERROR=OFF \
        -DCMAKE_EXE_LINKER_FLAGS="$flags" -DCMAKE_C_FLAGS="-ffile-prefix-map=$root=."
    quietly compile "$work/build" bastiond bastionctl

    install -d "$tree"/{sbin,lib,licenses}
    install --strip "$work/build"/bastion{d,ctl} "$tree/sbin"
    size=$(cat "$tree"/sbin/* | wc -c)
    say "the two programs take $size bytes"
    ((size <= appliance_limit)) || die "that is more than $appliance_limit"

    "$loader" --inhibit-rpath '' --list "$tree/sbin/bastiond" >"$work/libraries"
    "$loader" --inhibit-rpath '' --list "$tree/sbin/bastionctl" >>"$work/libraries"
    while read -r library; do
        install "$library" "$tree/lib"
        copy_licence "$library" "$tree/licenses"
    done < <(sed -n 's/.* => \(\/.*\) (0x.*/\1/p' "$work/libraries" | sort -u)
    install -m 644 "$root/LICENSE" "$tree/licenses/bastion"
    [[ ! -d /usr/share/common-licenses ]] || cp -rL /usr/share/common-licenses "$tree/licenses"
    install -m 644 "$root/packaging/kernel.config" "$tree"

    tar --create --gzip --file "$work/result/bastion-$version-appliance-$(uname -m).tar.gz" \
        --sort=name --owner=0 --group=0 --numeric-owner --mtime "@$SOURCE_DATE_EPOCH" \
        --directory "$work/root" "${appliance_prefix#/}"
}
