"""What users have said about themselves, in their own words. Nothing is inferred."""

from palace_core import Memory, Palace
from palace_core.plugin import ToolRegistrar, hookimpl


def user_model(palace: Palace, limit: int = 30) -> list[Memory]:
    """List what holds now about the user, in their own words. Health and safety come first."""
    return palace.profile()[: max(limit, 0)]


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    register(user_model, toolset="people", effect="reads")
