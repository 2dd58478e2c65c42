look: >-
  cd /srv/rw; find . -mindepth 1 ! -name '*.old' -printf '%p %y %m %u:%g\n' | sort; cat -E ann/.ssh/authorized_keys other/keys;
  sed 's/^|1|[^ ]*/HASHED/' known
prepare: >-
  mkdir -p /srv/rw/ann; useradd -M -d /srv/rw/ann rwann; echo 'ssh-rsa FROMFILE f' > /tmp/key.pub
steps:
  - run: {ansible.posix.authorized_key: {user: rwann, key: ssh-ed25519 AAAA ann@laptop}}
  - run: {ansible.posix.authorized_key: {user: rwann, key: ssh-ed25519 AAAA ann@desk}}
  - run: {ansible.posix.authorized_key: {user: rwann, key: "# both\r\nssh-rsa BBBB\r\n\r\necdsa-sha2-nistp256 CCCC c\r\n"}}
  - run: {ansible.posix.authorized_key: {user: rwann, key: ssh-rsa BBBB, key_options: 'no-pty,command="echo a, b"', comment: b}}
  - run: {ansible.posix.authorized_key: {user: rwann, key: 'command="echo a, b",no-pty ssh-rsa BBBB b'}}
  - first: echo '# by hand' >> /srv/rw/ann/.ssh/authorized_keys
    run: {ansible.posix.authorized_key: {user: rwann, key: ssh-ed25519 AAAA other, state: absent}}
  - run: {ansible.posix.authorized_key: {user: rwann, key: "file:///tmp/key.pub"}}
  - run: {ansible.posix.authorized_key: {user: rwann, key: ecdsa-sha2-nistp256 CCCC c, exclusive: true}}
  - run: {ansible.posix.authorized_key: {user: rwann, key: ssh-rsa DDDD, path: /srv/rw/other/keys, manage_dir: false}}
    not_compared: [uid, gid]
  - run: {ansible.posix.authorized_key: {user: rwann, key: rubbish}}
  - run: {ansible.posix.authorized_key: {user: nosuch, key: ssh-rsa DDDD}}
  - run: {known_hosts: {path: /srv/rw/known, name: a.test, key: "a.test,192.0.2.1 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"}}
  - run: {known_hosts: {path: /srv/rw/known, host: B.test, hash_host: true, key: b.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl}}
    not_compared: [host]
  - run: {known_hosts: {path: /srv/rw/known, name: a.test, key: a.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl}}
  - run: {known_hosts: {path: /srv/rw/known, name: z.test, key: "@cert-authority *.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIQMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"}}
  - run: {known_hosts: {path: /srv/rw/known, name: "[c.test]:2222", key: "[c.test]:2222 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"}}
  - run: {known_hosts: {path: /srv/rw/known, name: d.example, key: e.example ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl}}
  - run: {known_hosts: {path: /srv/rw/known, name: d.example}}
  - run: {known_hosts: {path: /srv/rw/known, name: a.test, state: absent, key: a.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl}}
  - run: {known_hosts: {path: /srv/rw/known, name: b.test, state: absent}}
