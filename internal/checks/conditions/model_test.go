package conditions

import (
	"fmt"

	"github.com/anishathalye/porcupine"
)

// The file's state is the name of the change that wrote it. Each change has its own.
const absent = ""

// call is a read, or a change from one state to another.
type call struct {
	verb     string
	from, to string
}

type verdict string

const (
	done    verdict = "done"
	refused verdict = "refused"
	unknown verdict = "unknown"
)

type answer struct {
	verdict verdict
	saw     string // of a read
}

// register is a compare-and-swap. A change of unknown outcome never returns, so that the
// checker can put it last, where it is as good as not made.
var register = porcupine.Model{
	Init: func() any { return absent },
	Step: func(state, input, output any) (bool, any) {
		c, a := input.(call), output.(answer)
		holds := state == c.from
		switch {
		case c.verb == read:
			return state == a.saw, state
		case a.verdict == refused:
			return !holds, state
		case holds:
			return true, c.to
		}
		return a.verdict == unknown, state
	},
}

func describe(history []porcupine.Operation) (text string) {
	for _, op := range history {
		text += fmt.Sprintf("%4d %20d client %d: %+v %+v\n", op.Call, op.Return, op.ClientId, op.Input, op.Output)
	}
	return text
}
