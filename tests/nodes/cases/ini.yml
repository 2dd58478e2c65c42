look: cd /srv/rw; find . -mindepth 1 -printf '%p %y %m\n' | sort; cat -A *.ini new/*.ini *.repo
prepare: >-
  mkdir /srv/rw; cd /srv/rw;
  printf '\357\273\277top=1\r\n[a]\r\n#x = 0\r\ny=1\r\ny = 2\r\n\r\n; of b\r\n[ b ]\r\nid = 1\r\n[b]\r\nid = 2\r\n' > a.ini
steps:
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: a, option: y, values: [1, 2], ignore_spaces: true}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: a, option: x, value: 5, modify_inactive_option: false}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: a, option: x, value: 6}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: a, option: y, value: 3, exclusive: false}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: a, option: y, value: 2, exclusive: false, state: absent}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: a, option: y, values: [3, 4, 5], no_extra_spaces: true}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: a, option: flag, allow_no_value: true}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: a, option: y, state: absent}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, option: top2, value: true}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: b, section_has_values: [{option: id, value: 2}], option: z, value: ""}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: b, section_has_values: [{option: id, value: 3}], option: z, value: c}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: a, state: absent}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: c, allow_no_value: true}}
  - run: {community.general.ini_file: {path: /srv/rw/a.ini, section: c, option: z}}
  - run: {community.general.ini_file: {dest: /srv/rw/new/b.ini, section: s, option: o, value: v, mode: "0600"}}
  - run: {community.general.ini_file: {path: /srv/rw/c.ini, option: o, value: v, create: false}}
  - run: {community.general.ini_file: {path: /srv/rw/c.ini, option: o, state: absent}}
  - first: rm -r /srv/rw/*
    run: {yum_repository: {reposdir: /srv/rw, name: one, description: One, baseurl: [file:///a, file:///b], gpgcheck: false, async: true}}
  - run: {yum_repository: {reposdir: /srv/rw, name: two, file: one, description: Two, metalink: "file:///m?a=$basearch", excludepkgs: [a, b*], priority: 5, validate_certs: "no", ip_resolve: 4}}
  - run: {yum_repository: {reposdir: /srv/rw, name: one, description: One, baseurl: file:///a, enabled: true, mode: "0600"}}
  - run: {yum_repository: {reposdir: /srv/rw, name: one, description: One}}
  - run: {yum_repository: {reposdir: /srv/none, name: one, state: absent}}
  - run: {yum_repository: {reposdir: /srv/rw, name: one, state: absent}}
  - run: {yum_repository: {reposdir: /srv/rw, name: two, file: one, state: absent}}
