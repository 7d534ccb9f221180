package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
)

const (
	defaultParallelism = 16
	defaultRetries     = 3
)

// jobJSON is what verso job has made.
type jobJSON struct {
	Name     string `json:"name"`
	DryRun   bool   `json:"dryRun"`
	Manifest string `json:"manifest"`
}

// jobFlags is the flags of verso job, which go straight into the manifest where they can.
type jobFlags struct {
	jobValues
	secret quoted
	env    podEnv
	// s3 is set once the variables for S3 are in env.
	s3 *s3fs.Path
}

func (a *app) jobCommand() *cobra.Command {
	f := jobFlags{jobValues: jobValues{Retries: defaultRetries}, env: podEnv{}}
	cmd := &cobra.Command{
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
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() != 0 {
				return usagef(`job needs its own flags, then "--", then a command such as purge -r URL; see verso job --help`)
			}
			return nil
		},
	}
	const label = `[a-z0-9]([a-z0-9-]*[a-z0-9])?`
	name := func(dst *quoted, most int, form, marks string) *value {
		return formValue(dst, most, form, fmt.Sprintf("a name of up to %d lower-case letters, digits%s", most, marks))
	}
	flags := cmd.Flags()
	flags.Var(countValue(&f.Shards, 1, vfs.MaxShards), "shards", "divide the work into `N` shards")
	flags.Var(formValue(&f.Image, 512, `\w[\w.:/@-]*[[:alnum:]]`, "an image, such as registry.example/verso:v1"), "image", "run `IMAGE`, whose entry point is verso")
	flags.Var(countValue(&f.Parallelism, 1, vfs.MaxShards), "parallelism", "run at most `N` pods at once (default 16)")
	flags.Var(countValue(&f.Retries, 0, 100), "retries", "run a failed shard again up to `N` times (default 3)")
	flags.Var(name(&f.ServiceAccount, 253, label+`(\.`+label+`)*`, ", dots and hyphens"), "service-account", "run as the service account `NAME`")
	flags.Var(name(&f.secret, 253, label+`(\.`+label+`)*`, ", dots and hyphens"), "secret", "take credentials from the variables in the Secret `NAME`")
	flags.Var(&value{kind: "variables", repeats: true, parse: f.env.parse}, "env", "set `NAME=VALUE` in the pods, such as another S3_ENDPOINT (may be repeated)")
	// A pod's host name is the Job's name and an index, in 63 characters.
	flags.Var(name(&f.Name, 57, label, " and hyphens"), "name", "call the Job `NAME` (default: a new name each time)")
	flags.Var(name(&f.Namespace, 63, label, " and hyphens"), "namespace", "put the Job into the namespace `NAME`")
	flags.Var(formValue(&f.CPU, 8, `[1-9]\d*m|\d{1,2}(\.\d{1,3})?`, "a number of cores, such as 2 or 500m"), "cpu", "request `CORES` for each pod (default 1)")
	flags.Var(formValue(&f.Memory, 8, `[1-9]\d*(Mi|Gi)`, "a size such as 512Mi or 2Gi"), "memory", "request `SIZE` for each pod, and allow no more (default: by the command)")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if strings.HasPrefix(err.Error(), "unknown") {
			return usagef(`%v; the command and its own flags come after "--"`, err)
		}
		return flagError(cmd, err)
	})
	return a.defineWithoutURL(cmd, func(ctx context.Context, args []string) error {
		if f.Shards == 0 || f.Image == "" {
			return usagef("job needs --shards N, and --image with an image of verso that the cluster can pull")
		}
		return a.printJob(ctx, &f, args)
	})
}

// defineWithoutURL is define for a command that checks its own arguments.
func (a *app) defineWithoutURL(cmd *cobra.Command, do func(ctx context.Context, args []string) error) *cobra.Command {
	check := cmd.Args
	a.define(cmd, nil, nil)
	cmd.Args = check
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.cmd, a.args = cmd, args
		return do(cmd.Context(), args)
	}
	return cmd
}

