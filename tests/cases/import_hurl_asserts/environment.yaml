seamtest: 1
kind: Environment
services:
  shop:
    fixtures:
      - when: {GET: /}
        then:
          headers: {X-Count: "5", Vary: [a, b], Set-Cookie: [visit=1; SecureX=1, theme=dark]}
          json: {id: 7, count: 5, name: Ann, price: 10.5, note: null, tags: [a, b], lines: [{id: 1}], day: "2024-13-45T99:99:99Z"}
      - {when: {GET: /text}, then: {text: hello}}
      - {when: {GET: /5/7}, then: {}}
      - {when: {POST: /xml, text: "<a><b/></a>"}, then: {}}
      - {when: {GET: /cookies, headers: {Cookie: "a=1; b=2; c=3"}}, then: {}}
