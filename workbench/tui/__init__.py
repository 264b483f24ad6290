"""The screens, one module each. The App only wires them."""

import os

# Textual paints on a timer. At its default of 60 frames a second, a key can wait 16 ms for its answer.
os.environ.setdefault("TEXTUAL_FPS", "500")
