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
	r := bufio.NewReader(transform.NewReader(io.LimitReader(file, maxPlanBytes), unicode.BOMOverride(transform.Nop)))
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
