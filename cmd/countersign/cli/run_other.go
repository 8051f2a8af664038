//go:build !unix

package cli

import "os"

func passedSignals() []os.Signal { return []os.Signal{os.Interrupt} }

// childHasIt is true because a console sends Ctrl-C to all its processes.
func childHasIt(os.Signal) bool { return true }
