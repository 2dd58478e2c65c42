look: dpkg-query -W -f '${Package} ${Version} ${db:Status-Status}\n'; apt-mark showauto; cat /tmp/policy; ls /usr/sbin/policy*
not_compared: [msg, cache_updated]
# A real apt, with a database and a source of its own.
prepare: |
  rm -rf /etc/apt/* /var/lib/apt/* /var/cache/apt/* /var/lib/dpkg/status* /var/lib/dpkg/triggers/* /usr/sbin/policy-rc.d
  mkdir -p /etc/apt/apt.conf.d /etc/apt/preferences.d /srv/apt; : > /var/lib/dpkg/status; cd /srv/apt
  package() {
    rm -rf /tmp/p; mkdir -p /tmp/p/DEBIAN /tmp/p/etc; echo "$1" > "/tmp/p/etc/$1"; echo "/etc/$1" > /tmp/p/DEBIAN/conffiles
    printf 'Package: %s\nVersion: %s\nArchitecture: all\nSection: net\nMaintainer: none\nDescription: none\n%b' "$@" > /tmp/p/DEBIAN/control
    printf '#!/bin/sh\n/usr/sbin/policy-rc.d 2> /dev/null; echo $? > /tmp/policy\n' > /tmp/p/DEBIAN/postinst; chmod 755 /tmp/p/DEBIAN/postinst
    dpkg-deb -Znone -b /tmp/p "$1_$2.deb" > /dev/null
    { cat /tmp/p/DEBIAN/control; echo "Filename: ./$1_$2.deb"; echo "Size: $(stat -c %s "$1_$2.deb")"
      echo "SHA256: $(sha256sum < "$1_$2.deb" | cut -c-64)"; echo; } >> Packages
  }
  package rw-lib 1.0; package rw-extra 1.0; package rw-tool 1.0 'Provides: rw-virtual\n'; package rw-tool 2.0 'Provides: rw-virtual\n'
  for version in 1.0 1.1 2.0; do package rw-app $version 'Depends: rw-lib\nRecommends: rw-extra\n'; done
  printf 'Origin: Rw\nDate: Wed, 01 Jan 2020 00:00:00 UTC\nSHA256:\n %s %s Packages\n' "$(sha256sum < Packages | cut -c-64)" "$(stat -c %s Packages)" > Release
  echo 'deb [trusted=yes] file:/srv/apt ./' > /etc/apt/sources.list
  mkdir -p /var/lib/apt/lists/partial; touch -d 2020-01-01 /var/lib/apt/lists
steps:
  - run: {apt: {update_cache: true, cache_valid_time: 3600}}
  - run: {apt: {name: rw-app=1.0, install_recommends: false, policy_rc_d: 101}}
  - run: {package: {name: [rw-app, rw-lib], state: present}}
  - run: {apt: {name: rw-app=1.*, install_recommends: false}}
  - run: {apt: {name: rw-app>=3}}
  - run: {apt: {name: rw-app>=1.5, install_recommends: false}}
  - run: {apt: {name: rw-app=1.0}}
  - run: {apt: {name: rw-app=1.0, allow_downgrade: true, install_recommends: false}}
  - run: {apt: {name: "rw-app,rw-tool", state: latest, only_upgrade: true, install_recommends: false}}
  - run: {apt: {name: [rw-tool, rw-a.p]}}
  - run: {apt: {deb: /srv/apt/rw-tool_1.0.deb}}
  - run: {apt: {name: rw-virtual}}
  - run: {apt: {upgrade: true}}
  - run: {apt: {deb: /srv/apt/rw-tool_1.0.deb}}
  - run: {package_facts: {}}
  - run: {apt: {name: rw-t*, state: absent}}
  - run: {apt: {name: [rw-tool, nosuch], state: absent, purge: true}}
  - first: apt-mark auto rw-lib
    run: {apt: {name: rw-app, state: absent}}
  - run: {apt: {autoremove: true, purge: true}}
  - run: {apt: {name: "*", state: latest}}
  - run: {package: {name: rw-app}, module_defaults: {apt: {install_recommends: false}, dnf: {enablerepo: elsewhere}}}
