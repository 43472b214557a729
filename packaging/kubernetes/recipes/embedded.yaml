# No shared store: one pod behind a Service, with the embedded store on a volume. Add --set local.firstMachine=NUMBER.
shape: http
store: local
http:
  replicas: 1
  autoscaling: {enabled: false}
