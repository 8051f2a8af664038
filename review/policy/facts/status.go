package facts

// readsStatus reports whether the command only reads the state of the project's remotes or services.
func (c *call) readsStatus() bool {
	return c.program == "docker" && len(c.args) == 1 && c.args[0] == "ps"
}

// staysWithProject reports whether a status read names no host of its own, and saves its output nowhere that matters.
func (c *call) staysWithProject() bool {
	return c.Boundary == "" && !c.Vague && c.Hosts == nil && (c.source.Writes == nil || c.startsInside() && !anyStartup(c.Paths))
}
