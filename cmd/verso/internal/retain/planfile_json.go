package retain

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/versofs/versofs/vfs/retention"
)

// Package json holds the whole text of a value, which for a large plan is several times
// the plan itself. So the decisions are written and read one at a time.

const decisionsField = "decisions"

// encodePlan writes what an indenting json.Encoder would.
func encodePlan(w io.Writer, plan retention.Plan) error {
	decisions := plan.Decisions
	if len(decisions) > 0 {
		plan.Decisions = []retention.Decision{}
	}
	frame, err := json.MarshalIndent(plan, "", "  ")
	if err != nil {
		return err
	}
	const opening = "\n  \"" + decisionsField + "\": ["
	if len(decisions) == 0 {
		_, err := w.Write(append(frame, '\n'))
		return err
	}
	before, after, _ := bytes.Cut(frame, []byte(opening))
	lead := string(before) + opening
	for i := range decisions {
		text, err := json.MarshalIndent(&decisions[i], "    ", "  ")
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, lead+"\n    "+string(text)); err != nil {
			return err
		}
		lead = ","
	}
	_, err = io.WriteString(w, "\n  "+string(after)+"\n")
	return err
}

func decodePlan(decoder *json.Decoder) (retention.Plan, error) {
	var plan retention.Plan
	start, err := decoder.Token()
	if err != nil {
		return plan, err
	}
	if start != json.Delim('{') {
		return plan, errors.New("it holds no JSON object")
	}
	for err == nil && decoder.More() {
		err = decodeField(decoder, &plan)
	}
	if err == nil {
		_, err = decoder.Token()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // only an empty file ends before its first token
	}
	return plan, err
}

func decodeField(decoder *json.Decoder, plan *retention.Plan) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	name, _ := token.(string)
	if strings.EqualFold(name, decisionsField) {
		plan.Decisions, err = decodeDecisions(decoder)
		return err
	}
	var value json.RawMessage
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	field, err := json.Marshal(map[string]json.RawMessage{name: value})
	if err != nil {
		return err
	}
	return json.Unmarshal(field, plan)
}

func decodeDecisions(decoder *json.Decoder) ([]retention.Decision, error) {
	switch start, err := decoder.Token(); {
	case err != nil || start == nil:
		return nil, err
	case start != json.Delim('['):
		return nil, errors.New("its decisions are no list")
	}
	decisions := []retention.Decision{}
	for decoder.More() {
		decisions = append(decisions, retention.Decision{})
		if err := decoder.Decode(&decisions[len(decisions)-1]); err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return decisions, err
}
