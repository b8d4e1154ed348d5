"""Steps that show a user's script. A lesson only names the file, and its scene cannot run until it is given leave."""

from dataclasses import replace
from pathlib import Path

from simloupe.scenes import script
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.registry import from_recipe
from simloupe.scenes.files.scene import Scene


def script_of(scene: Scene) -> Path | None:
    """A class that an installed package offers has no file of the user's, and needs no leave."""
    return Path(scene.parameters.script) if scene.model.kind == "script" else None  # type: ignore[attr-defined]


def with_script(scene: Scene, path: Path) -> Scene:
    return scene.with_parameters(scene.parameters.model_copy(update={"script": str(path)}))


def runnable(scene: Scene) -> Scene:
    """The same scene, as if the user had named its script. Making it runs nothing, but showing it does."""
    path = Path(script_of(scene) or "").resolve()
    if not (path.is_file() and path.suffix.lower() == ".py"):
        raise InputError(f"This step needs the Python script {path}, which is not there. Put it there, and try again.")
    imported = script.named(scene.recipe(), {"script": path})
    assert imported
    made = from_recipe(scene.name, imported.recipe, model=script.NAMED)
    made = replace(made, title=scene.title, description=scene.description, chosen=scene.chosen)
    return with_script(made, path)  # whatever any other key of the recipe may have said
