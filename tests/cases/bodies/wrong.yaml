seamtest: 1
steps:
  - GET: http://localhost/
    expect:
      xpath: {"//a[containz(., 'b')]": a}
      events: [{data: a}]
      multipart: {photo: {name: a}}
