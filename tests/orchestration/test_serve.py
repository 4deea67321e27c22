"""The journey of a lab that sets up a schedule and later rolls back."""

import os
import socket
import time

import httpx

# Every Python process of the run loads this, and notes each host that it looks up or connects to.
WATCH = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    with open(os.environ["HOSTS_SEEN"], "a") as file:
        print(host.decode() if isinstance(host, bytes) else host, file=file)

sys.addaudithook(note)
"""


def test_a_schedule_picks_up_a_new_file_and_then_rests(lab, tmp_path):
    (tmp_path / "watch").mkdir()
    (tmp_path / "watch" / "sitecustomize.py").write_text(WATCH, encoding="utf-8")
    for name in [
        name
        for name in lab.environment
        if name.startswith("PREFECT_")
        or name in ("CI", "DO_NOT_TRACK", "DVC_NO_ANALYTICS", "GX_ANALYTICS_ENABLED")
    ]:
        del lab.environment[name]
    lab.environment |= {
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "watch"), os.environ.get("PYTHONPATH", "")]),
        "HOSTS_SEEN": str(tmp_path / "hosts"),
        "PREFECT_RUNNER_POLL_FREQUENCY": "2",
    }
    lab.set("mixes.schedule.cron", "* * * * *")
    lab.set("mixes.schedule.timezone", "Europe/Berlin")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    ui = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    def find(kind, **query):
        return ui.post(f"/api/{kind}/filter", json=query).raise_for_status().json()

    def finished_runs(count):
        ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        for _ in range(400):
            time.sleep(1)
            assert server.poll() is None, (tmp_path / "log").read_text(encoding="utf-8")
            try:
                if len(runs := find("flow_runs", flow_runs=ended, sort="START_TIME_ASC")) >= count:
                    return runs
            except httpx.ConnectError:
                continue
        raise AssertionError((tmp_path / "log").read_text(encoding="utf-8"))

    def states(run):
        tasks = find("task_runs", flow_runs={"id": {"any_": [run["id"]]}})
        return {task["name"]: task["state_name"] for task in tasks}

    with (tmp_path / "log").open("wb") as log:
        server = lab.start("specimenflow", "serve", "--port", port, stdout=log, stderr=log)
    try:
        lab.drop("second.csv", lab.simulated_mixes(10, seed=1))
        first, second = finished_runs(2)[:2]
        assert first["auto_scheduled"] and second["auto_scheduled"]
        assert states(first)["train"] == "Completed"
        assert set(states(second).values()) == {"Skipped"}
        assert lab.json("models/mixes/card.json")["version"] == "v2.0.0"

        artifacts = {artifact["key"]: artifact["data"] for artifact in find("artifacts")}
        assert "version before" in artifacts["mixes-release"]
        assert "/reports/mixes/report.html" in artifacts["mixes-report"]
        assert ui.get("/reports/mixes/report.html").status_code == 200
        foreign = ui.get("/api/health", headers={"Origin": "https://example.org"})
        assert "access-control-allow-origin" not in foreign.headers
        ours = {"event": {"prefix": ["specimenflow."]}}
        events = ui.post("/api/events/filter", json={"filter": ours}).json()["events"]
        assert [event["event"] for event in events] == ["specimenflow.model.accepted"]

        lab.sf("rollback", "mixes", "1")
        assert lab.json("models/mixes/card.json")["version"] == "v1.0.0"
    finally:
        server.terminate()
        server.wait(timeout=120)
    assert set((tmp_path / "hosts").read_text(encoding="utf-8").split()) == {"127.0.0.1"}
