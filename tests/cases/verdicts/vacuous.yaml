seamtest: 1
steps:
  - HEAD: "{{bank.url}}/a"
    expect:
      text: {$not: {$contains: error}}
      paths:
        $.items[*].state: {$ne: failed}
      calls:
        - {service: bank, method: PSOT, count: 0}
        - {service: bank, GET: '/orders/\d+', count: 0}
        - {service: bank, count: {$gte: 0}}
