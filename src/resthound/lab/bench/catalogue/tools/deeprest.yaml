about: DeepREST, from RESTgym's image
source: https://github.com/SeUniVr/RESTgym/tree/main/tools/deeprest
untried: neither its image nor its sources could be had
image: restgym/deeprest-tool:1.0.0
contract: restgym
