"""Keeps a text in a file, and tells where and as whom it ran."""

import os
import time
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.mirror import mirrored

module = AnsibleModule(
    {"path": {}, "text": {"default": ""}, "code": {"no_log": True}, "seconds": {"type": "int", "default": 0}},
    supports_check_mode=True,
)
time.sleep(module.params["seconds"])
text = module.params["text"]
path = module.params["path"] and Path(module.params["path"])
changed = bool(path) and not (path.exists() and path.read_text() == text)
if changed and not module.check_mode:
    path.write_text(text)
module.exit_json(
    changed=changed,
    mirrored=mirrored(text),
    uid=os.getuid(),
    library=str(Path(__file__).parents[2]),
    word=os.environ.get("WORD"),
    ansible_facts={"noted": True, "ansible_host": "elsewhere"},
)
