// Package adoption tests how an existing application takes up idgen: backfills, the generator in PostgreSQL, and the migration page.
//
//	go test ./daemon/test/adoption -v -long
//
// With -long, the runs have their full sizes, and the test prints what they cost.
package adoption
