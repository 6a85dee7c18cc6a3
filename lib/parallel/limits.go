package parallel

// Limits bound the transfers and disk-heavy operations of one run. A zero field takes its default.
type Limits struct {
	PerHostDefault int            // transfers from one host; default 6
	PerHost        map[string]int // by host name without port, overriding the above
	MaxConnections int            // transfers overall; default a quarter of the open-file limit, within 1 to 64
	MaxLocalJobs   int            // disk-heavy operations; default 4
}
