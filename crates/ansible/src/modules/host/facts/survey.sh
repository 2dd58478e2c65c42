# shellcheck shell=sh
# Prints what the facts are made from, as sections that each start with a name between two marker bytes.
# Arguments: the folder of local facts, the Python to ask, the seconds to wait for a mount, then the collectors.
local_facts=$1 python=$2 patience=$3
shift 3

section() { printf '\036%s\037' "$1"; }
has() { command -v "$1" > /dev/null; }
# These four name each section by its path, and pass over what is not there.
files() { for path; do [ -f "$path" ] && [ -r "$path" ] && section "$path" && cat "$path"; done; }
lines() { for path; do line=; { IFS= read -r line || [ -n "$line" ]; } < "$path" && section "$path" && printf %s "$line"; done; }
links() { for path; do [ -L "$path" ] && section "$path" && readlink -f "$path"; done; }
paths() { for path; do [ -e "$path" ] && section "$path"; done; }
# Names the section by the command line.
ask() { has "$1" && section "$*" && "$@"; }

survey_platform() {
  section uname; uname -s; uname -n; uname -r; uname -m; uname -v
  ask getconf LONG_BIT
  lines /var/lib/dbus/machine-id /etc/machine-id
  section names
  if has getent; then
    getent ahosts "$(uname -n)" | { read -r address _ && getent hosts "$address"; }
  else
    echo "- $(hostname -f)"
  fi
}

survey_python() {
  section python
  program='import sys; print(sys.executable, sys.implementation.name, *sys.version_info, sep="\n"); import _ssl; print("ssl")'
  # The interpreter may be several words, as in `/usr/bin/env python3`.
  # shellcheck disable=SC2086
  if [ -n "$python" ]; then $python -c "$program"; return; fi
  for name in python3.13 python3.12 python3.11 python3.10 python3.9 python3.8 /usr/bin/python3 python3; do
    has "$name" && { "$name" -c "$program"; return; }
  done
}

survey_distribution() {
  files /etc/os-release /usr/lib/os-release /etc/redhat-release /etc/oracle-release /etc/alpine-release /etc/debian_version
  links /etc/products.d/baseproduct
}

