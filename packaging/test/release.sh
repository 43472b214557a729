#!/usr/bin/env bash
# release.sh WORK checks what dist.sh built into WORK/1.0.0.
set -euo pipefail
cd "$(dirname "$0")/../.."
source packaging/test/assert.sh

work=$1
release=$work/1.0.0
deb=$release/idgen_1.0.0_amd64.deb
rpm=$release/idgen-1.0.0-1.x86_64.rpm
unpacked=$work/unpacked/idgen

checksums_match() { cd "$release" && prints 8 grep -c . SHA256SUMS && sha256sum --check SHA256SUMS; }
check "SHA256SUMS covers the archive, the .deb, the .rpm and the five clients" checksums_match

mkdir "$work/unpacked"
require "the archive unpacks" tar -xf "$release/idgen_1.0.0_linux_amd64.tar.gz" -C "$work/unpacked"
check "the binary is static" mentions 'not a dynamic executable' ldd "$unpacked/idgen"
check "idgen version names the version and the commit" \
  mentions "1\.0\.0.*$(git rev-parse --short=7 HEAD)" "$unpacked/idgen" version
check "the man page is one" mentions '^\.TH "?IDGEN' zcat "$unpacked/man/idgen.1.gz"
check "the bash completion registers itself" \
  mentions ' idgen$' bash -c "source '$unpacked/completions/idgen.bash' && complete -p idgen"

deb_files() { dpkg-deb --fsys-tarfile "$deb" | tar -t | sed -n 's|^\.\(/.*[^/]\)$|\1|p' | grep -v /zsh/ | sort; }
rpm_files() { rpm --dbpath "$work/rpmdb" --query --package "$rpm" "$@"; }
same_files() { diff <(deb_files) <(rpm_files --dump | awk '$5 !~ /^04/ { print $1 }' | grep -v /zsh/ | sort); }
check "the .deb holds the man page" mentions '^/usr/share/man/man1/idgen.1.gz$' deb_files
check "the .rpm holds the same files as the .deb" same_files
check "the .rpm marks the settings as configuration" \
  prints $'/etc/idgen/idgen.env\n/etc/idgen/idgen.toml' rpm_files --configfiles

