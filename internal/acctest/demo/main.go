//go:build unix

// Command demo applies examples/demo, lets a message expire into the dead-letter
// queue, and destroys what it made. `make demo` runs it under withbroker.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest/testbroker"
)

// The names that the example uses.
const (
	exchange        = "amq.topic"
	routingKey      = "order.created"
	deadLetterQueue = "orders.dead"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("demo: ")
	if len(os.Args) != 4 || os.Getenv(testbroker.EndpointVar) == "" {
		log.Fatal("usage: withbroker demo CLI MIRROR MAIN.TF")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(cli, mirror, example string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	env, err := providerEnv()
	if err != nil {
		return err
	}
	config, err := os.ReadFile(example)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "rabbitmq-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), config, 0o600); err != nil {
		return err
	}

	// terraform runs the CLI, whose output is shown only if it fails.
	terraform := func(args ...string) error {
		cmd := exec.CommandContext(ctx, cli, append(args, "-input=false", "-no-color")...)
		cmd.Dir, cmd.Env = dir, env
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", args[0], err, output)
		}
		return nil
	}

	fmt.Printf("\n%s\n", config)
	for _, step := range []struct {
		title string
		do    func() error
	}{
		{"Install the provider", func() error { return terraform("init", "-plugin-dir="+mirror) }},
		{"Apply " + example + ", shown above", func() error { return terraform("apply", "-auto-approve") }},
		{"Publish a message, and let it expire", func() error { return watchExpiry(ctx) }},
		{"Check that a second plan is empty", func() error { return terraform("plan", "-detailed-exitcode") }},
		{"Destroy the queues and the exchange", func() error { return terraform("destroy", "-auto-approve") }},
	} {
		fmt.Println("==>", step.title)
		if err := step.do(); err != nil {
			return err
		}
	}
	fmt.Println("Done.")
	return nil
}

// providerEnv points the provider at the throwaway broker.
func providerEnv() ([]string, error) {
	endpoint, err := url.Parse(os.Getenv(testbroker.EndpointVar))
	if err != nil {
		return nil, fmt.Errorf("%s is not a URL", testbroker.EndpointVar)
	}
	user := endpoint.User
	password, _ := user.Password()
	endpoint.User = nil
	return append(os.Environ(),
		"RABBITMQ_ENDPOINT="+endpoint.String(),
		"RABBITMQ_USERNAME="+user.Username(),
		"RABBITMQ_PASSWORD="+password,
	), nil
}

// watchExpiry publishes a message and takes it from the dead-letter queue, which
// leaves that queue empty: the provider refuses to destroy one that is not.
func watchExpiry(ctx context.Context) error {
	connection, err := amqp.Dial(os.Getenv(testbroker.AMQPEndpointVar))
	if err != nil {
		return err
	}
	defer connection.Close()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	deadLetters, err := channel.Consume(deadLetterQueue, "demo", true, false, false, false, nil)
	if err != nil {
		return err
	}

	const body = "order 42"
	start := time.Now()
	if err := channel.PublishWithContext(ctx, exchange, routingKey, false, false, amqp.Publishing{Body: []byte(body)}); err != nil {
		return err
	}
	fmt.Printf("    0.0s  %q is published to %s with key %s\n", body, exchange, routingKey)

	select {
	case message, ok := <-deadLetters:
		if !ok {
			return errors.New("the broker closed the channel")
		}
		fmt.Printf("%7.1fs  %q arrives in %s: %v in queue %v\n", time.Since(start).Seconds(), message.Body,
			deadLetterQueue, message.Headers["x-first-death-reason"], message.Headers["x-first-death-queue"])
		return channel.Cancel("demo", false)
	case <-time.After(time.Minute):
		return fmt.Errorf("nothing reached %s within a minute", deadLetterQueue)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