// formValue is a flag whose text must match form.
func formValue(dst *quoted, most int, form, what string) *value {
	return parsed("string", dst, func(text string) (quoted, error) {
		if text = strings.TrimSpace(text); len(text) <= most && regexp.MustCompile(`^(?:`+form+`)$`).MatchString(text) {
			return quoted(text), nil
		}
		return "", fmt.Errorf("%q is not %s", text, what)
	})
}

func (a *app) printJob(ctx context.Context, f *jobFlags, args []string) error {
	w, err := a.checkWork(ctx, args)
	if err != nil {
		return err
	}
	v := &f.jobValues
	if err := a.setPodEnv(ctx, f, w); err != nil {
		return err
	}
	v.Parallelism = min(cmp.Or(v.Parallelism, defaultParallelism), v.Shards)
	words, input, err := a.divide(ctx, w, v.Shards)
	if err != nil {
		return err
	}
	if rate := w.flags.options.RequestRate; rate > 0 {
		share := strconv.FormatFloat(rate/float64(v.Parallelism), 'f', -1, 64)
		words = append(words, "--rate="+share)
		a.notef("With %s at once, each gets --rate %s.", counted(v.Parallelism, "pod"), share)
	}
	for _, word := range words {
		v.Args = append(v.Args, unexpanded(word))
	}
	// kubectl apply would take a finished Job of the same name for this one, and do nothing.
	v.Name = cmp.Or(v.Name, quoted("verso-"+w.name+"-"+strings.ToLower(rand.Text()[:6])))
	v.Labels["app.kubernetes.io/name"] = "verso"
	v.Annotations = map[string]quoted{inputAnnotation: quoted(input)}
	v.CPU, v.Memory = cmp.Or(v.CPU, "1"), cmp.Or(v.Memory, w.memory())

	logs := logsCommand(v.Name, v.Namespace)
	comment := "When the Job has ended:\n  " + logs + " | verso report"
	if w.dryRun {
		const dry = "this Job is a dry run, and will change nothing. For one that goes ahead, add --yes to its command."
		a.warnf(dry)
		comment = "Note: " + dry + "\n" + comment
	}
	manifest, err := v.manifest(comment)
	if err != nil {
		return err
	}
	a.result.Job = &jobJSON{Name: string(v.Name), DryRun: w.dryRun, Manifest: string(manifest)}
	a.printf("%s", strings.TrimSuffix(string(manifest), "\n"))
	a.notef("Start the Job with kubectl create -f. When it has ended: %s | verso report", logs)
	return nil
}

// logsCommand prints a Job's logs. Without --ignore-errors, kubectl stops at the
// first pod that has none, such as one that a node has evicted.
func logsCommand(job, namespace quoted) string {
	line := "kubectl logs -l job-name=" + job + " --tail=-1 --ignore-errors"
	if namespace != "" {
		line += " -n " + namespace
	}
	return string(line)
}

// divide returns the command line of a pod, and the file that it reads.
func (a *app) divide(ctx context.Context, w work, shards int) (words []string, input []byte, _ error) {
	if w.targets != nil {
		if len(w.config) > maxInput {
			return nil, nil, usagef("the config is larger than the %s that a pod can be given; use * in its URLs, or make two Jobs", size(maxInput))
		} else if w.config != nil {
			words = []string{"--config=" + inputPath}
		}
		return slices.Concat(w.words, words, []string{fmt.Sprint("--shard-count=", shards), "--json"}), w.config, nil
	}
	bounds, err := a.findBounds(ctx, w.tree, shards, func(o *vfs.SweepOptions) {
		o.Concurrency, o.RequestRate = w.flags.options.Concurrency, w.flags.options.RequestRate
	})
	if input = bounds.encode(); len(input) > maxInput {
		err = usagef("the bounds are larger than the %s that a pod can be given; ask for fewer shards", size(maxInput))
	}
	return append(w.words, "--shards="+inputPath, "--json"), input, err
}
