# shellcheck shell=bash
# Sourced by the scripts here. Each need_* function installs a tool into the
# cache, unless it is there already, and puts it on PATH.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/idgen

# cached NAME INSTALLER [ARG...] runs `INSTALLER FOLDER ARG...` once. The marker
# is written last, so an interrupted installation is redone and never used.
cached() {
  local folder=$tools/$1 installer=$2
  shift 2
  PATH=$folder/bin:$PATH
  [[ ! -e $folder/.installed ]] || return 0
  echo "installing $folder" >&2
  mkdir -p "$tools"
  rm -rf "$folder"
  if ! "$installer" "$folder" "$@" >"$folder.log" 2>&1; then
    tail -n 20 "$folder.log" >&2
    echo "could not install $folder; the whole log is $folder.log" >&2
    return 1
  fi
  rm "$folder.log"
  touch "$folder/.installed"
}

from_go() { GOBIN=$1/bin go install "$2"; }

from_conda() {
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to fetch ${*:2} from conda-forge: install it and put it on PATH"
    return 1
  fi
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}"
}

apt_get() { DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@"; }

# conda-forge's prometheus lacks promtool, and installing Debian's would start a
# server. So this unpacks the two programs, with package lists of its own to need no root.
prometheus_from_debian() (
  mkdir -p "$1/bin" "$1/apt/partial" && cd "$1/apt" || exit
  local private=(-o "Dir::State::Lists=$PWD" -o "Dir::Cache=$PWD")
  # An unrelated source may be out of reach; the download says if that matters.
  apt_get "${private[@]}" update
  apt_get "${private[@]}" download prometheus &&
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x -C ../bin --strip-components=3 ./usr/bin/prom{etheus,tool} &&
    rm -r "$1/apt"
)

# The namespaces keep debootstrap's mounts from outliving it.
debian_with_systemd() {
  unshare --mount --pid --fork --mount-proc \
    debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus "$2" "$1/root"
}

need_nfpm() { cached nfpm-2.48.0 from_go github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0; }
need_helm() { cached helm-4.2.0 from_conda kubernetes-helm=4.2.0; }
need_shellcheck() { cached shellcheck-0.11.0 from_conda shellcheck=0.11.0; }
need_prometheus() { cached prometheus prometheus_from_debian; }
need_debian() { cached "debian-$1" debian_with_systemd "$1"; }

need_kubernetes() {
  cached kubernetes-1.34.3 from_conda kubernetes-{server,node,client}=1.34.3 etcd
}

# The Go tests share this folder, so one that they filled is left alone.
need_consul() {
  if [[ -x $tools/consul-1.7.3/bin/consul ]]; then
    PATH=$tools/consul-1.7.3/bin:$PATH
  else
    cached consul-1.7.3 from_conda consul=1.7.3
  fi
}

# need_packages PROGRAM=PACKAGE... installs the Debian package of each missing program.
need_packages() {
  local pair missing=()
  for pair; do
    command -v "${pair%=*}" >/dev/null || missing+=("${pair#*=}")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "installing ${missing[*]}" >&2
  apt_get update >/dev/null || true
  apt_get install --yes --no-install-recommends "${missing[@]}" >/dev/null
}
