# The project ships no description. This one follows its controllers and their validation, as the gateway routes them.
openapi: 3.0.3
info: {title: Spring PetClinic microservices, version: 4.0.1}
paths:
  /api/customer/owners:
    get:
      operationId: listOwners
      responses:
        "200":
          description: Every owner
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Owner"}}}}
    post:
      operationId: createOwner
      requestBody: {$ref: "#/components/requestBodies/Owner"}
      responses:
        "201": {$ref: "#/components/responses/Owner"}
        "400": {$ref: "#/components/responses/Refused"}
  /api/customer/owners/{ownerId}:
    parameters: [{$ref: "#/components/parameters/ownerId"}]
    get:
      operationId: findOwner
      responses:
        "200": {$ref: "#/components/responses/Owner"}
        "400": {$ref: "#/components/responses/Refused"}
    put:
      operationId: updateOwner
      requestBody: {$ref: "#/components/requestBodies/Owner"}
      responses:
        "204": {description: Saved}
        "400": {$ref: "#/components/responses/Refused"}
        "404": {$ref: "#/components/responses/Refused"}
  /api/customer/petTypes:
    get:
      operationId: listPetTypes
      responses:
        "200":
          description: Every type
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/PetType"}}}}
  /api/customer/owners/{ownerId}/pets:
    parameters: [{$ref: "#/components/parameters/ownerId"}]
    post:
      operationId: createPet
      requestBody: {$ref: "#/components/requestBodies/Pet"}
      responses:
        "201":
          description: The pet
          content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}
        "400": {$ref: "#/components/responses/Refused"}
        "404": {$ref: "#/components/responses/Refused"}
  /api/customer/owners/{ownerId}/pets/{petId}:
    parameters: [{$ref: "#/components/parameters/ownerId"}, {$ref: "#/components/parameters/petId"}]
    get:
      operationId: findPet
      responses:
        "200":
          description: The pet, with its owner's name
          content:
            application/json:
              schema: {allOf: [{$ref: "#/components/schemas/Pet"}, {type: object, properties: {owner: {type: string}}}]}
        "400": {$ref: "#/components/responses/Refused"}
        "404": {$ref: "#/components/responses/Refused"}
    put:
      operationId: updatePet
      requestBody: {$ref: "#/components/requestBodies/Pet"}
      responses:
        "204": {description: Saved}
        "400": {$ref: "#/components/responses/Refused"}
        "404": {$ref: "#/components/responses/Refused"}
  /api/visit/owners/{ownerId}/pets/{petId}/visits:
    parameters: [{$ref: "#/components/parameters/ownerId"}, {$ref: "#/components/parameters/petId"}]
    get:
      operationId: listVisits
      responses:
        "200":
          description: The pet's visits
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Visit"}}}}
        "400": {$ref: "#/components/responses/Refused"}
    post:
      operationId: createVisit
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Visit"}}}
      responses:
        "201":
          description: The visit
          content: {application/json: {schema: {$ref: "#/components/schemas/Visit"}}}
        "400": {$ref: "#/components/responses/Refused"}
  /api/visit/pets/visits:
    get:
      operationId: listVisitsOfPets
      parameters:
        - {name: petId, in: query, required: true, schema: {type: array, items: {type: integer, format: int32}}}
      responses:
        "200":
          description: Their visits
          content:
            application/json:
              schema: {type: object, properties: {items: {type: array, items: {$ref: "#/components/schemas/Visit"}}}}
        "400": {$ref: "#/components/responses/Refused"}
  /api/vet/vets:
    get:
      operationId: listVets
      responses:
        "200":
          description: Every vet
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Vet"}}}}
  /api/gateway/owners/{ownerId}:
    parameters: [{$ref: "#/components/parameters/ownerId"}]
    get:
      operationId: getOwnerDetails
      responses:
        "200": {$ref: "#/components/responses/Owner"}
        "400": {$ref: "#/components/responses/Refused"}
components:
  parameters:
    ownerId: {name: ownerId, in: path, required: true, schema: {type: integer, format: int32, minimum: 1}}
    petId: {name: petId, in: path, required: true, schema: {type: integer, format: int32, minimum: 1}}
  requestBodies:
    Owner:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [firstName, lastName, address, city, telephone]
            properties:
              firstName: {type: string, minLength: 1}
              lastName: {type: string, minLength: 1}
              address: {type: string, minLength: 1}
              city: {type: string, minLength: 1}
              telephone: {type: string, pattern: "^[0-9]{1,12}$"}
    Pet:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [id, typeId]
            properties:
              id: {type: integer, format: int32}
              name: {type: string, minLength: 1}
              birthDate: {type: string, format: date}
              typeId: {type: integer, format: int32}
  responses:
    Owner:
      description: The owner
      content: {application/json: {schema: {$ref: "#/components/schemas/Owner"}}}
    Refused:
      description: The request is invalid, or names something that does not exist
      content: {application/json: {schema: {type: object}}}
  schemas:
    Owner:
      type: object
      properties:
        id: {type: integer, format: int32}
        firstName: {type: string}
        lastName: {type: string}
        address: {type: string}
        city: {type: string}
        telephone: {type: string}
        pets: {type: array, items: {$ref: "#/components/schemas/Pet"}}
    Pet:
      type: object
      properties:
        id: {type: integer, format: int32}
        name: {type: string, nullable: true}
        birthDate: {type: string, nullable: true}
        type: {$ref: "#/components/schemas/PetType"}
        visits: {type: array, items: {$ref: "#/components/schemas/Visit"}}
    PetType:
      type: object
      properties:
        id: {type: integer, format: int32}
        name: {type: string}
    Visit:
      type: object
      properties:
        id: {type: integer, format: int32}
        date: {type: string, format: date, nullable: true}
        description: {type: string, maxLength: 8192, nullable: true}
        petId: {type: integer, format: int32}
    Vet:
      type: object
      properties:
        id: {type: integer, format: int32}
        firstName: {type: string}
        lastName: {type: string}
        nrOfSpecialties: {type: integer}
        specialties:
          type: array
          items: {type: object, properties: {id: {type: integer, format: int32}, name: {type: string}}}
