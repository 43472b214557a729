// Package stores holds both stores, Consul and the embedded one, to the contract of store.Store.
package stores
