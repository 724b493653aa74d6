openapi: 3.0.3
info: {title: Orders, version: "1"}
paths:
  /orders: &collection
    get: &list
      responses:
        "200":
          description: All of them
          content:
            application/json:
              schema: {type: array, items: {type: object, properties: {id: {type: integer}, item: {type: string}}}}
    post:
      parameters: [{name: item, in: query, required: true, schema: {type: string, pattern: "^[a-z]{3,8}$"}}]
      responses: {"201": {description: Stored}, "502": {description: Not paid}}
  /charges: {get: *list}
  /notes: *collection
