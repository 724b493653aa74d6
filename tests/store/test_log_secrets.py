import pytest

from resthound.model.logs import LogRecord
from resthound.model.traces import Thrown
from resthound.store.redaction import Redactor


@pytest.mark.parametrize(
    "text",
    [
        "connecting with DB_PASSWORD=s3cret user=kept",
        '{"api_key": "a s3cret", "user": "kept"}',
        "{'Cookie': 'a=1; b=s3cret', 'user': 'kept'}",
        '{\\"password\\":\\"s3cret\\",\\"user\\":\\"kept\\"}',
        'Parameters: {"password"=>"s3cret", "user"=>"kept"}',
        "Authorization: Bearer s3cret\nHost: kept",
        "ssn=s3cret kept",
        "postgres://app:s3cret@kept/db",
        "kept eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.s3cret",
    ],
)
def test_a_secret_that_only_the_log_shows_is_masked(text):
    record = Redactor(["ssn"]).log(LogRecord(1, message=text, exception=Thrown("E", text, text), path=text))
    for masked in (record.message, record.exception.message, record.exception.stack, record.path):
        assert "s3cret" not in masked
        assert "kept" in masked


def test_code_and_plain_words_stay():
    stack = 'File "/app/a.py", line 3, in f\n    check(password=given)\nSyntaxError: Unexpected token: <'
    record = LogRecord(1, exception=Thrown(stack=stack))
    assert Redactor().log(record) == record
