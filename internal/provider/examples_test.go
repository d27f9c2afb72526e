package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

var exampleBlock = regexp.MustCompile(`(?m)^(resource|data) "(rabbitmq_\w+)" "(\w+)"`)

// withoutVhost lists the types that have no vhost attribute to override.
var withoutVhost = []string{"rabbitmq_default_user", "rabbitmq_user", "rabbitmq_vhost"}

// TestAccExamples applies each example that the docs show, moved into the test's own vhost.
func TestAccExamples(t *testing.T) {
	t.Parallel()
	root := filepath.Join(acctest.Root(), "examples")
	var files []string
	for _, pattern := range []string{"resources/*/resource*.tf", "data-sources/*/data-source*.tf", "guides/*/*.tf", "demo/main.tf"} {
		matches, err := filepath.Glob(filepath.Join(root, pattern))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, matches...)
	}
	for _, file := range files {
		t.Run(strings.TrimPrefix(file, root+"/"), func(t *testing.T) {
			v, w := start(t)
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			// The workspace brings its own terraform and provider blocks.
			example := regexp.MustCompile(`(?ms)^(terraform|provider "rabbitmq") \{(\}$|.*?^\})`).ReplaceAllString(string(text), "")
			overrides := ""
			for _, block := range exampleBlock.FindAllStringSubmatch(example, -1) {
				if !slices.Contains(withoutVhost, block[2]) {
					overrides += fmt.Sprintf("%s {\n vhost = local.vhost\n}\n", block[0])
				} else if block[1] == "resource" {
					overrides += fmt.Sprintf("%s {\n name = \"${local.vhost}-%s\"\n}\n", block[0], block[3])
				}
			}
			w.WriteFile("override.tf", overrides)
			w.Write(example).Converge().Silent()
			w.Destroy().OK()
			v.WantObjects()
		})
	}
}
