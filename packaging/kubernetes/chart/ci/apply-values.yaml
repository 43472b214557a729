shape: http
store: consul
apply:
  sequences:
    orders: {start: 10000000, max: "9007199254740993"}
    eu.messages: {scoped: true, max-scopes: 5000}
    plain: {}
  pools:
    links: {prefix: "0", ttl: 30d, blocklist: [acme]}
