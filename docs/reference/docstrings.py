"""A Griffe extension that fits the docstrings to the Python reference."""

import re

import griffe

DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj, **_):
        """Markdown would read a doctest as a quotation."""
        if obj.docstring:
            obj.docstring.value = DOCTEST.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)

    def on_class_members(self, *, cls, **_):
        """Leave out the attributes that a constructor only stores."""
        for name, member in list(cls.members.items()):
            if member.labels == {"instance-attribute"} and member.value and not member.docstring:
                cls.del_member(name)
