# PostgreSQL, or PgBouncer in front of it. The Secret's key `url` holds postgres://USER:PASSWORD@HOST/DATABASE.
postgres:
  secret: idgen-postgres
