openapi: 3.1.0
paths:
  /a: {$ref: "#/components/pathItems/A"}
  /b: {$ref: "https://shop.example/b.yaml"}
