"""A checkout of the Web Fuzzing Dataset as systems. The APIs here are made up, in the dataset's forms."""

import csv
import json
import shutil

import pytest

from resthound.lab.bench.plan import plan_from
from resthound.model.errors import UsageError
from tests.support.experiments import experiment

DATA = "scripts/dockerize/data"
SCRIPT = """
raise SystemExit("it must not be run")
SUTS = [
    Sut("other", False, SLEEP, JSON, ["jdk_8_maven/other/target/classes"]),
    Sut("zoo", True, SLEEP, JSON, ["jdk_11_maven/zoo/core/target/classes", "jdk_11_maven/zoo/web/target/classes"]),
]
"""
LOGIN = {"externalEndpointURL": "http://localhost:8083/token?a=b", "verb": "POST"}


def checkout(folder, **columns):
    files = {
        "experiments/bb-exp.py": SCRIPT,
        "openapi-swagger/zoo.json": json.dumps({"swagger": "2.0", "basePath": "/api/", "paths": {}}),
        "auth/zoo-auth.yaml": json.dumps({"auth": [{"name": "keeper", "loginEndpointAuth": LOGIN}]}),
        "jdk_11_maven/zoo/web/target/zoo-sut.jar": "",
        f"{DATA}/additional_files/zoo/zoo.yml": "",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    row = {
        "NAME": "zoo",
        "JVM_PARAMETERS": "",
        "INPUT_PARAMETERS": "",
        "COPY_ADDITIONAL_FILES": "FALSE",
        "SERVICES": "",
    }
    with (folder / DATA / "sut.csv").open("w", newline="") as table:
        csv.writer(table).writerows([row, (row | columns).values()])


def planned(folder, **entry):
    return plan_from(experiment(systems=[{"wfd": ".", "api": "zoo"} | entry]), "e.yaml", folder).experiment.systems[0]


def test_an_api_has_its_jar_its_settings_its_login_and_its_classes(tmp_path):
    checkout(tmp_path, JVM_PARAMETERS="-Da=1", INPUT_PARAMETERS='server --url="x?a&b"', COPY_ADDITIONAL_FILES="TRUE")
    system = planned(tmp_path, name="mine")
    service, project = system.services["zoo"], tmp_path / "jdk_11_maven/zoo"
    assert (system.name, system.base_path, system.fixed_addresses, service.port) == ("mine", "/api", True, 8080)
    jar = str(project / "web/target/zoo-sut.jar")
    files = str(tmp_path / DATA / "additional_files/zoo")
    assert service.command[3:] == (files, "${JAVA_11:-java}", "-Da=1", "-jar", jar, "server", "--url=x?a&b")
    assert service.coverage.classes == tuple(str(project / name / "target/classes") for name in ("core", "web"))
    assert system.auth["auth"][0]["loginEndpointAuth"] == LOGIN


def test_a_gathered_jar_comes_first_and_a_login_is_optional(tmp_path):
    checkout(tmp_path)
    shutil.rmtree(tmp_path / "auth")
    shutil.copytree(tmp_path / "jdk_11_maven/zoo/web/target", tmp_path / "dist")
    system = planned(tmp_path)
    assert (system.services["zoo"].command[1:], system.auth) == (("-jar", str(tmp_path / "dist/zoo-sut.jar")), None)


def test_companions_get_their_ports_and_one_that_needs_files_is_left_to_the_user(tmp_path):
    listed = [
        {"image_name": "sql:8", "environment": "USER: root;URL: http://a:1", "volume": ""},
        {"name": "sso", "image_name": "sso:2", "volume": "./users.json:/users.json", "port": "8081:8081"},
    ]
    settings = "--sql=jdbc:hsqldb:1 --db=sql://db:3306/zoo --sso=http://sso:${AUTH_PORT:-8081}/keys"
    checkout(tmp_path, INPUT_PARAMETERS=settings, SERVICES=json.dumps(listed))
    with pytest.raises(UsageError, match="services: sso: it needs a `command` or an `image`"):
        planned(tmp_path)
    system = planned(tmp_path, services={"sso": {"command": "my-sso"}})
    database = system.deployed()["db"]
    assert (database.image, database.port, database.env) == ("sql:8", 3306, {"USER": "root", "URL": "http://a:1"})
    assert system.deployed()["sso"].port == 8081
    login = system.auth["auth"][0]["loginEndpointAuth"]
    assert login["externalEndpointURL"] == "http://${SSO_HOST}:${SSO_PORT}/token?a=b"


@pytest.mark.parametrize(
    ("entry", "columns", "words"),
    [
        ({"wfd": "nowhere"}, {}, "there is no .*nowhere/scripts"),
        ({"api": None}, {}, "it needs an `api`"),
        ({"api": "zo"}, {}, "the dataset has no API 'zo'"),
        ({}, {"SERVICES": "[{"}, "have a form that is not known"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, entry, columns, words):
    checkout(tmp_path, **columns)
    with pytest.raises(UsageError, match=words):
        planned(tmp_path, **entry)
