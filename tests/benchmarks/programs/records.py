"""usage: records.py COUNT. Takes records through JSON and a regular expression."""

import json
import re
import sys

total = 0
for number in range(int(sys.argv[1])):
    record = {"id": number, "name": f"user {number * 7919 % 5003}", "tags": ["a", "b", number / 4]}
    text = json.dumps(record, sort_keys=True)
    total += len(json.loads(text)["name"]) + sum(map(len, re.findall(r'"(\w+)"', text)))
print(total)
