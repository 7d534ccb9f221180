package shards

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Job is verso job.
var Job = cli.Command{
	Use:   "job --shards N --image IMAGE -- COMMAND ...",
	Short: "Print a Kubernetes Job that runs a command in shards",
	Long: `Check the command after "--", divide its work into N shards, and print the
manifest of an Indexed Job with a pod for each. This changes nothing, and does
not contact Kubernetes. Without --yes in the command, the Job is a dry run.

The command's --rate is for the whole Job, and is divided among the pods that
run at once. The manifest names the store that this shell would reach, and holds
no credentials: give --service-account or --secret.`,
	Example: `  verso job --shards 16 --image registry.example/verso:v1 --service-account verso \
      -- purge -r s3://bucket/logs --deleted --yes > job.yaml
  kubectl create -f job.yaml`,
	New:     func() cli.Work { return &job{manifest: manifest{Retries: defaultRetries}, env: podEnv{}} },
	Details: func() result.Details { return new(made) },
}

const (
	defaultParallelism = 16
	defaultRetries     = 3
)

type job struct {
	// manifest takes the flags that go straight into it.
	manifest manifest
	env      podEnv

	command  *cli.PodCommand
	division cli.Division
}

func (w *job) Flags(f *cli.Flags) {
	const label = `[a-z0-9]([a-z0-9-]*[a-z0-9])?`
	// name is a label of Kubernetes, and longName several, with dots between them.
	name := func(dst *string, most int) *cli.Value {
		return formValue(dst, most, label, fmt.Sprintf("a name of up to %d lower-case letters, digits and hyphens", most))
	}
	longName := func(dst *string) *cli.Value {
		return formValue(dst, 253, label+`(\.`+label+`)*`, "a name of up to 253 lower-case letters, digits, dots and hyphens")
	}
	m := &w.manifest
	f.Var(cli.Count(&m.Shards, 1, vfs.MaxShards), "shards", "divide the work into `N` shards")
	f.Var(formValue(&m.Image, 512, `\w[\w.:/@-]*[[:alnum:]]`, "an image, such as registry.example/verso:v1"),
		"image", "run `IMAGE`, whose entry point is verso")
	f.Var(cli.Count(&m.Parallelism, 1, vfs.MaxShards), "parallelism", "run at most `N` pods at once (default 16)")
	f.Var(cli.Count(&m.Retries, 0, 100), "retries", "run a failed shard again up to `N` times (default 3)")
	f.Var(longName(&m.ServiceAccount), "service-account", "run as the service account `NAME`")
	f.Var(longName(&m.Secret), "secret", "take credentials from the variables in the Secret `NAME`")
	f.Var(&cli.Value{Kind: "variables", Repeats: true, Parse: w.env.parse},
		"env", "set `NAME=VALUE` in the pods, such as another S3_ENDPOINT (may be repeated)")
	// A pod's host name is the Job's name and an index, in 63 characters.
	f.Var(name(&m.Name, 57), "name", "call the Job `NAME` (default: a new name each time)")
	f.Var(name(&m.Namespace, 63), "namespace", "put the Job into the namespace `NAME`")
	f.Var(formValue(&m.CPU, 8, `[1-9]\d*m|\d{1,2}(\.\d{1,3})?`, "a number of cores, such as 2 or 500m"),
		"cpu", "request `CORES` for each pod (default 1)")
	f.Var(formValue(&m.Memory, 8, `[1-9]\d*(Mi|Gi)`, "a size such as 512Mi or 2Gi"),
		"memory", "request `SIZE` for each pod, and allow no more (default: by the command)")
	f.UnknownAdvice = `the command and its own flags come after "--"`
}

// formValue is a flag whose text must match form.
func formValue(dst *string, most int, form, what string) *cli.Value {
	return cli.Parsed("string", dst, func(text string) (string, error) {
		text = strings.TrimSpace(text)
		if len(text) > most || !regexp.MustCompile(`^(?:`+form+`)$`).MatchString(text) {
			return "", fmt.Errorf("%q is not %s", text, what)
		}
		return text, nil
	})
}

func (w *job) Check(ctx context.Context, e *cli.Env) (err error) {
	switch {
	case len(e.Flags.Args) == 0 || e.Flags.BeforeDash != 0:
		return result.Usagef(`job needs its own flags, then "--", then a command such as purge -r URL; see verso job --help`)
	case w.manifest.Shards == 0 || w.manifest.Image == "":
		return result.Usagef("job needs --shards N, and --image with an image of verso that the cluster can pull")
	}
	if w.command, err = e.ParsePodCommand(e.Flags.Args); err != nil {
		return err
	}
	if err := checkPodFlags(w.command.Flags); err != nil {
		return err
	}
	if w.division, err = w.command.Check(ctx, e); err != nil {
		return err
	}
	if err := w.checkText(e.Config()); err != nil {
		return err
	}
	return w.setPodEnv(ctx, e)
}

// checkPodFlags refuses the flags that make no sense in a pod.
func checkPodFlags(f *cli.Flags) error {
	for _, s := range f.Settings() {
		switch {
		case slices.Contains([]string{"after", "up-to", "shards", "shard", "shard-count"}, s.Name):
			return result.Usagef(`the Job gives each pod its part of the work; leave out --%s after "--"`, s.Name)
		case s.Name == "metrics-file" || s.Name == "save-plan":
			return result.Usagef("a file that a pod writes goes with the pod; leave out --%s", s.Name)
		case s.IsSecret:
			return result.Usagef("the manifest would show the password in --%s; leave it out, and add it to the manifest from a Secret", s.Name)
		}
	}
	return nil
}

