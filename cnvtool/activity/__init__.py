"""En-face slabs in, outline, signs and measurements out."""
