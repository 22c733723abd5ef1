"""HTML templates. Whatever is filled into them is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_PAGES = Environment(
    loader=PackageLoader("kriging.models", "pages"), autoescape=True, undefined=StrictUndefined
)


def render(template: str, /, **parts: Any) -> str:
    """Fills in one of the templates in this folder."""
    return _PAGES.get_template(template).render(**parts)
