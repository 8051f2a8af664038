package delivery

// LeaseLength lets a test leave behind what a killed node would.
const LeaseLength = leaseLength
