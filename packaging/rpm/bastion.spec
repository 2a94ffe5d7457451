# tools/package defines bastion_version, and adds the changelog.
%{!?_unitdir: %global _unitdir %{_prefix}/lib/systemd/system}
%global debug_package %{nil}

Name:           bastion
Version:        %{bastion_version}
Release:        1%{?dist}
Summary:        Network policy for containers, enforced in BPF
License:        Apache-2.0 AND (GPL-2.0-only OR BSD-2-Clause)
Group:          System/Daemons
Packager:       The Bastion project <maintainers@bastion.example>
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  bpftool clang >= 22 cmake >= 4.4 gcc >= 16 llvm make
BuildRequires:  pkgconfig(libbpf) pkgconfig(libcjson) pkgconfig(libcurl) pkgconfig(libmd)
BuildRequires:  pkgconfig(libmnl) pkgconfig(yaml-0.1)

%description
Bastion enforces Kubernetes' NetworkPolicy between the containers of a host.
With no policy written, it stops spoofing, ARP poisoning, scans and
connections to the host's own services. It needs no plugin, proxy or restart
of the container engine.

Installing this package does not start enforcement.

%prep
%setup -q

%build
CFLAGS="%{optflags}" cmake -S . -B build -DBASTION_WERROR=OFF \
    -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_SBINDIR=%{_sbindir} \
    -DCMAKE_INSTALL_LIBEXECDIR=%{_libexecdir} -DBASTION_UNIT_DIR=%{_unitdir}
cmake --build build --parallel %{_smp_build_ncpus}

%install
DESTDIR=%{buildroot} cmake --install build --strip
gzip -9n %{buildroot}%{_mandir}/man8/*.8
install -d %{buildroot}%{_sysconfdir}/bastion/policies
install -D -m 644 packaging/systemd/bastion.default %{buildroot}%{_sysconfdir}/default/bastion

%check
for example in examples/*; do
    build/bastionctl check -f "$example"
done

# Not the usual macros, with which a preset could enable the service.
%post
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    systemctl try-restart bastion.service || :
fi
if ! systemctl --quiet is-enabled bastion.service 2>/dev/null; then
    echo "Bastion is installed, but not enabled. To start enforcement, now and at every boot:"
    echo "    sudo systemctl enable --now bastion"
    echo "To only watch at first, put '--mode audit' in /etc/default/bastion."
fi

%preun
# Not on an upgrade, which enforcement must outlast.
if [ "$1" -eq 0 ]; then
    %{_libexecdir}/bastion/lift
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi

%files
%license LICENSE
%doc README.md CHANGELOG.md docs examples
%{_sbindir}/bastiond
%{_sbindir}/bastionctl
%{_libexecdir}/bastion
%{_unitdir}/bastion.service
%{_mandir}/man8/bastion*.8*
%{_datadir}/bash-completion/completions/bastion*
%{_datadir}/zsh/site-functions/_bastion
%dir %{_sysconfdir}/bastion
%dir %{_sysconfdir}/bastion/policies
%config(noreplace) %{_sysconfdir}/default/bastion

%changelog
