//go:build unix

package cli

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func passedSignals() []os.Signal {
	return []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2}
}

// childHasIt reports whether a signal was typed at the terminal, which sends it to the child as well.
// Many programs take a second Ctrl-C as an order to skip their clean-up.
func childHasIt(signal os.Signal) bool {
	if signal != syscall.SIGINT && signal != syscall.SIGQUIT {
		return false
	}
	ours, err := unix.Getpgid(0)
	if err != nil {
		return false
	}
	for descriptor := range 3 {
		if foreground, err := unix.IoctlGetInt(descriptor, unix.TIOCGPGRP); err == nil && foreground == ours {
			return true
		}
	}
	return false
}
