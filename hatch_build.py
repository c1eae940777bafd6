"""The build hook that compiles the translations and adds the resource directories to a wheel."""

from pathlib import Path
from typing import Any

import polib
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

RESOURCE_DIRECTORIES = ("locale", "static", "templates")


def compile_translations(root: Path) -> None:
    for source in root.glob("locale/*/LC_MESSAGES/*.po"):
        polib.pofile(str(source)).save_as_mofile(str(source.with_suffix(".mo")))


class ResourceBuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        compile_translations(Path(self.root))
        if version != "editable":
            build_data["force_include"] |= {name: name for name in RESOURCE_DIRECTORIES}
