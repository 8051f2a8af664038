//go:build !unix

package cli

import "os"

// awaitClosed can't tell here, so a closed pipe shows at the next write.
func awaitClosed(*os.File) bool { return false }
