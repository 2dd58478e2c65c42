look: cd /srv/rw; find . -mindepth 1 -printf '%p %y %m %u:%g\n' | sort; grep -r . . | sort
not_compared: [src]
prepare: |
  mkdir -p /srv/rw /tmp/made/app/bin; cd /tmp/made
  echo one > 'app/ü one'; echo run > app/bin/run; chmod 755 app/bin/run; ln -s bin/run app/link
  find app -exec touch -h -d '2020-01-01 00:00:00' {} +
  tar czf /case/a.tgz app; tar cJf a.txz app; tar cf a.tar app/bin/run; zip -qr a.zip app/bin; echo text > a.txt
# Ansible skips a tar file in check mode.
steps:
  - run: {unarchive: {src: a.tgz, dest: /srv/rw, list_files: true}}
    not_compared: [check]
  - first: echo edited > /srv/rw/app/bin/run
    run: {unarchive: {src: /tmp/made/a.txz, remote_src: true, dest: /srv/rw}}
    not_compared: [check]
  - run: {unarchive: {src: a.tgz, dest: /srv/rw, owner: daemon, group: daemon, mode: "go-r"}}
    not_compared: [check]
  - run: {unarchive: {src: a.tgz, dest: /srv/rw, creates: /srv/rw/app}}
  - first: rm -r /srv/rw/*
    run: {unarchive: {src: a.tgz, dest: /srv/rw, extra_opts: [--strip-components=1], exclude: [app/link], owner: daemon}}
    not_compared: [check]
  - first: rm -r /srv/rw/*; chown root /srv/rw
    run: {unarchive: {src: a.tgz, dest: /srv/rw, include: [app/bin/run], list_files: true}}
    not_compared: [check]
  - first: rm -r /srv/rw/*
    run: {unarchive: {src: /tmp/made/a.tar, copy: false, dest: /srv/rw, mode: "0700"}}
    not_compared: [check]
  - first: rm -r /srv/rw/*
    run: {unarchive: {src: "file:///tmp/made/a.zip", remote_src: true, dest: /srv/rw, list_files: true}}
  - run: {unarchive: {src: /tmp/made/a.zip, dest: /srv/rw}}
  - first: echo nur > /srv/rw/app/bin/run
    run: {unarchive: {src: /tmp/made/a.zip, dest: /srv/rw, group: daemon}}
  - run: {unarchive: {src: /tmp/made/a.zip, dest: /srv/none}}
  - run: {unarchive: {src: /tmp/made/a.txt, dest: /srv/rw}}
    not_compared: [check]
  - run: {unarchive: {src: /tmp/made/none.zip, dest: /srv/rw, remote_src: true}}
