package provider_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// TestAccReleasedStateOpens plans with the state that each release wrote in a vhost named
// "released". Add a folder when a state format changes, and never edit one.
func TestAccReleasedStateOpens(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"0.1"} {
		t.Run(release, func(t *testing.T) {
			v, w := start(t)
			config, err := os.ReadFile(filepath.Join("testdata", release, "main.tf"))
			must(t, err)
			state, err := os.ReadFile(filepath.Join("testdata", release, "terraform.tfstate"))
			must(t, err)
			w.Write(string(config)).Apply().OK()

			inID := strings.TrimPrefix(importID(v, "q"), "q")
			inBindingID := `"` + strings.ReplaceAll(v.Name, "/", "%2F") + "/"
			moved := strings.NewReplacer(`"released"`, acctest.Quote(v.Name), "@released", inID, `"released/`, inBindingID).Replace(string(state))
			if acctest.IsTofu() {
				moved = strings.ReplaceAll(moved, "registry.terraform.io", "registry.opentofu.org")
			}
			w.WriteFile("terraform.tfstate", moved)
			w.Plan().Silent().Changes()
			w.Destroy().OK()
			v.WantObjects()
		})
	}
}
