about: MoREST, from the folder of its sources that MOREST_DIR names
source: https://github.com/codingsoo/REST_Go/tree/master/tools/morest
tried: {backends: [local], revision: "64660d7", how: in the study}
backends: [local]
needs: ["${MOREST_DIR}/build_graph.py"]
pip: [
  prance==23.6.21.0, openapi-spec-validator==0.7.1, "numpy<2", "setuptools<81", editdistance, flex, graphviz, nltk, rstr
]
command:  # its own script has one API's spec and URL written into it
  - python
  - -c
  - |
    import json, os, random, sys, types, numpy
    from prance.util.resolver import RefResolver
    sys.modules["pydblite"] = types.SimpleNamespace(Base=None)  # no longer installs; imported, but never called
    from build_graph import parse
    from fuzzer.fuzzer import APIFuzzer
    given = os.environ
    random.seed(int(given["RANDOM_SEED"]))
    numpy.random.seed(int(given["RANDOM_SEED"]))
    cut_short = lambda *_: {"type": "object", "properties": {}}
    # Not its ResolvingParser, which refuses a whole spec for a slip such as a value that an enum lists twice.
    resolver = RefResolver(json.load(open(given["SPEC_PATH"])), given["SPEC_PATH"], recursion_limit_handler=cut_short)
    resolver.resolve_references()
    spec = resolver.specs | {"basePath": ""}  # it would add that to TARGET_URL, which has it already
    operations, graph = parse(spec)
    APIFuzzer(operations, spec, graph, given["TARGET_URL"], time_budget=int(given["TIME_BUDGET_SECONDS"])).run()
env: {PYTHONPATH: "${MOREST_DIR}"}
cwd: ${WORK_DIR}
