"""The names of the tools over a course, for code that must not import what runs them."""

SEARCH = "course_material_search"
LOOKUP = "document_lookup"
STRUCTURE = "course_structure"
OF_COURSE = (SEARCH, LOOKUP, STRUCTURE)

MAX_QUERY_CHARACTERS = 1_000
