"""The plots' docstrings are completed on import, so the site takes those of the imported functions."""

import griffe

import survsel


class BuiltDocstrings(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        if func.name.startswith("plot_") and func.name in survsel.__all__:
            func.docstring.value = getattr(survsel, func.name).__doc__
