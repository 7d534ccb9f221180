package azfs

func (b *backend) EndpointName() string { return "account " + b.account }
