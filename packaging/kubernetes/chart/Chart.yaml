apiVersion: v2
name: idgen
description: The unique ID daemon as a DaemonSet, an HTTP service or a sidecar
type: application
version: 0.4.0
# Native sidecars are on by default from 1.29, and the preStop sleep from 1.30.
kubeVersion: ">=1.30.0-0"
