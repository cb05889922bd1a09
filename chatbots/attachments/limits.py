"""The limits on attachments, each with its refusal. docs/answers.md states them too."""

from tutorium.core.languages import phrase

MAX_COUNT = 4
TOO_MANY = phrase("A message can have at most 4 files.")

MAX_BYTES = 20_000_000
TOO_LARGE = phrase("This file is over 20 MB.")

MAX_PIXELS = 70_000_000
TOO_MANY_PIXELS = phrase("This picture is over 70 megapixels. Take it at a lower resolution.")

MAX_CHARACTERS = 50_000
TOO_LONG = phrase("This file is over 50,000 characters. Attach only the part that matters.")

MAX_PDF_PAGES = 30
TOO_MANY_PAGES = phrase("This PDF has over 30 pages. Attach only the part that matters.")

MAX_NAME_CHARACTERS = 100
MAX_UNSENT = 20  # of one learner; a further one drops the oldest
MAX_UNSENT_BYTES = 2_000_000_000  # of all the learners of a chatbot

QUESTIONS_SHOWN = 4  # a file goes to the model with its own question and the next three
# No provider's rule is the others'. This is Anthropic's, and more than OpenAI's and Google's.
PIXELS_PER_TOKEN = 750
