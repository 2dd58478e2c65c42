"""Makes a small playbook from a seed.

Its tasks run on the controller and print what they see. Every definition of the variables `a` and `b` has a value of
its own, so the output tells which one won. It stays clear of the differences that docs/ansible.md lists, and of what
depends on timing.
"""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from project import Entry, Project

VARIABLES = ("a", "b")
TAGS = ("x", "y", "always", "never")
TOPICS = ("one", "two", "topic")
ROLES = ("r1", "r2", "r3")
DEEPEST = 3
# What a task prints. Under a free strategy it keeps to its own host.
OF_OWN_HOST = ("a", "b", "item", "role_name", "result.failed", "result.changed", "ansible_failed_result.failed")
OF_ALL_HOSTS = ("ansible_play_batch", "ansible_play_hosts", "hostvars.h2.a")


@dataclass(frozen=True)
class Spot:
    """Where a task stands, which limits what it can be."""

    depth: int = 0
    role: str | None = None

    def deeper(self) -> "Spot":
        return replace(self, depth=self.depth + 1)

    def usable_roles(self) -> tuple[str, ...]:
        """A role uses only later ones, so that none uses itself."""
        return ROLES[ROLES.index(self.role) + 1 :] if self.role else ROLES


def generate(seed: int) -> Project:
    return Generator(seed).project()


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.hosts = ["h1", "h2", "h3"][: self.random.choice([2, 2, 3])]
        self.files: dict[str, Any] = {}
        self.numbered = 0
        self.tasks_left = self.random.randint(3, 7)
        # Each playbook dwells on a few features, so that they meet often.
        self.is_free = self.chance(0.1)
        self.fails = self.chance(0.6)
        self.has_handlers = self.chance(0.4)
        self.has_roles = self.chance(0.45)
        self.has_tags = self.chance(0.25)
        self.has_variables = self.chance(0.5)
        # These would meet the differences that docs/ansible.md lists if they came together with what they rule out.
        self.limits_failures = self.fails and not self.is_free and self.chance(0.12)
        self.is_fatal = self.fails and not self.is_free and self.chance(0.18) and not self.limits_failures
        self.runs_once = not self.is_free and self.chance(0.3)
        self.ends_early = self.chance(0.2 if self.fails else 0.5)
        self.has_rescue = not (self.fails and (self.runs_once or self.ends_early))
        self.has_always = not (self.limits_failures or (self.fails and (self.runs_once or self.ends_early)))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def label(self, kind: str) -> str:
        self.numbered += 1
        return f"{kind}{self.numbered}"

    def project(self) -> Project:
        self.inventory()
        plays = [self.play() | ({"any_errors_fatal": True} if self.is_fatal else {})]
        if self.chance(0.35):
            self.tasks_left = max(self.tasks_left, 0) + 1
            plays.append(self.play())
        # A listed difference: ansible-core ends with 0 if it leaves plays unrun for an include that was rescued.
        if all(word in json.dumps([plays, self.files]) for word in ("'missing'", "rescue")):
            plays = [{key: value for key, value in plays[0].items() if key != "serial"}]
        if self.chance(0.08):
            self.files["imported.yml"] = [plays[0]]
            plays[0] = {"import_playbook": "imported.yml"} | self.scoping()
        self.files["playbook.yml"] = plays
        return Project(self.files, self.arguments())

    def arguments(self) -> list[str]:
        arguments = ["-i", "inventory.yml"]
        if self.has_tags and self.chance(0.6):
            arguments += ["--tags", self.random.choice(["x", "x,y", "untagged,y", "tagged", "all,never"])]
        if self.has_tags and self.chance(0.4):
            arguments += ["--skip-tags", self.random.choice(["x", "y", "always", "untagged"])]
        if self.has_variables and self.chance(0.08):
            arguments += ["-e", "a=extra"]
        if self.chance(0.05):
            arguments += ["--limit", "!h1"]
        return arguments

    def variables(self, source: str, probability: float = 0.5) -> Entry:
        if not self.has_variables:
            return {}
        return {name: self.label(source) for name in VARIABLES if self.chance(probability)}

    def variables_file(self, path: str, source: str, probability: float) -> None:
        if variables := self.variables(source, probability):
            self.files[path] = variables

    def inventory(self) -> None:
        hosts = {host: self.variables("host", 0.1) for host in self.hosts}
        group = {"hosts": {"h2": None}, "vars": self.variables("group", 0.15)}
        shown = OF_OWN_HOST if self.is_free else OF_OWN_HOST + OF_ALL_HOSTS
        view = "{{ [" + ", ".join(f"{name} | default('-')" for name in shown) + "] | join(' ') }}"
        shared = {"ansible_connection": "local", "view": view} | self.variables("all", 0.1)
        self.files["inventory.yml"] = {"all": {"hosts": hosts, "children": {"g": group}, "vars": shared}}
        self.variables_file("group_vars/all.yml", "all_file", 0.1)
        self.variables_file("group_vars/g.yml", "group_file", 0.1)
        self.variables_file("host_vars/h1.yml", "host_file", 0.1)

    def play(self) -> Entry:
        play: Entry = {"hosts": self.random.choice(["all"] * 6 + ["g", "h1,h2"]), "gather_facts": False}
        play |= self.play_keywords()
        if self.chance(0.15):
            play["pre_tasks"] = self.tasks(Spot(), 1)
        if self.has_roles and self.chance(0.55):
            play["roles"] = [self.listed_role(Spot()) for _ in range(self.random.randint(1, 2))]
        play["tasks"] = [*self.tasks(Spot(), 3), self.say()]
        if self.chance(0.15):
            play["post_tasks"] = self.tasks(Spot(), 1)
        if self.has_handlers:
            play["handlers"] = [self.handler("one"), self.handler("two") | {"listen": "topic"}]
            if "debug" in play["handlers"][0] and self.chance(0.3):
                play["handlers"][0]["notify"] = "two"
            else:
                self.random.shuffle(play["handlers"])
        return play

    def play_keywords(self) -> Entry:
        keywords: Entry = {}
        if self.is_free:
            keywords["strategy"] = self.random.choice(["free", "host_pinned"])
        if self.chance(0.2):
            keywords["serial"] = self.random.choice([1, 2, [1, 2], "50%"])
        if self.chance(0.1):
            keywords["order"] = "reverse_sorted"
        if self.limits_failures:
            keywords["max_fail_percentage"] = self.random.choice([0, 40, 50])
        if self.has_handlers and self.has_always and self.chance(0.25):
            keywords["force_handlers"] = True
        if self.has_tags and self.chance(0.15):
            keywords["tags"] = "y"
        if variables := self.variables("play", 0.2):
            keywords["vars"] = variables
        if variables := self.variables("vars_file", 0.1):
            keywords["vars_files"] = [self.file(variables)]
        return keywords

    def file(self, content: Any, spot: Spot | None = None) -> str:
        name = self.label("file") + ".yml"
        folder = f"roles/{spot.role}/tasks/" if spot and spot.role else ""
        self.files[folder + name] = content
        return name

    def tasks(self, spot: Spot, most: int) -> list[Entry]:
        count = self.random.randint(1, most) if self.tasks_left > 0 else 1
        return [self.task(spot) for _ in range(count)]

    def task(self, spot: Spot) -> Entry:
        self.tasks_left -= 1
        nests = spot.depth < DEEPEST and self.tasks_left > 0
        weights: dict[Callable[[Spot], Entry], float] = {
            self.saying: 3,
            self.failing: 3 * self.fails,
            self.changing: 4 * self.has_handlers,
            self.setting: 2 * self.has_variables,
            self.meta: 0.1 + 2 * self.ends_early + self.has_handlers,
            self.block: 4 * nests,
            self.include_tasks: 2 * nests,
            self.import_tasks: nests,
            self.role_task: 3 * (nests and self.has_roles and bool(spot.usable_roles())),
        }
        return self.random.choices(list(weights), list(weights.values()))[0](spot)

    def condition(self) -> str:
        host = self.random.choice(self.hosts)
        conditions = [f"inventory_hostname == '{host}'", f"inventory_hostname != '{host}'", "item | default(0) != 1"]
        if self.has_variables:
            conditions.append("a is defined")
        return self.random.choice(conditions)

    def scoping(self) -> Entry:
        """The keywords that anything can have."""
        keywords: Entry = {}
        if self.chance(0.18):
            keywords["when"] = self.condition()
        if self.has_tags and self.chance(0.35):
            keywords["tags"] = self.random.choices(TAGS, [4, 3, 1, 1])
        if variables := self.variables("vars", 0.15):
            keywords["vars"] = variables
        return keywords

    def inheritable(self) -> Entry:
        """The keywords of tasks, which blocks, roles and imports pass on."""
        keywords = self.scoping()
        if self.fails and self.chance(0.1):
            keywords["ignore_errors"] = self.chance(0.8)
        if self.runs_once and self.chance(0.25):
            keywords["run_once"] = True
        if self.chance(0.06):
            keywords["delegate_to"] = self.random.choice(self.hosts)
        return keywords

    def loop(self, probability: float) -> Entry:
        if not self.chance(probability):
            return {}
        keyword = self.random.choice(["loop", "loop", "with_items"])
        return {keyword: self.random.choice([[1, 2], [1, 2], [2, 1], [1], []])}

    def action_keywords(self) -> Entry:
        keywords = self.inheritable() | self.loop(0.18)
        if self.chance(0.15):
            keywords["register"] = "result"
        if "loop" in keywords and self.chance(0.2):
            keywords["loop_control"] = {"break_when": self.condition()}
        return keywords

    def say(self) -> Entry:
        return {"debug": {"msg": f"seen: {self.label('t')} {{{{ view }}}}"}}

    def saying(self, _: Spot) -> Entry:
        return self.say() | self.action_keywords()

    def failing(self, _: Spot) -> Entry:
        keywords = self.action_keywords()
        ways: list[Entry] = [
            {"fail": {"msg": self.label("failure")}, "when": self.condition()},
            {"assert": {"that": self.condition(), "quiet": True}},
            {"debug": {"msg": "{{ nothing }}"}, "when": self.condition()},
            {"set_fact": {"a": self.label("failed_fact")}, "failed_when": self.condition()},
            {"assert": {"that": self.condition(), "quiet": True}, "retries": 1, "delay": 0},
            {"set_fact": {"b": self.label("tried")}, "until": self.condition(), "retries": 1, "delay": 0},
        ]
        return keywords | self.random.choices(ways, [5, 2, 1, 2, 1, 1])[0]

    def changing(self, _: Spot) -> Entry:
        changes = self.condition() if self.chance(0.4) else True
        topics = self.random.sample(TOPICS, self.random.randint(1, 2))
        if self.chance(0.2):
            topics = ["{{ 'one' if item | default(0) == 1 else 'two' }}"]
        return self.say() | self.action_keywords() | {"changed_when": changes, "notify": topics}

    def setting(self, _: Spot) -> Entry:
        keywords = self.action_keywords()
        if "delegate_to" in keywords and not self.is_free:
            keywords["delegate_facts"] = self.chance(0.6)
        name = self.random.choice(VARIABLES)
        if self.chance(0.1):
            return {"group_by": {"key": "g"}} | self.scoping()
        if self.chance(0.25):
            return {"include_vars": "{{ playbook_dir }}/" + self.file({name: self.label("included")})} | keywords
        value = self.label("fact") + self.random.choice(["", "{{ inventory_hostname }}", "+{{ a | default('') }}"])
        return {"set_fact": {name: value, "cacheable": self.chance(0.2)}} | keywords

    def meta(self, spot: Spot) -> Entry:
        actions = ["noop"] + ["flush_handlers"] * 5 * self.has_handlers
        if not self.is_free:
            actions += ["clear_facts"]
        if self.ends_early:
            actions += ["end_host"] * 2
        if self.ends_early and not self.is_free and not self.fails:
            actions += ["end_play", "end_batch"]
        if self.ends_early and spot.role and not self.has_tags:
            actions += ["end_role"] * 4
        return {"meta": self.random.choice(actions)} | ({"when": self.condition()} if self.chance(0.6) else {})

    def block(self, spot: Spot) -> Entry:
        block: Entry = {"block": self.tasks(spot.deeper(), 2)}
        if self.has_rescue and self.chance(0.7 if self.fails else 0.1):
            block["rescue"] = self.tasks(spot.deeper(), 2)
        if self.has_always and self.chance(0.45):
            block["always"] = self.tasks(spot.deeper(), 2)
        if self.has_handlers and self.chance(0.15):
            block["notify"] = self.random.choice(TOPICS)
        return block | self.inheritable()

    def include_keywords(self, arguments: Entry) -> Entry:
        if self.chance(0.15):
            arguments["apply"] = self.inheritable()
        keywords = self.scoping() | self.loop(0.25)
        if self.runs_once and self.chance(0.15):
            keywords["run_once"] = True
        return keywords

    def sometimes_missing(self, name: str) -> str:
        if self.fails and self.chance(0.15):
            return f"{{{{ 'missing' if inventory_hostname == '{self.random.choice(self.hosts)}' else '{name}' }}}}"
        return name

    def include_tasks(self, spot: Spot) -> Entry:
        if self.fails and self.chance(0.1):
            name = self.file([self.say()], spot)
            return {"include_tasks": {"file": f"{{{{ 'missing' if item == 1 else '{name}' }}}}"}} | self.loop(1)
        tasks = self.tasks(spot.deeper(), 2)
        name = self.file(tasks, spot)
        arguments = {"file": name if "import" in json.dumps(tasks) else self.sometimes_missing(name)}
        return {"include_tasks": arguments} | self.include_keywords(arguments)

    def import_tasks(self, spot: Spot) -> Entry:
        return {"import_tasks": self.file(self.tasks(spot.deeper(), 2), spot)} | self.inheritable()

    def role_task(self, spot: Spot) -> Entry:
        arguments: Entry = {"name": self.role(spot)}
        if self.chance(0.15):
            arguments["tasks_from"] = self.file([self.say()], Spot(role=arguments["name"]))
        if self.chance(0.2):
            arguments["allow_duplicates"] = False
        # Under a free strategy, a public role of one host would reach the others at no certain time.
        if self.is_free or self.chance(0.25):
            arguments["public"] = not self.is_free and self.chance(0.6)
        if self.chance(0.4):
            return {"import_role": arguments} | self.inheritable()
        arguments["name"] = self.sometimes_missing(arguments["name"])
        return {"include_role": arguments} | self.include_keywords(arguments)

    def listed_role(self, spot: Spot) -> Entry:
        entry = {"role": self.role(spot)}
        return entry | self.inheritable() | self.variables("parameter", 0.2) if self.chance(0.6) else entry

    def role(self, user: Spot) -> str:
        name = self.random.choice(user.usable_roles())
        folder = f"roles/{name}"
        if f"{folder}/tasks/main.yml" in self.files:
            return name
        inside = Spot(depth=user.depth + 1, role=name)
        self.files[f"{folder}/tasks/main.yml"] = self.tasks(inside, 2)
        self.variables_file(f"{folder}/defaults/main.yml", f"{name}_default", 0.5)
        self.variables_file(f"{folder}/vars/main.yml", f"{name}_var", 0.3)
        if inside.usable_roles() and self.chance(0.4):
            self.files[f"{folder}/meta/main.yml"] = {"dependencies": [self.listed_role(inside)]}
        elif self.chance(0.15):
            self.files[f"{folder}/meta/main.yml"] = {"allow_duplicates": True}
        if self.has_handlers and not self.is_free and self.chance(0.6):
            handler = self.handler(self.random.choice(["one", "two", name]))
            self.files[f"{folder}/handlers/main.yml"] = [handler | {"listen": self.random.choice(TOPICS)}]
        return name

    def handler(self, name: str) -> Entry:
        if self.chance(0.1):
            return {"name": name, "include_tasks": "{{ playbook_dir }}/" + self.file([self.say()])}
        handler = {"name": name} | self.say() | {"changed_when": True}
        if self.fails and self.chance(0.2) and not (self.is_fatal and self.has_rescue):
            handler["failed_when"] = self.condition()
        if self.runs_once and self.chance(0.3):
            handler["run_once"] = True
        return handler
