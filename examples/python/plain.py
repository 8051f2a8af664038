"""Asks before a call, with no framework and no model."""

import sys
import uuid

from countersign import authorize

cents = int(sys.argv[1]) if len(sys.argv) > 1 else 12900
decision = authorize("refund", {"order": "A-1042", "cents": cents}, session=str(uuid.uuid4()))
if decision["allowed"]:
    print("[refund]", decision["input"]["order"], decision["input"]["cents"])
if decision["note"]:
    print(decision["note"])
sys.exit(0 if decision["allowed"] else 1)
