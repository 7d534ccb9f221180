package release

import (
	"flag"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const apiFile = "testdata/api.txt"

var record = flag.Bool("record", false, "write "+apiFile+" anew")

// The record makes a change of the API show in review. What is promised is what the manual shows.
func TestTheExportedAPIIsAsRecorded(t *testing.T) {
	data, err := os.ReadFile(apiFile)
	require.NoError(t, err)
	recorded := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })

	var present []string
	packages := compiled(t, token.NewFileSet())
	for _, path := range publicPackages(t) {
		pkg, err := packages.Import(path)
		require.NoError(t, err)
		present = append(present, describe(pkg)...)
	}
	if *record {
		slices.Sort(present)
		require.NoError(t, os.WriteFile(apiFile, []byte(strings.Join(present, "\n")+"\n"), 0o644))
		return
	}
	const advice = "if that is meant, run: go test ./internal/checks/release -run API -record"
	assert.Empty(t, missing(recorded, present), "these are gone; "+advice)
	assert.Empty(t, missing(present, recorded), "these are new; "+advice)
}

func missing(lines, from []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(from, line) })
}

// api gathers the lines for one package.
type api struct {
	pkg   *types.Package
	lines []string
}

func describe(pkg *types.Package) []string {
	a := &api{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch obj := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			a.add("const %s %s = %s", name, a.text(obj.Type()), obj.Val().ExactString())
		case *types.Var:
			a.add("var %s %s", name, a.text(obj.Type()))
		case *types.Func:
			a.add("func %s%s", name, a.signature(obj.Signature()))
		case *types.TypeName:
			a.describeType(name, obj.Type())
		}
	}
	return a.lines
}

func (a *api) add(format string, args ...any) {
	a.lines = append(a.lines, strings.TrimPrefix(a.pkg.Path(), module+"/")+": "+fmt.Sprintf(format, args...))
}

func (a *api) describeType(name string, typ types.Type) {
	switch under := typ.Underlying().(type) {
	case *types.Struct:
		a.add("type %s struct", name)
		for i := range under.NumFields() {
			if f := under.Field(i); f.Exported() {
				a.add("field %s.%s %s", name, f.Name(), strings.TrimSpace(a.text(f.Type())+" "+under.Tag(i)))
			}
		}
	case *types.Interface:
		// A new method breaks implementations, so the whole set is one line.
		var methods []string
		for m := range under.Methods() {
			methods = append(methods, m.Name())
		}
		a.add("type %s interface { %s }", name, strings.Join(methods, ", "))
	default:
		a.add("type %s %s", name, a.text(under))
	}
	byValue := types.NewMethodSet(typ)
	for _, set := range []*types.MethodSet{byValue, types.NewMethodSet(types.NewPointer(typ))} {
		for m := range set.Methods() {
			receiver := name
			if set != byValue {
				receiver = "*" + name
			}
			if fn := m.Obj().(*types.Func); fn.Exported() && (set == byValue || byValue.Lookup(fn.Pkg(), fn.Name()) == nil) {
				a.add("method (%s) %s%s", receiver, fn.Name(), a.signature(fn.Signature()))
			}
		}
	}
}

func (a *api) text(typ types.Type) string {
	if sig, ok := typ.(*types.Signature); ok {
		return "func" + a.signature(sig)
	}
	return types.TypeString(typ, func(other *types.Package) string {
		if other == a.pkg {
			return ""
		}
		return strings.TrimPrefix(other.Path(), module+"/")
	})
}

// signature leaves out the parameters' names, which no caller depends on.
func (a *api) signature(sig *types.Signature) (text string) {
	for p := range sig.TypeParams().TypeParams() {
		text += "[" + p.String() + " " + a.text(p.Constraint()) + "]"
	}
	for _, tuple := range []*types.Tuple{sig.Params(), sig.Results()} {
		var parts []string
		for v := range tuple.Variables() {
			parts = append(parts, a.text(v.Type()))
		}
		if tuple == sig.Params() && sig.Variadic() {
			parts[len(parts)-1] = "..." + strings.TrimPrefix(parts[len(parts)-1], "[]")
		}
		text += "(" + strings.Join(parts, ", ") + ") "
	}
	return strings.TrimSuffix(strings.TrimSpace(text), " ()")
}
