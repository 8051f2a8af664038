// Package startup keeps the collector from running while the other packages initialise, which would
// add a tenth to every hook call. It is a package of its own because main initialises last.
package startup

import "runtime/debug"

var usualGrowth = debug.SetGCPercent(400)

// Done gives the collector its usual pace back. The hook, whose heap stays small, need not call it.
func Done() { debug.SetGCPercent(usualGrowth) }
