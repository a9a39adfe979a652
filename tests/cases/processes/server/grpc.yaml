seamtest: 1
kind: Environment
services:
  rpc: {address: "{{port}}", proto: ping.proto}
