package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readPlans reads a whole file before any of it is used.
func readPlans(name string) ([]storedPlan, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, usagef("cannot read the plan %s: %s", printable(name), reason(err))
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > maxPlanBytes {
		return nil, usagef("%s is larger than the %s that a plan may have", printable(name), size(maxPlanBytes))
	}
	plans, err := decodePlans(f)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is empty or cut short")
	}
	if err != nil {
		return nil, usagef("%s is no plan that this verso can apply: %v; make a new one with verso retain --save-plan", printable(name), err)
	}
	return plans, nil
}

func decodePlans(file io.Reader) (plans []storedPlan, err error) {
	text := transform.NewReader(io.LimitReader(file, maxPlanBytes), unicode.BOMOverride(transform.Nop))
	r := bufio.NewReader(&sparseJSON{r: text})
	start, _ := r.Peek(r.Size()) // the decoder meets the same error
	array, decoder := bytes.HasPrefix(bytes.TrimSpace(start), []byte("[")), json.NewDecoder(r)
	if array {
		_, err = decoder.Token()
	}
	for err == nil && (array && decoder.More() || !array && len(plans) == 0) {
		var plan storedPlan
		if err = decoder.Decode(&plan); err == nil && plan.Root == "" {
			err = errors.New("it names no root")
		} else if err == nil {
			err = plan.Validate()
		}
		plans = append(plans, plan)
	}
	if array && err == nil {
		_, err = decoder.Token()
	}
	if err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows the plan")
	}
	return plans, nil
}

// sparseJSON fails once its text has far more values than a plan of that length. Each
// takes memory however short it is, so a small file of empty ones could use it all up.
type sparseJSON struct {
	r io.Reader
	// excess is how many more bytes a plan with the values so far would have.
	excess int
}

func (s *sparseJSON) Read(p []byte) (int, error) {
	const perObject, perValue, allowance = 32, 8, 4 << 20
	n, err := s.r.Read(p)
	s.excess += perObject*bytes.Count(p[:n], []byte("{")) + perValue*bytes.Count(p[:n], []byte(",")) - n
	if s.excess > allowance {
		return 0, errors.New("most of its values are empty")
	}
	return n, err
}
