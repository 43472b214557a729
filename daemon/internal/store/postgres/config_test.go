package postgres

import (
	"strings"
	"testing"
	"time"
)

func TestSchemasThatPostgreSQLWouldChangeAreRefused(t *testing.T) {
	for schema, valid := range map[string]bool{
		"idgen": true, "idgen_2": true, "user": true, strings.Repeat("a", 63): true,
		"": false, "Idgen": false, "a.b": false, `a"b`: false, "2a": false, "pg_temp": false, strings.Repeat("a", 64): false,
	} {
		if err := CheckSchema(schema); (err == nil) != valid {
			t.Errorf("%q: %v", schema, err)
		}
	}
}

func TestTheAddressNamesHostsAndDatabaseOnly(t *testing.T) {
	t.Setenv("PGHOST", "from-env")
	t.Setenv("PGPORT", "")
	t.Setenv("PGDATABASE", "orders")
	for url, want := range map[string]string{
		"postgres://me:secret@db/app":              "db:5432/app",
		"postgresql://db1,db2:6432/app?password=x": "db1:5432,db2:6432/app",
		"postgres://me:s%40cret@[::1]:99/app":      "[::1]:99/app",
		"postgres://":                              "from-env:5432/orders",
	} {
		if s, err := New(url, "idgen", time.Second, time.Minute); err != nil || s.Address() != want {
			t.Errorf("%s gives %+v, %v; want %s", url, s, err, want)
		}
	}
}

func TestAMalformedURLIsExplainedWithoutItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"host=db password=secret":                 "not a PostgreSQL URL",
		"mysql://me:secret@db/app":                "not a PostgreSQL URL",
		"postgres://me:top@secret@db/app":         "%40",
		"postgres://me:12/secret@db/app":          "%2F",
		"postgres://me:12?secret@db/app":          "%3F",
		"postgres://me:secret":                    "port",
		"postgres://me:secret%zz@db/app":          "URL",
		"postgres://db/app?password=top&secret":   "URL",
		"postgres://me:secret@db/app?sslmode=yes": "TLS",

		"postgres://me:secret@db/app?sslmode=verify-full&sslrootcert=/missing.pem": "/missing.pem",
	} {
		_, err := New(url, "idgen", time.Second, time.Minute)
		if err == nil || strings.Contains(err.Error(), "secret") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
