package copying_test

import (
	"fmt"

	"github.com/versofs/versofs/internal/copying"
)

func ExampleService() {
	for _, endpoint := range []string{
		"https://Store.Example.:443/", "http://store.example:80", "http://store.example:443",
		"http://127.0.0.1:9000/acct/?sig=x", "http://[::1]:9000/acct",
	} {
		fmt.Println(copying.Service(endpoint, nil))
	}
	// Output:
	// store.example
	// store.example
	// store.example:443
	// localhost:9000/acct
	// localhost:9000/acct
}
