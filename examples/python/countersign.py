"""A Countersign client that needs only the standard library. Copy it into your project."""

import contextlib
import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid


class Refusal(Exception):
    """An error that asking again won't mend."""


def post(path, key, body=None, timeout=60):
    url = (os.environ.get("COUNTERSIGN_URL") or "http://127.0.0.1:8484").strip().rstrip("/") + "/api/v1" + path
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers, method="POST")
    # Other headers follow a redirect to any host, such as a proxy's sign-in page.
    request.add_unredirected_header("Authorization", "Bearer " + os.environ["COUNTERSIGN_KEY"].strip())
    try:
        with urllib.request.urlopen(request, timeout=timeout) as reply:
            return reply.read()
    except urllib.error.HTTPError as error:
        if error.code == 429 or error.code >= 500:
            raise
        raise Refusal(f"{error.code} {error.read().decode().strip()}") from None


def authorize(tool, input, session, id=None):
    """Waits until the call is allowed or denied. A failure is a denial.

    session names the conversation, and id is the model's ID for the call. The result has "allowed",
    which is good for one run, the "input" to run with, which people may have edited, and a "note" for the model.
    """
    # With one key for all tries, a lost reply costs no approval and a budget counts the call once.
    # It is not made from the call's ID, since a second run under the same key would be allowed too.
    key = str(uuid.uuid4())
    request = {
        # Without a server, a tool named like a coding agent's own, such as "task", could pass as read-only.
        "action": {"kind": "tool", "server": "app", "tool": tool, "input": input},
        "editable": ["*"],
        "session": {"id": session},
        "call_id": id or "",
        "shared_call_id": True,  # Some providers repeat their IDs.
    }
    try:
        verdict = json.loads(post("/actions?wait=0s", key, request))
        if verdict["decision"] == "pending":
            print("Waiting for people:", verdict["url"], file=sys.stderr)
        while verdict["decision"] == "pending":
            # The review outlasts anything but a refusal, such as a restart.
            with contextlib.suppress(OSError, http.client.HTTPException):
                verdict = json.loads(post("/actions?wait=30s", key, request))
            if verdict["decision"] == "pending":
                time.sleep(1)
        edited = verdict.get("action", request["action"])
        return {"allowed": verdict["decision"] == "allow", "input": edited["input"], "note": verdict.get("for_model", "")}
    except Exception as error:
        # Any approval or message that this try won is kept for the next.
        with contextlib.suppress(Exception):
            post("/actions/give-back", key, timeout=2)
        print(f"No verdict from Countersign: {error!r}", file=sys.stderr)
        note = "Countersign could not check this call, so it was not run. This is not a person's refusal."
        return {"allowed": False, "input": input, "note": note}


def carry_out(decision, run):
    """Runs an allowed call, and returns all that the model should read. An error of the tool's does not cost the note."""
    if not decision["allowed"]:
        return decision["note"]
    try:
        result = run(decision["input"])
    except Exception as error:
        result = f"The tool failed. {error!r}"
    return f"{result}\n\n{decision['note']}".strip()
