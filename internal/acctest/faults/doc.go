// Package faults tests the provider when the network, the broker or Terraform fails around it.
//
// Tests with the build tag faults start nodes of their own, and those with the tag cluster three at a time.
package faults
