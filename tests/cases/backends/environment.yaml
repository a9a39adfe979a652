seamtest: 1
kind: Environment
services:
  db: {protocol: postgres, target: "postgres://shop:the-password@127.0.0.1:1/shop?sslmode=require&application_name=a"}
  replica: {protocol: postgres, target: "127.0.0.1:1", tls: true}
  cache: {protocol: redis, target: "rediss://127.0.0.1:1/3"}
  mail: {protocol: smtp}
  bus: {protocol: amqp, target: "amqp://127.0.0.1:1/", tls: true}
  bank: {}
