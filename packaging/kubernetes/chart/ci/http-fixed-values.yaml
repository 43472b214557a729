# Behind a load balancer, with no autoscaler, for a Consul without ACLs.
shape: http
store: consul
consul:
  tokenSecret: ""
settings:
  layout: snowflake
  epoch: 1288834974657
  spread: false
http:
  service:
    type: LoadBalancer
    annotations: {example.com/internal: "true"}
  replicas: 3
  autoscaling:
    enabled: false
imagePullSecrets: [{name: registry}]
podAnnotations: {prometheus.io/scrape: "true"}
podLabels: {team: platform}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
