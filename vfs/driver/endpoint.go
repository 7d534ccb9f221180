package driver

// EndpointNamer is a [Backend] whose URLs mean different stores under different
// settings, such as an endpoint in the environment.
type EndpointNamer interface {
	// EndpointName names the server, the account or the namespace, for people to read and
	// for saved plans to hold. It is empty for the provider's own servers. It shows no
	// credential, and sends no request.
	EndpointName() string
}
