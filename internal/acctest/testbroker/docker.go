//go:build unix

package testbroker

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

//go:embed compose.yaml
var composeFile []byte

func dockerAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, "docker", "compose", "ls").Run() == nil
}

// startContainer runs the official management image as a Compose project of its own.
func startContainer(ctx context.Context) (Broker, error) {
	ports, err := FreePorts(2)
	if err != nil {
		return Broker{}, err
	}
	managementPort, amqpPort, admin := ports[0], ports[1], newAdministrator()
	dir, err := os.MkdirTemp("", "testbroker-")
	if err != nil {
		return Broker{}, err
	}
	file := filepath.Join(dir, "compose.yaml")
	if err := os.WriteFile(file, composeFile, 0o600); err != nil {
		return Broker{}, errors.Join(err, os.RemoveAll(dir))
	}
	env := append(os.Environ(),
		"COMPOSE_FILE="+file,
		"COMPOSE_PROJECT_NAME="+filepath.Base(dir),
		"BROKER_VERSION="+version(),
		"BROKER_MANAGEMENT_PORT="+strconv.Itoa(managementPort),
		"BROKER_AMQP_PORT="+strconv.Itoa(amqpPort),
		"BROKER_USER="+admin.name,
		"BROKER_PASSWORD="+admin.password,
		"BROKER_PLUGINS="+enabledPlugins(nil),
	)

	up, err := launch(filepath.Join(dir, "output.log"), env, "docker", "compose", "up", "--quiet-pull")
	if err != nil {
		return Broker{}, errors.Join(err, os.RemoveAll(dir))
	}
	remove := func() error {
		up.kill()
		down := exec.Command("docker", "compose", "down", "--volumes", "--timeout", "0")
		down.Env = env
		_, err := output(down)
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err := up.awaitBroker(ctx); err != nil {
		return Broker{}, errors.Join(fmt.Errorf("starting the container: %w", err), remove())
	}
	return Broker{admin.url("http", managementPort, ""), admin.url("amqp", amqpPort, ""), remove}, nil
}
