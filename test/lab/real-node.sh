# shellcheck shell=bash disable=SC2154
# The --node half of ./cluster: containerd and a kubelet, inside private network, mount and PID namespaces with no route
# out. Needs root, and Debian's containerd runc containernetworking-plugins buildah busybox-static iproute2 iptables.
# It preloads the image localhost/busybox:lab; load another with `cluster in DIR ctr -n k8s.io images import IMAGE.tar`.

start_real_node() {
  ((EUID == 0)) || fail "a real node needs root"
  for program in kubelet containerd ctr runc buildah busybox ip iptables /usr/lib/cni/bridge; do
    command -v $program >/dev/null || fail "a real node needs $program; $lab/real-node.sh lists the packages"
  done
  start unshare --net --mount --pid --fork --kill-child --mount-proc "$lab/cluster" inside-init "$dir"
  await unshare test -e "$dir/ready"
}

stop_real_node() {
  local init container
  init=$(pgrep -P "$(<"$dir/unshare.pid")") || true
  stop unshare
  while [[ $init ]] && ! is_gone "$init"; do sleep 0.05; done
  # Control groups are not namespaced, and would outlive the containers.
  for container in "$dir"/containerd/io.containerd.grpc.v1.cri/{containers,sandboxes}/*; do
    rmdir /sys/fs/cgroup/{,*/}k8s.io/"${container##*/}" 2>/dev/null || true
  done
}

# Runs as PID 1 of the private namespaces, so ending it ends every container.
run_real_node() {
  isolate
  control_plane 192.0.2.1 443
  start_containerd
  load_busybox >"$dir/busybox.log"
  start_kubelet
  touch "$dir/ready"
  while true; do sleep 1; done
}

isolate() {
  local key
  mount -t tmpfs tmpfs /run
  mount -t tmpfs tmpfs /var/log
  # The kubelet keeps its device plugin socket here whatever its --root-dir, and two nodes would fight over it.
  mkdir -p /var/lib/kubelet
  mount -t tmpfs tmpfs /var/lib/kubelet
  mount --make-rshared /
  # The kubelet insists on setting these; plain files take the writes, and the machine's kernel stays as it is.
  for key in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
    cat "/proc/sys/$key" >"/run/${key##*/}"
    mount --bind "/run/${key##*/}" "/proc/sys/$key"
  done
  ip link set lo up
  # Without an address of its own, a bridge borrows a port's, and pods lose their gateway when that port goes.
  ip link add lab0 address 02:00:00:00:00:01 type bridge
  ip addr add 198.51.100.1/24 dev lab0
  ip link set lab0 up
  ip addr add 192.0.2.1/32 dev lo # the address that pods know as the kubernetes Service
}

start_containerd() {
  mkdir -p "$dir/cni"
  cat >"$dir/cni/lab.conflist" <<JSON
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "bridge", "bridge": "lab0", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "198.51.100.0/24", "dataDir": "/run/ipam"}}]}
JSON
  cat >"$dir/containerd.toml" <<TOML
version = 2
root = "$dir/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:lab"
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni" }
TOML
  start containerd --config "$dir/containerd.toml"
  await containerd ctr version
}

load_busybox() {
  local buildah=(buildah --root "$dir/buildah" --runroot /run/buildah --storage-driver vfs) applet box
  mkdir -p "$dir/rootfs/bin"
  cp "$(command -v busybox)" "$dir/rootfs/bin/"
  for applet in $(busybox --list); do [[ $applet == busybox ]] || ln -sf busybox "$dir/rootfs/bin/$applet"; done
  box=$("${buildah[@]}" from scratch)
  "${buildah[@]}" copy "$box" "$dir/rootfs" /
  "${buildah[@]}" config --env PATH=/bin --cmd 'sleep 1000000' "$box"
  "${buildah[@]}" commit --quiet "$box" "docker-archive:$dir/busybox.tar:localhost/busybox:lab"
  ctr -n k8s.io images import "$dir/busybox.tar"
}

start_kubelet() {
  cat >"$dir/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$CONTAINERD_ADDRESS
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%}
syncFrequency: 5s # how soon a changed Secret reaches a pod's files
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
YAML
  start kubelet --config="$dir/kubelet.yaml" --kubeconfig="$KUBECONFIG" --root-dir="$dir/kubelet" \
    --cert-dir="$dir/kubelet-pki" --hostname-override=real --node-ip=198.51.100.1 --feature-gates="${GATES:-}"
  await kubelet kubectl wait --for=condition=Ready node/real --timeout=1s
}
