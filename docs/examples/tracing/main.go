// Command tracing turns versofs's operations and requests into OpenTelemetry
// spans. It purges a tree in memory, and prints the spans.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

// spans makes a span of each step. A request's span is a child of its operation's.
func spans(tracer trace.Tracer) vfs.Observer {
	return func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
		kind := trace.WithSpanKind(trace.SpanKindClient)
		if step.URL != "" {
			kind = trace.WithAttributes(attribute.String("versofs.url", step.URL))
		}
		ctx, span := tracer.Start(ctx, step.Name, kind)
		return ctx, func(err error) {
			if err != nil {
				span.SetStatus(codes.Error, err.Error())
			}
			span.End()
		}
	}
}

func main() {
	// A real program gives the provider an exporter instead.
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	ctx := vfs.Observe(context.Background(), spans(provider.Tracer("versofs")))

	tree := memfs.New("state", memfs.WithVersions()).Join("cluster")
	if err := tree.Join("config").WriteFile(ctx, strings.NewReader("v1")); err != nil {
		log.Fatal(err)
	}
	if _, err := vfs.PurgeTree(ctx, tree); err != nil {
		log.Fatal(err)
	}
	for _, span := range recorder.Started() {
		if span.Parent().IsValid() {
			fmt.Print("  ")
		}
		fmt.Println(span.Name())
	}
}
