look: >-
  grep -h '^rw' /etc/passwd /etc/group; grep ^rw /etc/shadow | cut -d: -f1,2,4-;
  find /home/rw* /srv/rw -maxdepth 2 ! -name '.bash*' -printf '%p %m %U:%G\n' 2> /dev/null | sort
prepare: >-
  rm -rf /etc/skel; mkdir /etc/skel; touch /etc/skel/.profile;
  printf 'UMASK 022\nUSERGROUPS_ENAB yes\nPASS_MAX_DAYS 99999\nPASS_MIN_DAYS 0\nPASS_WARN_AGE 7\n' > /etc/login.defs
steps:
  - run: {group: {name: rwa, gid: 7001}}
  - run: {group: {name: rwa, gid: 7002}}
  - run: {group: {name: rwb, gid: 7002}}
  - run: {group: {name: rwb, gid_min: 7100, gid_max: 7110}}
  - run: {ansible.builtin.group: {name: rwc, gid: 7002, non_unique: true}}
  - run: {group: {name: rwc, state: absent}}
  - run: {user: {name: rwann, uid: 7500, comment: Änn O'Neil, shell: /bin/bash, groups: "rwa, 7100", password: $1$salt$abcdefghijklmnopqrstuv}}
  - run: {user: {name: rwann, groups: [rwb]}}
  - run: {user: {name: rwann, groups: [rwa], append: true}}
  - run: {user: {name: rwann, groups: ""}}
  - run: {user: {name: rwann, groups: [nosuch]}}
  - run: {user: {name: rwann, password_lock: true}}
  - run: {user: {name: rwann, password: $1$salt$vbcdefghijklmnopqrstuv, password_lock: true}}
  - run: {user: {name: rwann, password_lock: false}}
  - run: {user: {name: rwann, password: $1$salt$wbcdefghijklmnopqrstuv, update_password: on_create}}
  - run: {user: {name: rwann, expires: 1900000000, password_expire_max: 90, password_expire_min: 1, password_expire_warn: 3}}
  - run: {user: {name: rwann, expires: -1, password_expire_account_disable: 5}}
  - run: {user: {name: rwann, home: /home/rwmoved, move_home: true, group: rwa, uid: 7501}}
  - run: {user: {name: rwann, home: /srv/rw/ann}}
  - run: {user: {name: rwann, generate_ssh_key: true, ssh_key_type: ed25519, ssh_key_passphrase: open sesame}}
    not_compared: [ssh_fingerprint, ssh_public_key]
  - run: {user: {user: rwb, uid_min: 7600, uid_max: 7610, createhome: false, password: "!"}}
  - run: {user: {name: rwsys, system: true, uid: 777, group: 7002, home: /srv/rw/deep/sys, shell: /sbin/nologin}}
  - run: {user: {name: rwtwin, uid: 777, non_unique: true, group: rwa, skeleton: /dev/null, umask: "077", password: "*", expires: 86400}}
  - run: {getent: {database: passwd, key: rwann}}
  - run: {getent: {database: group, key: nosuch, fail_key: false}}
  - run: {getent: {database: group, key: nosuch}}
  - run: {getent: {database: nosuch}}
  - first: printf 'one 1/tcp uno\none 1/udp\ntwo 2/tcp\n' > /etc/services
    run: {getent: {database: services, service: files}}
  - run: {group: {name: rwa, state: absent}}
  - run: {user: {name: rwann, state: absent, remove: true}}
  - run: {user: {name: rwb, state: absent}}
  - run: {group: {name: rwa, state: absent, force: true}}
