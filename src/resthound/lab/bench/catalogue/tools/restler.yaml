about: RESTler, from RESTgym's image
source: https://github.com/microsoft/restler-fuzzer
untried: its image could not be pulled, nor the NuGet packages that its compiler is built from
image: restgym/restler-tool:1.0.0
contract: restgym
