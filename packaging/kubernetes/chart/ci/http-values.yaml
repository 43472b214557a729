shape: http
