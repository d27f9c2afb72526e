//go:build unix

// Command withbroker runs a command with a throwaway RabbitMQ broker, named in
// RABBITMQ_TEST_ENDPOINT and RABBITMQ_TEST_AMQP_ENDPOINT, and then removes it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest/testbroker"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("withbroker: ")
	if len(os.Args) < 2 {
		log.Fatal("usage: withbroker COMMAND [ARGUMENT...]")
	}
	status, err := run(os.Args[1], os.Args[2:])
	if err != nil {
		log.Print(err)
		status = max(status, 1)
	}
	os.Exit(status)
}

// run returns the command's exit status, and any failure besides that.
func run(name string, args []string) (status int, err error) {
	// SIGPIPE is here so that piping into head does not skip the cleanup.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	if os.Getenv(testbroker.EndpointVar) == "" {
		log.Print("starting a throwaway broker")
	}
	broker, err := testbroker.Provide(ctx)
	if ctx.Err() != nil && err != nil {
		return 0, context.Cause(ctx)
	}
	if err != nil {
		return 0, fmt.Errorf("%w\nA broker needs Docker with Compose, or micromamba, or %s naming one that tests may change", err, testbroker.EndpointVar)
	}
	defer func() { err = errors.Join(err, broker.Close()) }()

	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = broker.Environ(os.Environ())
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}