// checkText refuses what a manifest cannot hold.
func (w *job) checkText(config []byte) error {
	switch {
	case !utf8.Valid(config):
		return result.Usagef("the config is not UTF-8, which is all that a manifest can hold; save it as that")
	case len(config) > maxInput:
		return result.Usagef("the config is larger than the %s that a pod can be given; use * in its URLs, or make two Jobs", ui.Size(maxInput))
	}
	for _, word := range w.words() {
		if !utf8.ValidString(word) {
			return result.Usagef("%s is not UTF-8, which is all that a manifest can hold; in a URL, write such bytes as %%XX and add ?escaped=true",
				ui.ShellJoin(word))
		}
	}
	return nil
}

// words returns the command line, without the flags that the Job sets itself. Each age is the time that was read.
func (w *job) words() []string {
	words := append(strings.Fields(w.command.Name), w.command.Flags.Args...)
	for _, s := range w.command.Flags.Settings("config", "rate", "bwlimit", "json", "expect") {
		words = append(words, s.Word())
	}
	return words
}

func (w *job) Run(ctx context.Context, e *cli.Env) error {
	m := &w.manifest
	m.Parallelism = min(cmp.Or(m.Parallelism, defaultParallelism), m.Shards)
	m.Args = w.words()
	d := &made{shards: m.Shards}
	if err := w.divide(ctx, e, d); err != nil {
		return err
	}
	m.Args = append(m.Args, "--json")
	if rate := w.division.Pace.Rate; rate > 0 {
		share := strconv.FormatFloat(rate/float64(m.Parallelism), 'f', -1, 64)
		m.Args = append(m.Args, "--rate="+share)
		d.rate = fmt.Sprintf("With %s at once, each gets --rate %s.", ui.Counted(m.Parallelism, "pod"), share)
	}
	if bandwidth := w.division.Pace.Bandwidth; bandwidth > 0 {
		share := max(bandwidth/int64(m.Parallelism), 1)
		m.Args = append(m.Args, fmt.Sprintf("--bwlimit=%dB", share))
		d.rate = strings.TrimSpace(fmt.Sprintf("%s Each pod may transfer %s a second.", d.rate, ui.Size(share)))
	}
	// kubectl apply would take a finished Job of the same name for this one, and do nothing.
	m.Name = cmp.Or(m.Name, "verso-"+strings.ReplaceAll(w.command.Name, " ", "-")+"-"+strings.ToLower(rand.Text()[:6]))
	m.CPU = cmp.Or(m.CPU, "1")
	m.Memory = cmp.Or(m.Memory, w.memory())
	if w.command.Flags.IsDryRun() {
		m.Note = "this Job is a dry run, and will change nothing. For one that goes ahead, add --yes to its command."
		e.Note("dry-run", "%s", m.Note)
	}
	text, err := m.text()
	if err != nil {
		return err
	}
	d.Job = madeJob{Name: m.Name, DryRun: w.command.Flags.IsDryRun(), Manifest: text}
	d.logs = m.Logs()
	e.Result.Details = d
	return nil
}

// divide gives the pods the file that they read, and the flags that choose their part.
func (w *job) divide(ctx context.Context, e *cli.Env, d *made) error {
	m := &w.manifest
	if w.division.Tree == nil {
		m.Input = string(e.Config())
		if m.Input != "" {
			m.Args = append(m.Args, "--config="+inputPath)
		}
		m.Args = append(m.Args, "--shard-count="+strconv.Itoa(m.Shards))
		return nil
	}
	found, err := findBounds(ctx, e, *w.division.Tree, m.Shards, w.division.Pace)
	if err != nil {
		return err
	}
	d.Probes = probesOf(found)
	m.Input = sweep.EncodeBounds(found)
	m.Args = append(m.Args, "--shards="+inputPath)
	if len(m.Input) > maxInput {
		return result.Usagef("the bounds are larger than the %s that a pod can be given; ask for fewer shards", ui.Size(maxInput))
	}
	return nil
}

// memory grows with the concurrency, because most of it is the pages under way.
func (w *job) memory() string {
	concurrency := cmp.Or(w.division.Pace.Concurrency, vfs.DefaultConcurrency)
	steps := (concurrency + vfs.DefaultConcurrency - 1) / vfs.DefaultConcurrency
	return fmt.Sprintf("%dMi", w.command.Memory*steps)
}

type made struct {
	Job    madeJob `json:"job"`
	Probes *probes `json:"probes,omitempty"`

	shards     int
	rate, logs string
}

type madeJob struct {
	Name     string `json:"name"`
	DryRun   bool   `json:"dryRun"`
	Manifest string `json:"manifest"`
}

func (d *made) Print(p *ui.Printer, _ *result.Result) {
	p.Printf("%s", strings.TrimSuffix(d.Job.Manifest, "\n"))
	d.Probes.print(p, d.shards)
	if d.rate != "" {
		p.Asidef("%s", d.rate)
	}
	p.Asidef("Start the Job with kubectl create -f. When it has ended: %s | verso report", d.logs)
}
