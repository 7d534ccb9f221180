package op

import (
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

// CopiedSoFar lets progress show a copy of a file whose entries are recorded only at its end.
func (o *Op) CopiedSoFar(e driver.Entry) {
	if o.progress == nil {
		return
	}
	o.mu.Lock()
	if o.underWay == nil {
		o.underWay = map[string]report.Tally{}
	}
	copied := o.underWay[e.Key]
	copied.Count(e)
	o.underWay[e.Key] = copied
	o.mu.Unlock()
	o.Progress()
}

// EndFile takes back what CopiedSoFar has shown of a file, which is about to be recorded.
func (o *Op) EndFile(key string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.underWay, key)
}

// progressReport is the report so far, with the files that are under way.
func (o *Op) progressReport() report.Report {
	r := o.Report()
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, copied := range o.underWay {
		r.Copied = r.Copied.Plus(copied)
	}
	return r
}
