"""Site generators' own configuration. Each reader turns a site's files into a `Plan`."""
