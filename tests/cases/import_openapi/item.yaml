type: object
required: [sku, added]
properties:
  sku: {type: string, pattern: "^[A-Z]{2}-\\d{3}$"}
  added: {type: string, format: date-time}
  cost: {type: number, writeOnly: true}
  parts: {type: array, items: {type: string, enum: [bulb]}}
