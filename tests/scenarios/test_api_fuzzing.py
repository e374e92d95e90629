import subprocess
import sys

import pytest

from tests import plants


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(request, new_site, tmp_path, database):
    env = {"DATABASE_URL": request.getfixturevalue("postgres").new_database()} if database == "postgresql" else {}
    site = new_site(**env)
    site.run("load", "pump", plants.write_csv(plants.readings(), tmp_path / "pump.csv"), "--detector", "mad")
    api = site.add_user("admin", "admin")
    site.start("--web-only")
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {api.token}", "--seed", "1", "--max-examples", "25"),
        *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"),
        *("--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"),
    ]
    done = subprocess.run(command, cwd=tmp_path, env=site.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in site.log.read_text()
    assert api.get("assets").json()["count"] > 1  # it got as far as sending readings
