look: cat /etc/fstab; grep /srv/rw /proc/self/mounts | cut -d' ' -f2,4 | sed -E 's/,(relatime|inode64|lowerdir.*)//g'; ls /srv/rw
prepare: mkdir -p /srv/rw/source; printf '# mine\nUUID=1\t/\text4\tdefaults 0 1\n' > /etc/fstab
steps:
  - run: {ansible.posix.mount: {path: /srv/rw/a b, src: none, fstype: tmpfs, opts: size=1m, state: mounted}}
  - run: {ansible.posix.mount: {path: /srv/rw/a b, src: none, fstype: tmpfs, opts: "size=2m,ro", state: mounted}}
  - run: {ansible.posix.mount: {path: /srv/rw/a b, opts: rw, state: remounted}}
    always_changes: true
  - run: {ansible.posix.mount: {path: /srv/rw/a b, state: remounted}}
    always_changes: true
  - run: {ansible.posix.mount: {name: /srv/rw/a b, state: unmounted}}
  - run: {ansible.posix.mount: {path: /srv/rw/bound, src: /srv/rw/source, fstype: none, opts: bind, boot: false, state: mounted}}
  - run: {ansible.posix.mount: {path: /srv/rw/bad, src: none, fstype: tmpfs, opts: nosuch, state: mounted}}
  - run: {ansible.posix.mount: {path: none, src: /swap1, fstype: swap, state: present, passno: 2}}
  - run: {ansible.posix.mount: {path: none, src: /swap2, fstype: swap, state: present}}
  - run: {ansible.posix.mount: {path: none, src: /swap1, state: absent_from_fstab}}
  - run: {ansible.posix.mount: {path: /srv/rw/brief, src: one, fstype: tmpfs, state: ephemeral}}
    always_changes: true
  - run: {ansible.posix.mount: {path: /srv/rw/brief, src: one, fstype: tmpfs, opts: size=3m, state: ephemeral}}
    always_changes: true
  - run: {ansible.posix.mount: {path: /srv/rw/brief, src: two, fstype: tmpfs, state: ephemeral}}
  - run: {ansible.posix.mount: {path: /srv/rw/bound, state: absent}}
  - run: {ansible.posix.mount: {path: /srv/rw/a b, state: absent}}
