package tfkit_test

import (
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
)

func TestParseID(t *testing.T) {
	for id, want := range map[string]tfkit.Key{
		"orders@/": {Vhost: "/", Name: "orders"}, "orders": {Vhost: "/", Name: "orders"}, "orders@%2F": {Vhost: "/", Name: "orders"},
		"a@b@c": {Vhost: "c", Name: "a@b"}, "100%25@a%40b": {Vhost: "a@b", Name: "100%25"}, "q@50%": {Vhost: "50%", Name: "q"},
	} {
		if got, err := tfkit.ParseID(id); err != nil || got != want {
			t.Errorf("ParseID(%q) = %v, %v; want %v", id, got, err, want)
		}
	}
	for _, id := range []string{"", "@/", "orders@", "..@/", "q@/\n"} {
		if got, err := tfkit.ParseID(id); err == nil {
			t.Errorf("ParseID(%q) = %v, want an error", id, got)
		}
	}
}

func FuzzIDRoundTrip(f *testing.F) {
	f.Add("/", "orders")
	f.Add("a@%2F%40", "@%25@")
	f.Fuzz(func(t *testing.T, vhost, name string) {
		key := tfkit.Key{Vhost: vhost, Name: name}
		if got, err := tfkit.ParseID(key.ID()); err == nil && got != key {
			t.Fatalf("%q came back as %q", key, got)
		}
		if got, err := tfkit.ParseID(name); err == nil {
			if again, err := tfkit.ParseID(got.ID()); err != nil || again != got {
				t.Fatalf("%q gave %q, then %q, %v", name, got, again, err)
			}
		}
	})
}
