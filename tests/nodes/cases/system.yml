look: >-
  uname -n; cat /etc/hostname /etc/timezone /etc/sysconfig/network /tmp/modules; readlink /etc/localtime;
  grep -r . /etc/modules-load.d /etc/modprobe.d | sort
# The kernel's list of modules, modprobe and hwclock are stand-ins: the real ones would act on this machine.
prepare: |
  rm -rf /etc/modules-load.d /etc/modprobe.d
  mkdir -p /etc/sysconfig /etc/modules-load.d /etc/modprobe.d "/lib/modules/$(uname -r)" /run/proc
  echo kernel/net/built-in.ko > "/lib/modules/$(uname -r)/modules.builtin"
  : > /tmp/modules
  mount --move /proc /run/proc
  mount -t tmpfs proc /proc
  ln -s /run/proc/self /run/proc/1 /run/proc/sys /tmp/modules /proc
  cp /case/stand-ins/modprobe /case/stand-ins/hwclock /usr/local/sbin
  echo old > /etc/hostname; echo HOSTNAME=old > /etc/sysconfig/network; echo '127.0.0.1 throwaway' > /etc/hosts
  echo Etc/UTC > /etc/timezone; ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime
  echo 'options dummy numdummies=1' > /etc/modprobe.d/old.conf
steps:
  - run: {community.general.modprobe: {name: dummy, params: numdummies=2}}
  - run: {community.general.modprobe: {name: br-netfilter, persistent: present}}
  - run: {community.general.modprobe: {name: built-in}}
  - run: {community.general.modprobe: {name: nosuch}}
  - run: {community.general.modprobe: {name: dummy, params: numdummies=2 b=1, persistent: present}}
  - run: {community.general.modprobe: {name: dummy, state: absent, persistent: absent}}
  - run: {hostname: {name: node1.example.test}}
  - run: {hostname: {name: node2, use: redhat}}
  - run: {community.general.timezone: {name: Asia/Tokyo}}
    not_compared: [msg]
  - run: {community.general.timezone: {name: Nowhere/City}}
  - run: {community.general.timezone: {hwclock: local}}
    not_compared: [msg]
  # From here on, systemd's own services answer.
  - first: |
      umount /proc; mount --move /run/proc /proc
      mkdir -p /run/dbus /run/systemd/system; rm -f /etc/adjtime; dbus-uuidgen > /etc/machine-id; dbus-daemon --system --fork
      # With an NTP service, timedated would ask systemd, which does not run here.
      export SYSTEMD_TIMEDATED_NTP_SERVICES=
      for service in hostnamed timedated; do setsid /lib/systemd/systemd-$service < /dev/null > /dev/null 2>&1 & done
      for try in $(seq 100); do ! (hostnamectl && timedatectl) > /dev/null 2>&1 || break; sleep 0.1; done
      timedatectl
    run: {community.general.timezone: {name: Europe/Paris}}
    not_compared: [msg]
  - run: {hostname: {name: node4.example.test}}
  - run: {hostname: {name: node5, use: systemd}}
