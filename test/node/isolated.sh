#!/bin/sh
# Runs a command where it can start a real node: in network, mount and process namespaces of its own. Nothing in
# there has a route out, the host's cgroups and kernel settings are read-only, and all of it ends with the command.
set -eu

if [ $$ != 1 ] || [ "${1:-}" != --inside ]; then
  [ "$(id -u)" = 0 ] || { echo 'The node tests run containers, so they need root.' >&2; exit 1; }
  for program in containerd ctr runc busybox ip unshare /usr/lib/cni/bridge; do
    command -v "$program" >/dev/null || {
      echo "$program was not found. On Debian:" >&2
      echo '  apt-get install containerd runc containernetworking-plugins busybox-static iproute2' >&2
      exit 1
    }
  done
  exec unshare --net --mount --pid --fork --mount-proc --kill-child sh "$0" --inside "$@"
fi
shift

mount --make-rshared /
for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs "$folder"; done
for folder in /proc/sys/vm /proc/sys/kernel; do mount --bind "$folder" "$folder"; done
for folder in /proc/sys/vm /proc/sys/kernel $(awk '$3 ~ /^cgroup2?$/ || $2 == "/sys/fs/cgroup" { print $2 }' /proc/mounts); do
  mount -o remount,bind,ro "$folder"
done
# The kubelet insists on these values, and would set them.
for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

export TIDEWAY_NODE_ADDRESS=192.0.2.1
ip link set lo up
ip address add "$TIDEWAY_NODE_ADDRESS/32" dev lo
# The shell stays as process 1, to reap what the containers leave behind.
"$@" || exit
