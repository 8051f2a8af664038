// Package hosts holds the tests that run real agent hosts, with a scripted model on loopback. They
// need the build tag "hosts" and the hosts themselves: use `make hosts`.
package hosts
