// Command terraform-provider-rabbitmq serves the RabbitMQ provider to Terraform and OpenTofu.
package main

import (
	"flag"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/provider"
)

// version is set by the release build.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "wait for a debugger to attach")
	flag.Parse()
	silenceUnreadLogs()
	spaceOutCollections()

	var options []tf6server.ServeOpt
	if *debug {
		options = append(options, tf6server.WithManagedDebug())
	}
	if err := tf6server.Serve("registry.terraform.io/terraformproviderrabbitmq/rabbitmq", provider.NewServer(version), options...); err != nil {
		log.Fatal(err)
	}
}

// silenceUnreadLogs stops the SDK from writing trace logs that Terraform would throw away.
func silenceUnreadLogs() {
	if slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TF_LOG") && !strings.HasSuffix(entry, "=") }) {
		return
	}
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_FRAMEWORK", "TF_LOG_SDK_PROTO"} {
		_ = os.Setenv(name, "off")
	}
}
