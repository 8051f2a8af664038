//go:build !linux

package cli

func hideFromChildren() {}
