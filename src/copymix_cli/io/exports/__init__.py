"""Write a fit in other tools' formats and coordinate conventions. docs/export.md describes them."""
