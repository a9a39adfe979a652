seamtest: 1
name: passes-with-answers-that-keep-the-contract
steps:
  - {GET: "{{mock.url}}/v1/items/7", expect: {json: {sku: AA-111}}}
  - {GET: "{{mock.url}}/v1/items/new", expect: {json: ['{{"{{"}}lamp}}']}}
  - {DELETE: "{{mock.url}}/v1/items/7", expect: {status: 204}}
