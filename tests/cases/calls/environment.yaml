seamtest: 1
kind: Environment
processes:
  api: {url: PUPPET_URL}
variables:
  pay: {url: "{{bank.url}}/pay?dry=no", method: POST, json: {amount: 5}}
  mail: {url: "{{post.url}}/mail"}
services:
  bank: {fixtures: [{then: {json: {receipt: r-1}}}]}
  post: {fixtures: [{then: {status: 202}}]}
