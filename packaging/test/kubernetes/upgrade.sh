# shellcheck shell=bash
# An installation of the first release, with its chart and its image, takes today's chart and then today's image.
# That release cannot join a fleet that today's has founded, so it has a prefix of its own.

create_first_secret() {
  sed 's|"idgen/"|"first/"|' packaging/consul/idgen-policy.hcl >/tmp/first-policy.hcl &&
    load_policy /tmp/first-policy.hcl first &&
    apps create secret generic first-consul --from-literal "token=$(token_with first)"
}

first_pod() { newest_pod "$(instance idgen-first)"; }
next_order() { idgen_in "$(first_pod)" sequence next orders; }
first_field() { field "{$1}" apps get pod "$(first_pod)"; }

first_release_takes_the_chart() {
  require "upgrade: the first release has a token" create_first_secret
  require "upgrade: it installs" install_first_chart idgen-first sidecar-deployment \
    --set image.repository=localhost/first,settings.consul-prefix=first,consul.tokenSecret=first-consul
  require "upgrade: it becomes ready" rolled_out apps deployment/idgen-first
  check "upgrade: it runs as 65532" prints 65532 first_field '.spec.initContainers[0].securityContext.runAsUser'
  require "upgrade: it creates a sequence" eventually idgen_in "$(first_pod)" sequence create orders --block 1
  check "upgrade: the sequence serves" prints 1 next_order

  require "upgrade: today's chart takes its values" upgrade_chart idgen-first apps
  require "upgrade: the old image passes today's probes" rolled_out apps deployment/idgen-first
  check "upgrade: it runs as 47410" prints 47410 first_field '.spec.initContainers[0].securityContext.runAsUser'
  check "upgrade: the sequence goes on under today's chart" eventually exceeds 1 next_order
}

first_release_takes_the_image() {
  require "upgrade: it takes today's image" upgrade_chart idgen-first apps --set image.repository=localhost/idgen
  require "upgrade: that becomes ready" rolled_out apps deployment/idgen-first
  check "upgrade: it serves IDs" eventually prints_ids 1 idgen_in "$(first_pod)" next
  check "upgrade: it is today's daemon" mentions '^1\.0\.0 ' reported version idgen_in "$(first_pod)" status --json
  check "upgrade: the sequence goes on under today's image" eventually exceeds 2 next_order
}
