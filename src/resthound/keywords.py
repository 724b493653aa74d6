"""The API's keywords, for editors and type checkers. `make keywords` writes this from the settings."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, TypeAlias, TypedDict

File: TypeAlias = str | os.PathLike[str]


class Test(TypedDict, total=False):
    out: File | None
    force: bool | None
    budget: int | None
    time: str | float | timedelta | None
    seed: int | None
    workers: str | float | None
    include: str | Iterable[str] | None
    exclude: str | Iterable[str] | None
    read_only: bool | None
    protect_existing: bool | None
    protect_login: bool | None
    clean_up: bool | None
    value: str | Iterable[str] | Mapping[str, Any] | None
    dictionary: File | Iterable[File] | None
    learn_from: File | Iterable[File] | None
    preset: str | None
    without: str | Iterable[str] | None
    embeddings: bool | None
    allow_origin: str | Iterable[str] | None
    fail_on: str | Iterable[str] | None
    since: File | None
    against: str | None
    command: File | Iterable[File] | None
    start_timeout: str | float | timedelta | None
    app: Any
    file: File | Iterable[File] | Mapping[str, Any] | None
    constants: File | Iterable[File] | None
    overlay: File | Iterable[File] | None
    url: str | None
    timeout: str | float | timedelta | None
    rate: str | float | None
    probe: str | Iterable[str] | Mapping[str, Any] | None
    logs: File | Iterable[File] | Mapping[str, Any] | None
    plugin: File | Iterable[File] | None
    inject: str | Iterable[str] | Mapping[str, Any] | None
    inject_host: str | None
    header: str | Iterable[str] | Mapping[str, Any] | None
    basic: str | None
    bearer: str | None
    api_key: str | Iterable[str] | Mapping[str, Any] | None
    auth: Any
    ca: File | None
    cert: File | None
    key: File | None
    insecure: bool | None
    redact: str | Iterable[str] | None
    token_command: str | None
    sign_up: int | None
    oauth2_url: str | None
    oauth2_client: str | None
    oauth2_scope: str | None
    otlp_port: int | None
    otlp_grpc_port: int | None
    zipkin_port: int | None
    traces_url: str | None
    target: str | None
    traces_host: str | None
    drain: str | float | timedelta | None
    traces_header: str | Iterable[str] | Mapping[str, Any] | None
    serve_traces: bool | None
    llm_model: str | None
    llm_context: int | None
    llm_wait: str | float | timedelta | None
    hints: File | Iterable[File] | None
    save_hints: File | None
    llm_url: str | None
    llm_key_env: str | None
    llm_max_tokens: int | None
    llm_price: Any
    llm_max_cost: float | None
    llm_timeout: str | float | timedelta | None
    llm_parallel: int | None
    llm_cache: File | None
    llm_effort: str | None
    strategy: str | None
    rules: File | None
    baseline: File | None
    payload_threshold: float | None
    payload_preprocess: str | Iterable[str] | None
    config: File | None
    api: str | None


class Replay(TypedDict, total=False):
    fail_on: str | Iterable[str] | None
    out: File | None
    force: bool | None
    protect_existing: bool | None
    protect_login: bool | None
    url: str | None
    timeout: str | float | timedelta | None
    rate: str | float | None
    probe: str | Iterable[str] | Mapping[str, Any] | None
    logs: File | Iterable[File] | Mapping[str, Any] | None
    plugin: File | Iterable[File] | None
    inject: str | Iterable[str] | Mapping[str, Any] | None
    inject_host: str | None
    header: str | Iterable[str] | Mapping[str, Any] | None
    basic: str | None
    bearer: str | None
    api_key: str | Iterable[str] | Mapping[str, Any] | None
    auth: Any
    ca: File | None
    cert: File | None
    key: File | None
    insecure: bool | None
    redact: str | Iterable[str] | None
    token_command: str | None
    sign_up: int | None
    oauth2_url: str | None
    oauth2_client: str | None
    oauth2_scope: str | None
    otlp_port: int | None
    otlp_grpc_port: int | None
    zipkin_port: int | None
    traces_url: str | None
    target: str | None
    traces_host: str | None
    drain: str | float | timedelta | None
    traces_header: str | Iterable[str] | Mapping[str, Any] | None
    serve_traces: bool | None
    strategy: str | None
    rules: File | None
    baseline: File | None
    payload_threshold: float | None
    payload_preprocess: str | Iterable[str] | None
    config: File | None
    api: str | None


class Record(TypedDict, total=False):
    url: str | None
    out: File | None
    listen: int | None
    listen_host: str | None
    spec: File | None
    budget: int | None
    time: str | float | timedelta | None
    timeout: str | float | timedelta | None
    force: bool | None
    status_file: File | None
    set: str | Iterable[str] | Mapping[str, Any] | None
    probe: str | Iterable[str] | Mapping[str, Any] | None
    logs: File | Iterable[File] | Mapping[str, Any] | None
    header: str | Iterable[str] | Mapping[str, Any] | None
    basic: str | None
    bearer: str | None
    api_key: str | Iterable[str] | Mapping[str, Any] | None
    auth: Any
    ca: File | None
    cert: File | None
    key: File | None
    insecure: bool | None
    redact: str | Iterable[str] | None
    token_command: str | None
    sign_up: int | None
    oauth2_url: str | None
    oauth2_client: str | None
    oauth2_scope: str | None
    otlp_port: int | None
    otlp_grpc_port: int | None
    zipkin_port: int | None
    traces_url: str | None
    target: str | None
    traces_host: str | None
    drain: str | float | timedelta | None
    traces_header: str | Iterable[str] | Mapping[str, Any] | None
    serve_traces: bool | None
    config: File | None
    api: str | None


class Import(TypedDict, total=False):
    out: File | None
    spec: File | None
    traces: File | Iterable[File] | None
    url: str | None
    target: str | None
    redact: str | Iterable[str] | None
    force: bool | None
    logs: File | Iterable[File] | Mapping[str, Any] | None
    config: File | None
    api: str | None


class Inspect(TypedDict, total=False):
    allow_origin: str | Iterable[str] | None
    embeddings: bool | None
    overlay: File | Iterable[File] | None
    llm_model: str | None
    llm_context: int | None
    hints: File | Iterable[File] | None
    save_hints: File | None
    force: bool | None
    llm_url: str | None
    llm_key_env: str | None
    llm_max_tokens: int | None
    llm_price: Any
    llm_max_cost: float | None
    llm_timeout: str | float | timedelta | None
    llm_parallel: int | None
    llm_cache: File | None
    llm_effort: str | None
    header: str | Iterable[str] | Mapping[str, Any] | None
    basic: str | None
    bearer: str | None
    api_key: str | Iterable[str] | Mapping[str, Any] | None
    auth: Any
    ca: File | None
    cert: File | None
    key: File | None
    insecure: bool | None
    redact: str | Iterable[str] | None
    token_command: str | None
    sign_up: int | None
    oauth2_url: str | None
    oauth2_client: str | None
    oauth2_scope: str | None
    config: File | None
    api: str | None


class Faults(TypedDict, total=False):
    write_baseline: File | None
    strategy: str | None
    target: str | None
    rules: File | None
    baseline: File | None
    payload_threshold: float | None
    payload_preprocess: str | Iterable[str] | None
    plugin: File | Iterable[File] | None
    config: File | None
    api: str | None


class Measure(TypedDict, total=False):
    spec: File | None
    url: str | None
    scope: str | None
    compare: File | Iterable[File] | None
    fail_under: str | float | Iterable[str | float] | None
    correct: str | float | Iterable[str | float] | None
    erroneous: str | float | Iterable[str | float] | None
    config: File | None
    api: str | None


class Report(TypedDict, total=False):
    format: str | None
    output: File | None
    strategy: str | None
    fail_on: str | Iterable[str] | None
    run_pages: bool | None
    force: bool | None
    target: str | None
    rules: File | None
    baseline: File | None
    payload_threshold: float | None
    payload_preprocess: str | Iterable[str] | None
    plugin: File | Iterable[File] | None
    config: File | None
    api: str | None


class Sample(TypedDict, total=False):
    out: File | None
    seed: int | None
    random: int | None
    traced: int | None
    force: bool | None
    target: str | None
    rules: File | None
    payload_threshold: float | None
    payload_preprocess: str | Iterable[str] | None
    config: File | None
    api: str | None


class Judge(TypedDict, total=False):
    llm_model: str | Iterable[str] | None
    arbiter: str | None
    out: File | None
    logs: File | None
    force: bool | None
    llm_url: str | None
    llm_key_env: str | None
    llm_max_tokens: int | None
    llm_price: Any
    llm_max_cost: float | None
    llm_timeout: str | float | timedelta | None
    llm_parallel: int | None
    llm_cache: File | None
    llm_effort: str | None
    config: File | None
    api: str | None


class Score(TypedDict, total=False):
    truth: File | Iterable[File] | None
    target: str | None
    rules: File | None
    payload_threshold: float | None
    payload_preprocess: str | Iterable[str] | None
    config: File | None
    api: str | None


class Demo(TypedDict, total=False):
    out: File | None
    config: File | None
    api: str | None
