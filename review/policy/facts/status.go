package facts

// staysWithProject reports whether a status read runs in the workspace, and names no host of its own.
// Elsewhere, the remotes and settings would be another project's.
func (c *call) staysWithProject() bool {
	return c.Boundary == "" && !c.Vague && c.Hosts == nil && c.startsInside() && !anyStartup(c.Paths)
}
