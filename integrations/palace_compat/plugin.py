"""Every command imports this module, so the sets are imported only when tools are asked for."""

from palace_core.plugin import ToolRegistrar, hookimpl


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    from palace_compat import duckbot, mempalace, openempiric

    for module in (duckbot, mempalace, openempiric):
        module.register_set(register)
