// Package opt applies options that are functions. A nil option does nothing.
package opt

// Apply returns defaults with the options applied.
func Apply[T any, O ~func(*T)](defaults T, opts []O) T {
	for _, set := range opts {
		if set != nil {
			set(&defaults)
		}
	}
	return defaults
}

// Collect is Apply to the zero value.
func Collect[T any, O ~func(*T)](opts []O) T {
	var zero T
	return Apply(zero, opts)
}
