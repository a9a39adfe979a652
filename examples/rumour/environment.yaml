# Optional, and not Rumour's: it stands in for the server. Without it, pass -V base_url=...
seamtest: 1
kind: Environment
name: bookshop
services:
  shop:
    fixtures:
      - when: {POST: /login}
        then: {json: {token: "token-{{random}}"}}
      - when: {POST: /books, headers: {Authorization: {$regex: "^Bearer token-"}}}
        then: {status: 201, json: {book: {id: 7, title: "{{request.json.title}}"}}}
      - when: {GET: /books/7}
        then: {json: {id: 7, pages: 120}}
