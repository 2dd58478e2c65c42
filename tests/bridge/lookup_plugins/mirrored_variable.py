from typing import Any

from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any, **_: object) -> list[str]:
        return [self._templar.template(variables[name])[::-1] for name in terms]
