"""From the bytes of a file to a `Table`."""
