"""`palace eval`: measures recall on labelled histories."""
