shape: http
store: consul
