package webhook

// Crowd makes every later wait a parked one.
func (a *API) Crowd() { a.unparked.Add(maxUnparked) }
