package join

import (
	"context"
	"fmt"

	"github.com/versofs/versofs/vfs/driver"
)

func ExampleJoin() {
	one := []driver.Entry{{Current: true}}
	source := &Listing{held: []File{{Name: "a", Entries: one}, {Name: "b", Entries: one}}}
	target := &Listing{held: []File{{Name: "b", Entries: one}, {Name: "c", Entries: one}}}
	_ = Join(context.Background(), source, target, func(a, b File) error {
		fmt.Println(a.Name, len(a.Entries), len(b.Entries))
		return nil
	})
	// Output:
	// a 1 0
	// b 1 1
	// c 0 1
}
