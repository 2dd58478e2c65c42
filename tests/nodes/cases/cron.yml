look: crontab -l; crontab -u rwann -l; cat /etc/cron.d/rw
prepare: useradd rwann; mkdir -p /var/spool/cron/crontabs /etc/cron.d; echo '0 0 * * * by hand' | crontab -
steps:
  - run: {cron: {name: one, job: echo "$HOME" 1, minute: 5, dow: 1-5}}
  - run: {cron: {name: two, job: by hand, minute: 0, hour: 0}}
  - run: {cron: {name: one, job: echo 2, special_time: reboot, disabled: true}}
  - run: {cron: {name: PATH, env: true, value: /bin}}
  - run: {cron: {name: MAILTO, env: true, job: "", insertafter: PATH}}
  - run: {cron: {name: TZ, env: true, job: UTC, insertbefore: NOSUCH}}
  - run: {cron: {name: PATH, env: true, state: absent}}
  - run: {cron: {name: one, state: absent, backup: true}}
  - run: {cron: {name: own, user: rwann, job: "true"}}
  - run: {cron: {name: own, user: rwann, state: absent}}
  - run: {cron: {name: own, user: nosuch, job: "true"}}
  - run: {cron: {name: bad, job: "true", minute: 61}}
  - run: {cron: {name: bad, job: "true", minute: 1, special_time: daily}}
  - run: {cron: {name: filed, cron_file: rw, job: "true"}}
  - run: {cron: {name: filed, cron_file: rw, user: rwann, job: "true", special_time: daily}}
  - run: {cron: {name: filed, cron_file: rw, state: absent}}
    not_compared: [jobs, envs, state]
