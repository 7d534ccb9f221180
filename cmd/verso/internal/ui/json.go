package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// BeginEntries makes a JSON result have an array of entries, even an empty one.
func (p *Printer) BeginEntries() {
	if p.JSON && !p.inEntries {
		p.inEntries = true
		fmt.Fprint(p, `{"entries":[`)
	}
}

// Entry prints an entry of a JSON result on a line of its own, so that any number
// fit in memory. Without JSON it does nothing.
func (p *Printer) Entry(entry any) {
	if !p.JSON {
		return
	}
	p.BeginEntries()
	if p.hasEntry {
		fmt.Fprint(p, ",")
	}
	p.hasEntry = true
	fmt.Fprintf(p, "\n%s", p.encode(entry))
}

// Object prints the fields that follow the entries, and ends the JSON result.
func (p *Printer) Object(fields json.Marshaler) {
	object := p.encode(fields)
	if p.inEntries {
		object = append([]byte("\n],"), bytes.TrimPrefix(object, []byte("{"))...)
	}
	fmt.Fprintf(p, "%s\n", object)
}

func (p *Printer) encode(v any) []byte {
	text, err := Marshal(v)
	p.fail(err)
	return text
}

// Marshal returns JSON that is safe for a terminal. It leaves HTML as it is, and
// escapes the control characters that JSON allows, such as DEL and CSI.
func Marshal(v any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	text := bytes.TrimSpace(buffer.Bytes())
	if IsPlain(string(text)) {
		return text, nil
	}
	var safe []byte
	for _, r := range string(text) {
		if strconv.IsGraphic(r) {
			safe = utf8.AppendRune(safe, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	return safe, nil
}
