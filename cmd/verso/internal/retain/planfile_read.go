package retain

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs/retention"
)

// readPlans reads a whole file before any of it is used.
func readPlans(name string) ([]retention.Plan, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, result.Usagef("cannot read the plan %s: %s", ui.Printable(name), cli.Reason(err))
	}
	defer f.Close()
	var size int64 // that of a pipe is not known
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	if size > maxPlanBytes {
		return nil, result.Usagef("%s is larger than the %s that a plan may have", ui.Printable(name), ui.Size(maxPlanBytes))
	}
	room := make([]retention.Decision, 0, guessDecisions(io.NewSectionReader(f, 0, size)))
	plans, err := decodePlans(f, &planDecoder{room: room})
	if cli.IsAny(err, io.EOF, io.ErrUnexpectedEOF) {
		err = errors.New("it is empty or cut short")
	}
	if err != nil {
		return nil, result.Usagef("%s is no plan that this verso can apply: %v; make a new one with verso retain --save-plan", ui.Printable(name), err)
	}
	return plans, nil
}

// guessDecisions counts a file's objects, nearly all of which are decisions.
func guessDecisions(file *io.SectionReader) int {
	const shortestDecision = 100
	var objects int
	text := make([]byte, 64<<10)
	for {
		n, err := file.Read(text)
		objects += bytes.Count(text[:n], []byte("{"))
		if err != nil { // the decoder meets the same
			return min(objects, int(file.Size()/shortestDecision))
		}
	}
}

func decodePlans(file io.Reader, decoder *planDecoder) (plans []retention.Plan, err error) {
	text := transform.NewReader(io.LimitReader(file, maxPlanBytes), unicode.BOMOverride(transform.Nop))
	r := bufio.NewReader(&sparseJSON{r: text})
	start, _ := r.Peek(r.Size()) // the decoder meets the same error
	isArray := bytes.HasPrefix(bytes.TrimSpace(start), []byte("["))
	decoder.Decoder = json.NewDecoder(r)
	if isArray {
		plans, err = decodeArray(decoder)
	} else {
		plans, err = appendPlan(nil, decoder)
	}
	if err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows the plan")
	}
	return plans, nil
}

func decodeArray(decoder *planDecoder) (plans []retention.Plan, err error) {
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	for decoder.More() {
		if plans, err = appendPlan(plans, decoder); err != nil {
			return nil, err
		}
	}
	_, err = decoder.Token()
	return plans, err
}

func appendPlan(plans []retention.Plan, decoder *planDecoder) ([]retention.Plan, error) {
	plan, err := decodePlan(decoder)
	if err != nil {
		return nil, err
	}
	if plan.Root == "" {
		return nil, errors.New("it names no root")
	}
	return append(plans, plan), plan.Validate()
}

// sparseJSON fails once its text has far more values than a plan of that length. Each
// takes memory however short it is, so a small file of empty ones could use it all up.
type sparseJSON struct {
	r io.Reader
	// excess is how many more bytes a plan with the values so far would have.
	excess int
}

func (s *sparseJSON) Read(p []byte) (int, error) {
	const (
		perObject = 32
		perValue  = 8
		allowance = 4 << 20
	)
	n, err := s.r.Read(p)
	s.excess += perObject*bytes.Count(p[:n], []byte("{")) + perValue*bytes.Count(p[:n], []byte(",")) - n
	if s.excess > allowance {
		return 0, errors.New("most of its values are empty")
	}
	return n, err
}
