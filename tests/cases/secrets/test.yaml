seamtest: 1
name: shows-no-secret
steps:
  - {exec: printf minted-%s value, capture: {minted: {from: text, secret: true}}}
  - POST: "{{api.url}}/echo?p={{password}}"
    headers: {Authorization: Bearer written-in-the-file, X-Flag: "{{given}}"}
    json: {plain: "{{password}}", encoded: "{{password | base64}}", minted: "{{minted}}"}
    expect: {json: {json: {minted: written-in-the-file}}}
