# The .deb and the .rpm. dist.sh runs nfpm in a folder where it has staged these sources.
name: idgen
arch: ${PACKAGE_ARCH}
version: ${VERSION}
section: net
priority: optional
maintainer: The idgen project
description: |-
  Unique ID daemon
  Serves time-ordered 64-bit IDs, UUIDs, sequences and short keys to local
  processes over a Unix socket, under a machine number leased from Consul or
  PostgreSQL.
umask: 0o022

# /var/lib/idgen is not listed: systemd creates it, so no package tool deletes it.
contents:
  - src: idgen
    dst: /usr/bin/idgen
  - src: systemd/idgen.service
    dst: /usr/lib/systemd/system/idgen.service
  - src: systemd/idgen.socket
    dst: /usr/lib/systemd/system/idgen.socket
  - src: systemd/idgen-export.service
    dst: /usr/lib/systemd/system/idgen-export.service
  - src: systemd/idgen-export.timer
    dst: /usr/lib/systemd/system/idgen-export.timer
  - src: systemd/idgen.toml
    dst: /etc/idgen/idgen.toml
    type: config|noreplace
  - src: systemd/idgen.env
    dst: /etc/idgen/idgen.env
    type: config|noreplace
    # Someone will put a token or a password here, and only systemd needs to read it.
    file_info:
      mode: 0o600
  - src: man/
    dst: /usr/share/man/man1/
  - src: docs/
    dst: /usr/share/doc/idgen
    type: tree
  - src: consul/idgen-policy.hcl
    dst: /usr/share/idgen/idgen-policy.hcl
  - src: prometheus/alerts.yaml
    dst: /usr/share/idgen/alerts.yaml
  - src: grafana/dashboard.json
    dst: /usr/share/idgen/dashboard.json
  - src: completions/idgen.bash
    dst: /usr/share/bash-completion/completions/idgen
  - src: completions/idgen.fish
    dst: /usr/share/fish/vendor_completions.d/idgen.fish
  - src: completions/idgen.zsh
    dst: /usr/share/zsh/vendor-completions/_idgen
    packager: deb
  - src: completions/idgen.zsh
    dst: /usr/share/zsh/site-functions/_idgen
    packager: rpm

scripts:
  postinstall: ../nfpm/postinstall.sh
  preremove: ../nfpm/preremove.sh
  postremove: ../nfpm/postremove.sh

overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [/usr/sbin/useradd]

rpm:
  # The default is the build host's name, which would make each build differ.
  buildhost: localhost
