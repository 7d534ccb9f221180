package retain

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"unique"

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
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("    ", "  ")
	text.Write(before)
	text.WriteString(opening)
	for i := range decisions {
		text.WriteString("\n    ")
		if err := encoder.Encode(&decisions[i]); err != nil {
			return err
		}
		if _, err := w.Write(bytes.TrimSuffix(text.Bytes(), []byte("\n"))); err != nil {
			return err
		}
		text.Reset()
		text.WriteByte(',')
	}
	_, err = io.WriteString(w, "\n  "+string(after)+"\n")
	return err
}

// planDecoder reads the plans of one file.
type planDecoder struct {
	*json.Decoder
	// room takes the decisions that are still to come. To grow, it would be held twice.
	room []retention.Decision
	// skims checks the decisions, and keeps none.
	skims bool
}

func decodePlan(decoder *planDecoder) (retention.Plan, error) {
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

func decodeField(decoder *planDecoder, plan *retention.Plan) error {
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

func decodeDecisions(decoder *planDecoder) ([]retention.Decision, error) {
	switch start, err := decoder.Token(); {
	case err != nil || start == nil:
		return nil, err
	case start != json.Delim('['):
		return nil, errors.New("its decisions are no list")
	}
	decisions := decoder.room
	for decoder.More() {
		decisions = append(decisions, retention.Decision{})
		d := &decisions[len(decisions)-1]
		if err := decoder.Decode(d); err != nil {
			return nil, err
		}
		// Most decisions have the same words.
		d.Group = unique.Make(d.Group).Value()
		d.State = unique.Make(d.State).Value()
		d.Reason = unique.Make(d.Reason).Value()
		if decoder.skims {
			decisions = decisions[:0]
		}
	}
	decoder.room = decisions[len(decisions):]
	_, err := decoder.Token()
	return slices.Clip(decisions), err
}
