seamtest: 1
kind: Environment
processes:
  echo: {url: PUPPET_URL, headers: {X-Tenant: north}}
services:
  site:
    fixtures:
      - when: {path: "/to/{status}"}
        then: {status: "{{request.path.status}}", headers: {Location: "{{request.query.place}}"}}
      - when: {GET: /loop}
        then: {status: 302, headers: {Location: /loop}}
      - when: {GET: /login}
        then: {status: 302, headers: {Set-Cookie: session=abc; Path=/, Location: "{{request.query.place}}"}}
      - when: {GET: /whoami}
        then: {json: {cookie: "{{request.headers.cookie | default: 'none'}}", key: "{{request.headers.authorization | default: 'none'}}"}}
      - when: {path: /sized}
        then: {text: twelve bytes}
      - when: {GET: /greeting}
        then: {headers: {Content-Type: application/json}, text: '{"word": "привет 你好"}'}
      - when: {GET: /gone}
        then: {status: 404}