# dead_links FOLDER prints each relative link in the folder's pages whose target the folder lacks.
# shellcheck disable=SC2016 # The backticks are Markdown's.
dead_links() {
  local page target
  while IFS= read -r -d '' page; do
    while IFS= read -r target; do
      [[ $(realpath --quiet --canonicalize-existing "$(dirname "$page")/$target") == "$(realpath "$1")"/* ]] ||
        echo "${page#"$1"/}: $target"
    done < <(awk '/^ *```/ { code = !code } !code' "$page" | sed 's/`[^`]*`//g' | grep -oP '\]\(\K[^)#:]+(?=[#)])')
  done < <(find "$1" \( -name '*.md' -o -name METADATA \) -print0)
}

# links_resolve PACKAGE unpacks a package that has at least one page, and follows the links of all.
links_resolve() {
  local folder
  folder=$(mktemp -d -p "$work")
  case $1 in
    *.deb) dpkg-deb --extract "$1" "$folder" ;;
    *.whl) python3 -m zipfile --extract "$1" "$folder" ;;
    *) tar -xzf "$1" -C "$folder" ;;
  esac &&
    mentions '(\.md|METADATA)$' find "$folder" && prints "" dead_links "$folder"
}
for package in "$release"/{*.tar.gz,*.deb} "$release"/clients/*.{tar.gz,whl,tgz,crate}; do
  check "every relative link in ${package##*/} resolves" links_resolve "$package"
done
check "the jar carries the release's version" mentions 'idgen@1\.0\.0 ' jar --describe-module --file "$release/clients/idgen-1.0.0.jar"
crate_may_be_published() {
  local manifest
  manifest=$(tar -xzOf "$release/clients/idgen-1.0.0.crate" idgen-1.0.0/Cargo.toml) && ! grep ^publish <<<"$manifest"
}
check "nothing in the crate forbids publishing it" crate_may_be_published

# A commented line is what an operator will uncomment, so each must be valid.
sed -E 's/^#([a-z])/\1/' packaging/systemd/idgen.toml >"$work/uncommented.toml"
check "every setting shown in idgen.toml is valid" "$unpacked/idgen" serve --check --config "$work/uncommented.toml"

# Uncommitted changes are carried over, so that this also holds during development.
# The clients are left out, since daemon/test/examples builds each twice.
rebuild_elsewhere() {
  umask 077
  git clone --quiet --no-checkout . "$work/elsewhere" &&
    git ls-files -z --cached --others --exclude-standard |
    tar -c --null --ignore-failed-read -T - | tar -xm --no-same-permissions -C "$work/elsewhere" &&
    git -C "$work/elsewhere" reset --quiet &&
    TZ=Asia/Tokyo "$work/elsewhere/packaging/dist.sh" --platforms linux/amd64 --clients none --version 1.0.0 --out "$work/again" &&
    diff --recursive --exclude clients --exclude SHA256SUMS "$release" "$work/again"
}
check "a later build, in another folder, time zone and umask, gives the same bytes" rebuild_elsewhere

modes_in() { find "$1" -path "$1/clients" -prune -o -printf '%m %P\n' | sort; }
check "and the same modes" diff <(modes_in "$release") <(modes_in "$work/again")

# The rest of the packages' lives is in the suites systemd and kubernetes.
chmod go+x "$work"
install -d -o nobody "$work/nobody"
as_nobody() { setpriv --reuid nobody --regid nogroup --clear-groups env -i HOME="$work/nobody" PATH=/usr/bin:/bin "$@"; }

# runs_readme BINARY has the user nobody follow "Run it" in the README, with a socket and folders of the test's own.
runs_readme() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  as_nobody PATH="$(dirname "$1"):/usr/bin:/bin" bash -ec '
    cd "$(mktemp -d -p "$HOME")"
    export IDGEN_SOCKET=$PWD/idgen.sock
    idgen serve --store local --state-dir state --run-dir run >&2 &
    trap "kill $!; wait" EXIT
    idgen decode "$(IDGEN_TIMEOUT=90s idgen next)" | grep -E "^[0-9]+ 20.*Z machine=[0-9]+ thread=[0-9] counter=[0-9]+$"'
}

# installs FOLDER BINARY COMMAND... runs the command, which puts a package of the later build into the folder.
installs() {
  umask 077
  "${@:3}" && prints "" as_nobody find "$1" ! -readable && runs_readme "$1/$2"
}
mkdir -m 755 "$work"/from-{deb,rpm}
check "another user unpacks the archive, and follows the README" installs "$work/nobody" idgen/idgen \
  as_nobody tar -xf "$work/again/idgen_1.0.0_linux_amd64.tar.gz" -C "$work/nobody"
check "another user reads the .deb's files, and follows the README" installs "$work/from-deb/usr" bin/idgen \
  dpkg-deb --extract "$work/again/${deb##*/}" "$work/from-deb"
check "another user reads the .rpm's files, and follows the README" installs "$work/from-rpm/usr" bin/idgen \
  rpm --install --root "$work/from-rpm" --dbpath /db --nodeps --noscripts "$work/again/${rpm##*/}"
check "another user follows the README with the image's binary" runs_readme "$work/again/image/amd64/idgen"

mkdir "$work/precious" && touch "$work/precious/file"
check "dist.sh refuses to replace a folder that is no release" exits 2 packaging/dist.sh --out "$work/precious"
check "dist.sh refuses an unknown platform" mentions 'unknown platform plan9/386' packaging/dist.sh --platforms plan9/386
check "dist.sh refuses an unknown client" mentions 'unknown client cobol' packaging/dist.sh --clients "go cobol"
check "dist.sh refuses a malformed version" mentions 'not of the form 1.2.3' packaging/dist.sh --version latest
