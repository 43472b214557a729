# A new fleet on a PostgreSQL whose certificate is checked.
shape: http
newFleet: true
postgres: {secret: idgen-postgres, caSecret: postgres-ca}
http: {replicas: 1}
apply:
  sequences:
    orders: {start: 700}
