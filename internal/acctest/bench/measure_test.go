//go:build bench

// Package bench times the real CLI against a real broker. Run it with make bench.
package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

const (
	ours   = "ours"
	theirs = "cyrilgdn"
	floor  = "floor"
)

// subject is one provider in a workspace and a vhost of its own.
type subject struct {
	*acctest.Workspace
	vhost *acctest.Vhost
	link  *link
	b     *testing.B
}

type network struct {
	roundTrip time.Duration
	noAMQP    bool
}

var (
	loopback = network{}
	distant  = network{roundTrip: 20 * time.Millisecond}
)

func newSubject(b *testing.B, who string, v *acctest.Vhost, net network) subject {
	s := subject{acctest.NewWorkspace(v), v, newLink(b, v.Endpoint.Host, net.roundTrip, net.roundTrip > 0), b}
	s.Env = []string{"GOGC="} // As users run it.
	cfg, scheme := v.Config(), "http"
	if net.roundTrip > 0 {
		scheme = "https"
	}
	settings := fmt.Sprintf("endpoint = %q\n username = %q\n password = %q\n insecure = true\n", scheme+"://"+s.link.address, cfg.Username, cfg.Password)
	dir := b.TempDir()
	binary := filepath.Join(dir, "terraform-provider-rabbitmq")
	switch who {
	case ours:
		amqp := "amqp://" + newLink(b, v.AMQPEndpoint.Host, net.roundTrip, false).address
		if net.noAMQP {
			amqp = acctest.ClosedAMQP(b).String()
		}
		settings += fmt.Sprintf("amqp_endpoint = %q\n", amqp)
	case theirs:
		must(b, os.Symlink(os.Getenv("CYRILGDN"), binary))
		s.UseProvider(dir)
	case floor:
		must(b, exec.Command("go", "build", "-tags", "bench", "-o", binary, "./floor").Run())
		s.UseProvider(dir)
		settings = ""
	}
	s.WriteFile("provider.tf", "provider \"rabbitmq\" {\n"+settings+"}\n")
	return s
}

// sample is one CLI command's cost. Memory is the provider's peak, where /proc tells it.
type sample struct {
	time                         time.Duration
	requests, connections, bytes int64
}

func (s subject) measure(args ...string) sample {
	s.b.Helper()
	s.link.requests.Store(0)
	s.link.connections.Store(0)
	cmd := s.Command(args...)
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	start := time.Now()
	must(s.b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for peak := int64(0); ; {
		select {
		case err := <-done:
			if err != nil {
				s.b.Fatalf("%v: %v\n%s", args, err, output.Bytes()[max(output.Len()-3000, 0):])
			}
			return sample{time.Since(start), s.link.requests.Load(), s.link.connections.Load(), peak}
		case <-time.After(100 * time.Millisecond):
			peak = max(peak, childPeak(cmd.Process.Pid))
		}
	}
}

func childPeak(pid int) (peak int64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			status, _ := os.ReadFile("/proc/" + child + "/status")
			if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok && strings.Contains(string(status), "terraform-prov") {
				kb, _ := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
				peak = max(peak, kb<<10)
			}
		}
	}
	return peak
}

var (
	apply   = []string{"apply", "-auto-approve"}
	plan    = []string{"plan", "-detailed-exitcode"} // A plan with changes fails.
	destroy = []string{"destroy", "-auto-approve"}
)

// report collects samples, and prints the median of each row.
type report struct {
	rows    [][2]string
	samples map[[2]string][]sample
}

func newReport(b *testing.B, baseline string) *report {
	r := &report{samples: map[[2]string][]sample{}}
	b.Cleanup(func() { r.print(b.Name(), baseline) })
	return r
}

func (r *report) add(step, who string, s sample) {
	row := [2]string{step, who}
	if !slices.Contains(r.rows, row) {
		r.rows = append(r.rows, row)
	}
	r.samples[row] = append(r.samples[row], s)
}

func (r *report) median(row [2]string) sample {
	sorted := slices.SortedFunc(slices.Values(r.samples[row]), func(a, b sample) int { return cmp.Compare(a.time, b.time) })
	return sorted[len(sorted)/2]
}

func (r *report) print(title, baseline string) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s\nstep\t\tseconds\t%s / this\trequests\tconnections\tpeak MB\n", title, baseline)
	for _, row := range r.rows {
		s, ratio := r.median(row), ""
		if base := [2]string{row[0], baseline}; len(r.samples[base]) > 0 {
			ratio = fmt.Sprintf("%.2f", r.median(base).time.Seconds()/s.time.Seconds())
		}
		fmt.Fprintf(w, "%s\t%s\t%.2f\t%s\t%d\t%d\t%d\n", row[0], row[1], s.time.Seconds(), ratio, s.requests, s.connections, s.bytes>>20)
	}
	_ = w.Flush()
}
