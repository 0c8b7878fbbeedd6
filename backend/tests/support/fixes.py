"""Applies a finding's fix with the requests that its button sends. `Fix.tsx` is the browser's side of this."""

from tests.support.waiting import until


def _send(console, method, path, body=None):
    response = console.http.request(method, path, json=body)
    assert response.is_success, response.text
    return response.json()


def _preview(console, path, body=None):
    """Fails where the dialog would disable its button."""
    plan = _send(console, "POST", f"{path}/preview", body)
    assert not plan.get("obstacle"), plan["obstacle"]
    assert plan["sql"], "The fix has nothing to run."
    return plan


def _edits_body(edits):
    values = {name: text for name, text in edits.items() if text is not None}
    return {"set": values, "reset": [name for name in edits if name not in values]}


def _change(console, path, edits, choices):
    body = _edits_body(edits) | choices
    _preview(console, path, body)
    change = _send(console, "PATCH", path, body)
    assert change["state"] == "applied", change
    return change


def _confirm(console, path, body):
    plan = _preview(console, path, body)
    return _send(console, "POST", path, body | {"seen": plan["seen"], "confirm": plan["confirmation"]})


def _undo(console, path, choices):
    _preview(console, f"{path}/undo", choices)
    return _send(console, "POST", f"{path}/undo", choices)


def apply_fix(console, finding, clearance=0, base=None, **choices):
    """Previews and applies the fix, and returns its audit row or batch, or its job once that has ended.

    `clearance` is the position of the button to press, where there are several. `choices` are what a user may add in
    the dialog, such as `cancel_autovacuum=True`. `base` is the server's path, if the console watches several.
    """
    base, table = base or console.base, finding["table"]
    if finding["change_id"]:
        return _undo(console, f"/changes/{finding['change_id']}", choices)
    if finding["batch_id"]:
        return _undo(console, f"{base}/batches/{finding['batch_id']}", choices)
    if finding["plan_steps"]:
        path = f"{base}/tuning-plan/applications"
        seen = _preview(console, path, {"steps": finding["plan_steps"]} | choices)["seen"]
        result = _send(console, "POST", path, {"seen": seen} | choices)
        assert {row["state"] for row in result["items"]} == {"applied"}, result
        return result
    table_ids = [table["id"]] if table else []
    if finding["fix_each_table"]:
        affected = console.get(f"{base}/findings/{finding['id']}/tables", limit=1000)["items"]
        table_ids = list(dict.fromkeys(row["table"]["id"] for row in affected))
        if finding["reloptions"]:
            body = _edits_body(finding["reloptions"]) | {"selection": {"tables": table_ids}} | choices
            _preview(console, f"{base}/batches", body)
            return _send(console, "POST", f"{base}/batches", body)
    if table and finding["reloptions"]:
        return _change(console, f"{base}/tables/{table['id']}/reloptions", finding["reloptions"], choices)
    if finding["settings"]:
        return _change(console, f"{base}/settings", finding["settings"], choices)
    if finding["job"] and finding["job"]["kind"] == "analyze_in_stages":
        body = {"kind": "analyze_in_stages", "database": finding["database"], "options": choices}
        return console.job(_confirm(console, f"{base}/jobs", body)["id"])
    if table and (job := finding["job"]):
        options = {
            name: value for name, value in job.items() if name != "kind" and value is not None and value is not False
        }
        body = {"kind": job["kind"], "tables": table_ids, "options": options | choices}
        return console.job(_confirm(console, f"{base}/jobs", body)["id"])
    assert finding["clearances"], f"The finding has no button: {finding['fix']}"
    chosen = finding["clearances"][clearance]
    target = f"/servers/{chosen['server_id']}" if chosen["server_id"] else base
    return _confirm(console, f"{target}/clearances", chosen)


def wait_until_gone(console, finding):
    def is_gone():
        console.http.post(f"{console.base}/refresh").raise_for_status()
        return finding["id"] not in [other["id"] for other in console.findings()]

    until(is_gone)
