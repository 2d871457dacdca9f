"""What the proxy asks of the requests to each kind of service, and how it adds that service's credential."""
