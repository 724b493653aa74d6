import os

from resthound.lab.kubernetes.helm import render

MANIFEST = "---\nkind: Service\n"


def test_what_helm_says_of_a_pull_does_not_reach_kubectl(tmp_path, monkeypatch):
    programs = {
        "helm": f"printf 'Pulled: charts.test/shop:1\\nDigest: sha256:0a\\n%s' '{MANIFEST}'",
        "kubectl": f"""cat > '{tmp_path}/given'; echo '{{"kind": "Service"}}'""",
    }
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert render("oci://charts.test/shop", {}, "run", 60) == [{"kind": "Service"}]
    assert (tmp_path / "given").read_text() == MANIFEST
