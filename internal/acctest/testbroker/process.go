//go:build unix

package testbroker

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// tether runs a program and kills its process group once standard input closes.
// The kernel closes that pipe when we exit, so no broker outlives a test binary
// that panics, times out or is killed.
const tether = `exec 3<&0 </dev/null; (read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&-`

// bootTimeout allows for pulling an image on a loaded machine.
const bootTimeout = 5 * time.Minute

// process is a server in a process group of its own, which Ctrl-C does not reach:
// it keeps serving while its clients wind down.
type process struct {
	cmd      *exec.Cmd
	lifeline io.Closer
	exited   chan struct{}
	logPath  string
}

func launch(logPath string, env []string, argv ...string) (*process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command("/bin/sh", append([]string{"-c", tether, "sh"}, argv...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, lifeline: lifeline, exited: make(chan struct{}), logPath: logPath}
	go func() {
		_ = cmd.Wait() // Most exits are ours; await reports the others with the log.
		close(p.exited)
	}()
	return p, nil
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	_ = p.lifeline.Close() // Already closed if the process has exited.
	<-p.exited
}

func (p *process) terminate(ctx context.Context) error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.exited:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *process) log() string {
	content, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(content)
}

// awaitBroker waits for RabbitMQ to boot. It reads the log rather than the API,
// so that it works whatever a test does to listeners and authentication.
func (p *process) awaitBroker(ctx context.Context) error {
	return p.await(ctx, "Server startup complete")
}

// await waits for the process to log a text.
func (p *process) await(ctx context.Context, text string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, bootTimeout, fmt.Errorf("not ready after %s", bootTimeout))
	defer cancel()
	for !strings.Contains(p.log(), text) {
		select {
		case <-p.exited:
			return p.withLog(fmt.Errorf("ended with %s", p.cmd.ProcessState))
		case <-ctx.Done():
			return p.withLog(context.Cause(ctx))
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

func (p *process) withLog(err error) error {
	lines := strings.Split(strings.TrimSpace(p.log()), "\n")
	return fmt.Errorf("%w; its log ends:\n%s", err, strings.Join(lines[max(0, len(lines)-200):], "\n"))
}

// output runs a short command and returns its standard output. An error quotes both streams.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, stderr.String())
	}
	return strings.TrimSpace(string(stdout)), nil
}
