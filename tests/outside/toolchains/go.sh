printf 'module example.com/greet\n\ngo 1.21\n\nrequire github.com/google/go-cmp v0.5.9\n' >go.mod
cat >greet.go <<'E'
package greet

import "fmt"

func Greet(times int) string { return fmt.Sprintf("hello x%d", times) }
E
cat >old_test.go <<'E'
package greet

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func Test_says_hello(t *testing.T) {
	if diff := cmp.Diff("hello", Greet(2)[:5]); diff != "" {
		t.Fatal(diff)
	}
}
E
GOFLAGS=-modcacherw go mod tidy
