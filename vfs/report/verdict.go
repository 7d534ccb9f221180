package report

// Health is what a check has shown of a backup.
type Health string

const (
	// Good means that the bytes are those that the backup tool wrote, by its format's own check.
	Good Health = "good"
	// Damaged means that they are not. A failure to read is an error, and never this.
	Damaged Health = "damaged"
	// Unchecked means that nothing tells.
	Unchecked Health = "unchecked"
)

// Verdict is the result of checking a backup. The zero value means that nobody has looked.
type Verdict struct {
	Health Health `json:"health"`
	// Format names what was recognised, from the outside in, as in "gzip, etcd".
	Format string `json:"format,omitempty"`
	// Reason says why it is damaged or unchecked.
	Reason string `json:"reason,omitempty"`
	// Empty marks an archive of nothing.
	Empty bool `json:"empty,omitempty"`
}
