package broker

// Catalog looks up every kind of object. A Client does so live, and a View cheaply.
type Catalog interface {
	Reader
}
