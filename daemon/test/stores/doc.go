// Package stores holds every store to the contract of store.Store, against real servers,
// and tests what only one of them does.
package stores
