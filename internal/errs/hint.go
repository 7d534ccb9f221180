package errs

// hinted leaves its hint out of its text, so that a program can word it anew.
// vfs.OpError and Describe put it at the end.
type hinted struct {
	error
	hint, option string
}

func (e *hinted) Unwrap() error { return e.error }

// Hint adds advice on what would help.
func Hint(err error, hint string) error { return HintOption(err, "", hint) }

// HintOption is Hint for advice that names an option of the library, such as
// "WithExposeOlder" or "s3fs.WithPartSize".
func HintOption(err error, option, hint string) error {
	if err == nil {
		return nil
	}
	return &hinted{err, hint, option}
}

// HintOf returns the outermost advice in err, and the option that it names.
func HintOf(err error) (hint, option string) {
	if h, ok := As[*hinted](err); ok {
		return h.hint, h.option
	}
	return "", ""
}

// Describe returns err's text with its advice. It is for an error that no
// vfs.OpError wraps.
func Describe(err error) string {
	if hint, _ := HintOf(err); hint != "" {
		return err.Error() + "; " + hint
	}
	return err.Error()
}
