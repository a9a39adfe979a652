seamtest: 1
steps: [{GET: "{{url}}/"}]
