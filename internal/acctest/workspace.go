package acctest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Source is the provider's source address.
const Source = "terraformproviderrabbitmq/rabbitmq"

// Root returns the repository's root.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var providerDir = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(Root(), ".tools", "test-provider")
	build := exec.Command("go", "build", "-o", filepath.Join(dir, "terraform-provider-rabbitmq"), ".")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the provider: %w\n%s", err, out)
	}
	return dir, nil
})

// Workspace runs the real CLI on the real provider binary. Unlike terraform-plugin-testing it
// runs one command for each call and shows warnings.
type Workspace struct {
	Dir string
	// Env is added to the CLI's environment.
	Env []string

	t     testing.TB
	vhost *Vhost
}

// IsTofu reports whether the CLI under test is OpenTofu, which has no actions, queries or identities.
func IsTofu() bool {
	return strings.HasPrefix(filepath.Base(os.Getenv("TF_ACC_TERRAFORM_PATH")), "tofu")
}

// NewWorkspace returns an empty workspace whose provider block points at the vhost's broker.
// Configurations name the vhost as local.vhost.
func NewWorkspace(v *Vhost) *Workspace {
	v.t.Helper()
	dir, err := providerDir()
	v.must(err)
	w := &Workspace{Dir: v.t.TempDir(), t: v.t, vhost: v}
	w.UseProvider(dir)
	w.WriteFile("versions.tf", fmt.Sprintf("terraform {\n  required_providers {\n    rabbitmq = { source = %q }\n  }\n}\nlocals { vhost = %s }\n", Source, Quote(v.Name)))
	v.must(os.Mkdir(filepath.Join(w.Dir, "none"), 0o700))
	w.Provider(nil)
	return w
}

// UseProvider makes the CLI take the provider binary from a folder, and nothing from a registry.
func (w *Workspace) UseProvider(dir string) {
	w.WriteFile("cli.tfrc", fmt.Sprintf("provider_installation {\n  dev_overrides { %q = %q }\n  filesystem_mirror { path = %q }\n}\n", Source, dir, filepath.Join(w.Dir, "none")))
}

// Quote writes a string as HCL.
func Quote(text string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(string(topology.String(text)))
}

// ProviderBlock returns a provider block for the vhost's broker. settings are HCL expressions laid over the defaults.
func (v *Vhost) ProviderBlock(settings map[string]string) string {
	all := map[string]string{"endpoint": Quote(v.Endpoint.String()), "amqp_endpoint": Quote(v.Config().AMQPEndpoint.String())}
	maps.Copy(all, settings)
	var block strings.Builder
	block.WriteString("provider \"rabbitmq\" {\n")
	for _, name := range slices.Sorted(maps.Keys(all)) {
		block.WriteString("  " + name + " = " + all[name] + "\n")
	}
	return block.String() + "}\n"
}

// Provider rewrites the provider block. See Vhost.ProviderBlock.
func (w *Workspace) Provider(settings map[string]string) {
	w.WriteFile("provider.tf", w.vhost.ProviderBlock(settings))
}

// WriteFile writes a file into the workspace.
func (w *Workspace) WriteFile(name, content string) {
	w.t.Helper()
	w.vhost.must(os.WriteFile(filepath.Join(w.Dir, name), []byte(content), 0o600))
}

// Write sets the configuration, and returns the workspace.
func (w *Workspace) Write(config string, args ...any) *Workspace {
	w.t.Helper()
	if len(args) > 0 {
		config = fmt.Sprintf(config, args...)
	}
	w.WriteFile("main.tf", config)
	return w
}

// Command returns a CLI command that has not been started.
func (w *Workspace) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Getenv("TF_ACC_TERRAFORM_PATH"), args...)
	cmd.Dir = w.Dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "RABBITMQ_") })
	// The CLI spends a third of a short run on garbage collection.
	cmd.Env = append(cmd.Env, "TF_CLI_CONFIG_FILE="+filepath.Join(w.Dir, "cli.tfrc"), "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "GOGC=400")
	cmd.Env = append(cmd.Env, w.Env...)
	return cmd
}

// Plan runs plan.
func (w *Workspace) Plan(args ...string) Result {
	return w.Run(append([]string{"plan", "-json"}, args...)...)
}

// Apply runs apply.
func (w *Workspace) Apply(args ...string) Result {
	return w.Run(append([]string{"apply", "-json", "-auto-approve"}, args...)...)
}

// Destroy runs destroy.
func (w *Workspace) Destroy() Result { return w.Apply("-destroy") }

// Validate runs validate.
func (w *Workspace) Validate() Result { return w.Run("validate", "-json") }

// Converge applies, and requires success and then an empty plan. It returns the apply's result.
func (w *Workspace) Converge() Result {
	w.t.Helper()
	applied := w.Apply().OK()
	w.Plan().OK().Changes()
	return applied
}

// Run runs the CLI. With -json, the result has its diagnostics, changes and outputs.
func (w *Workspace) Run(args ...string) Result {
	output, err := w.Command(args...).CombinedOutput()
	r := Result{t: w.t, Command: strings.Join(args, " "), Output: string(output), Failed: err != nil}
	if err != nil {
		r.Output += err.Error()
	}
	for dec := json.NewDecoder(bytes.NewReader(output)); ; {
		var line struct {
			Type        string
			Diagnostic  *Diagnostic
			Diagnostics []Diagnostic
			Outputs     map[string]struct{ Value topology.Value }
			Change      struct {
				Resource struct{ Addr string }
				Action   string
			}
		}
		if dec.Decode(&line) != nil {
			return r
		}
		if line.Diagnostic != nil {
			line.Diagnostics = append(line.Diagnostics, *line.Diagnostic)
		}
		for _, d := range line.Diagnostics {
			if !strings.Contains(d.Summary, "development overrides") {
				r.Diagnostics = append(r.Diagnostics, d)
			}
		}
		if line.Type == "planned_change" {
			r.Planned = append(r.Planned, line.Change.Action+" "+line.Change.Resource.Addr)
		}
		if line.Type == "outputs" {
			r.Outputs = topology.Table{}
			for name, output := range line.Outputs {
				r.Outputs[name] = output.Value
			}
		}
	}
}
