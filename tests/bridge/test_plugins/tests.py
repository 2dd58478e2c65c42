class TestModule:
    def tests(self) -> dict[str, object]:
        return {"above": lambda number, limit: number > limit}
