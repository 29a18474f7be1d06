"""Topics, messages, quantities, signing and the bundle manifest. No I/O."""