survey_lsb() { ask lsb_release -a; files /etc/lsb-release; }
survey_selinux() { lines /sys/fs/selinux/enforce /sys/fs/selinux/policyvers; files /etc/selinux/config; }
survey_apparmor() { paths /sys/kernel/security/apparmor; }
survey_fips() { lines /proc/sys/crypto/fips_enabled; }
survey_caps() { ask capsh --print; }
survey_cmdline() { lines /proc/cmdline; }
survey_loadavg() { lines /proc/loadavg; }
survey_dns() { files /etc/resolv.conf; }
survey_ssh_pub_keys() { lines /etc/ssh/ssh_host_*_key.pub; }
survey_iscsi() { files /etc/iscsi/initiatorname.iscsi; }
survey_nvme() { lines /etc/nvme/hostnqn; }
survey_fibre_channel_wwn() { lines /sys/class/fc_host/*/port_name; }
survey_systemd() { [ -d /run/systemd/system ] && ask systemctl --version; }
survey_chroot() { section roots; stat -L -c '%i %d' / /proc/1/root/.; section root-type; stat -f -c %T /; }
survey_env() { section environment; PATH=$own_path cat /proc/self/environ; }
survey_facter() { has facter && section facter; }
survey_ohai() { has ohai && section ohai; }

survey_pkg_mgr() {
  paths /run/ostree-booted /usr/bin/dnf /usr/bin/microdnf /usr/bin/yum /usr/bin/apt-get /usr/bin/zypper /usr/bin/pacman \
    /sbin/apk /bin/opkg /usr/bin/emerge
  links /usr/bin/dnf /usr/bin/microdnf
}

survey_service_mgr() {
  lines /proc/1/comm
  paths /run/systemd/system /sbin/openrc /etc/init.d
  links /sbin/init
}

survey_date_time() {
  section date; date '+%s %N %z %Z'
  section zones; date -d 2025-01-15 '+%z %Z'; date -d 2025-07-15 '+%z %Z'
}

survey_user() {
  section ids; id -ru; id -u; id -rg; id -g
  section account
  name=${LOGNAME:-${USER:-$(id -un)}}
  echo "$name"
  getent passwd "$name" || getent passwd "$(id -u)" || grep "^[^:]*:[^:]*:$(id -u):" /etc/passwd
}

survey_local() {
  for path in "$local_facts"/*.fact; do
    if [ -x "$path" ]; then
      section "local $path"; "$path" < /dev/null || { status=$?; section "failed $path"; echo "$status"; }
    elif [ -e "$path" ]; then
      section "local $path"; cat "$path"
    fi
  done
}

survey_virtual() {
  files /proc/1/cgroup /proc/1/environ /proc/modules /proc/cpuinfo /proc/xen/capabilities
  lines /run/systemd/container /sys/devices/virtual/dmi/id/*
  paths /.dockerenv /.dockerinit /proc/vz /proc/bc /proc/lve /proc/xen /dev/kvm
}

survey_hardware() {
  files /proc/cpuinfo /proc/meminfo
  lines /proc/uptime /sys/devices/virtual/dmi/id/*
  ask nproc
  survey_mounts
  survey_disks
  [ "$(id -u)" = 0 ] || return
  for listing in vgs:vg_name,vg_size,vg_free,lv_count,pv_count lvs:lv_name,vg_name,lv_size pvs:pv_name,vg_name,pv_size,pv_free; do
    has "${listing%:*}" && section "${listing%:*}" &&
      LC_ALL=C "${listing%:*}" --noheadings --nosuffix --units g --separator , -o "${listing#*:}"
  done
}

survey_mounts() {
  table=/etc/mtab; [ -e "$table" ] || table=/proc/mounts
  section mounts; cat "$table"
  ask findmnt --list --noheadings --notruncate --output TARGET,SOURCE
  ask lsblk --list --noheadings --paths --output NAME,UUID
  while read -r device point _; do
    case $device in /* | \\* | *:/*) ;; *) continue ;; esac
    section "size $point"
    timeout "$patience" stat -f -c '%s %S %b %a %c %d' "$(printf %b "$point")"
  done < "$table"
}

survey_disks() {
  ask lspci -D
  links /sys/block/* /dev/disk/by-id/* /dev/disk/by-uuid/* /dev/disk/by-label/*
  for disk in /sys/block/*; do
    for name in size removable device/vendor device/model device/serial device/sas_address device/sas_device_handle \
      queue/rotational queue/scheduler queue/discard_granularity queue/logical_block_size dm/name; do
      lines "$disk/$name"
    done
    lines "$disk/${disk##*/}"*/start "$disk/${disk##*/}"*/size
    paths "$disk"/holders/* "$disk/${disk##*/}"*/holders/*
  done
}

survey_network() {
  for link in /sys/class/net/*; do
    [ -d "$link" ] || continue
    for name in address mtu operstate type speed flags bridge/bridge_id bridge/stp_state bonding/slaves bonding/mode \
      bonding/miimon bonding/lacp_rate bonding/primary bonding_slave/perm_hwaddr; do
      lines "$link/$name"
    done
    links "$link/device" "$link/device/driver/module"
    paths "$link"/brif/*
    ask ethtool -k "${link##*/}"
    ask ethtool -T "${link##*/}"
  done
  has ip || { section no-ip; return; }
  ask ip -o addr show
  # These only look up a route, to the addresses that Ansible asks about. Nothing is sent.
  section route4; ip -4 route get 8.8.8.8
  section route6; ip -6 route get 2404:6800:400a:800::1012
  ask ip -4 route show table local
  ask ip -6 route show table local
}

own_path=$PATH
PATH=$PATH:/sbin:/usr/sbin
exec 2> /dev/null
section system; uname -s
for collector; do "survey_$collector"; done
