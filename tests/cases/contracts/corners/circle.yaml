{seamtest: 1, kind: Environment, services: {api: {openapi: circle.openapi.yaml}}}
