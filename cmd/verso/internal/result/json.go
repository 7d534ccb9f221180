package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// fields is a Result without its methods.
type fields Result

// MarshalJSON puts the fields of the details beside the others.
func (r *Result) MarshalJSON() ([]byte, error) {
	common, err := ui.Marshal((*fields)(r))
	if err != nil || r.Details == nil {
		return common, err
	}
	own, err := ui.Marshal(r.Details)
	if err != nil || string(own) == "{}" {
		return common, err
	}
	return slices.Concat(bytes.TrimSuffix(common, []byte("}")), []byte(","), bytes.TrimPrefix(own, []byte("{"))), nil
}

// Decode reads what a run has printed with --json. detailsOf returns empty
// details for a command, or nil if it has none.
func Decode(data []byte, detailsOf func(command string) Details) (*Result, error) {
	var object struct {
		fields
		Entries    json.RawMessage   `json:"entries"`
		ExitStatus *int              `json:"exitStatus"`
		Targets    []json.RawMessage `json:"targets"`
	}
	if err := json.Unmarshal(data, &object); err != nil {
		return nil, err
	}
	if object.ExitStatus == nil {
		return nil, errors.New("it has no exit status")
	}
	r := (*Result)(&object.fields)
	r.ExitStatus = *object.ExitStatus
	r.Details = detailsOf(r.Command)
	if r.Details != nil {
		if err := json.Unmarshal(data, r.Details); err != nil {
			return nil, err
		}
	}
	for _, text := range object.Targets {
		target, err := Decode(text, func(string) Details { return detailsOf(r.Command) })
		if err != nil {
			return nil, err
		}
		r.Targets = append(r.Targets, target)
	}
	return r, nil
}
